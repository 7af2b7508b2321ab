#include "analyzer/report/diff_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "analyzer/report/escape.h"
#include "analyzer/report/file_changes.h"
#include "analyzer/report/json.h"
#include "analyzer/report/package_text.h"
#include "analyzer/report/tidy.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "analyzer/verdict/decide.h"

namespace pkgward {
namespace {

constexpr size_t kMostFilesShown = 20;
constexpr size_t kQuoteBytes = 90;

std::string quote_of(const Change& change) {
  // A failing finding is shown with its whole trace.
  return change.verdict >= Verdict::kReview ? "" : shortened(printable(trim(change.excerpt)), kQuoteBytes);
}

std::string files_summary(const std::vector<FileChange>& files) {
  std::vector<std::string> counts;
  for (const FileState state : {FileState::kAdded, FileState::kRemoved, FileState::kChanged}) {
    if (const auto count = std::ranges::count(files, state, &FileChange::state); count != 0)
      counts.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  return "Files: " + join(counts, ", ");
}

std::string files_text(const Diff& diff, const Palette& paint) {
  const std::vector<FileChange> files = diff_files(diff.old, diff.now);
  if (files.empty()) return "";
  std::string text = fmt::format("\n  {}\n", paint(Tone::kBold, files_summary(files)));
  for (const auto& [state, file] : std::span(files).first(std::min(files.size(), kMostFilesShown))) {
    text += fmt::format("    {}{}{}\n", paint(Tone::kDim, padded(name_of(state), 9)), for_terminal(file.path),
                        file.native ? paint(Tone::kWarning, "  native") : "");
  }
  if (files.size() <= kMostFilesShown) return text;
  return text + fmt::format("    and {} more; --format json lists them all\n", files.size() - kMostFilesShown);
}

std::string change_place(const Change& change) {
  return change.file.empty() ? "" : fmt::format("{}:{}", change.file, change.line);
}

std::string new_title(const Diff& diff) {
  return title_of(diff.now) + (diff.archive.empty() ? "" : " (" + diff.archive + ")");
}

std::string outcome_of(const Diff& diff) {
  const std::string verdicts =
      diff.old.verdict == diff.now.verdict
          ? fmt::format("the verdict stays {}", name_of(diff.now.verdict))
          : fmt::format("the verdict goes from {} to {}", name_of(diff.old.verdict), name_of(diff.now.verdict));
  return fmt::format("{}; {}", diff.changes.empty() ? "No new behaviour" : counted(diff.changes.size(), "change"),
                     verdicts);
}

std::string new_chains_text(const Diff& diff, const Palette& paint) {
  PackageReport added = tidied(additions_of(diff));
  std::erase_if(added.findings, [](const Finding& finding) { return !is_notable(finding); });
  return findings_text(added, paint, Detail::kScreen);
}

}  // namespace

PackageReport additions_of(const Diff& diff) {
  PackageReport added = diff.now;
  std::set<std::string_view> fingerprints;
  added.origin.replaces = diff.old.version;
  for (const Change& change : diff.changes) {
    if (change.kind == ChangeKind::kFinding) fingerprints.insert(change.fingerprint);
    added.origin.changes.push_back(change.text);
  }
  added.files.clear();
  std::erase_if(added.findings, [&](const Finding& finding) { return !fingerprints.contains(finding.fingerprint); });
  decide(added);
  return added;
}

PackageReport with_changes(const Diff& diff) {
  PackageReport whole = diff.now;
  whole.origin = additions_of(diff).origin;
  if (whole.origin.replaces.empty()) whole.origin.replaces = title_of(diff.old);
  if (const auto files = diff_files(diff.old, diff.now); !files.empty())
    whole.origin.changes.push_back(files_summary(files));
  whole.past.note = fmt::format("a comparison with {}. {}", title_of(diff.old), outcome_of(diff));
  whole.files.clear();
  return whole;
}

std::string diff_text(const Diff& diff, const Palette& paint) {
  std::string text = fmt::format("{} → {}\n{}.\n", paint(Tone::kBold, for_terminal(title_of(diff.old))),
                                 paint(Tone::kBold, for_terminal(new_title(diff))), outcome_of(diff));
  if (!diff.changes.empty()) text += '\n';
  for (const Change& change : diff.changes) {
    const bool graded = change.verdict != Verdict::kAllow;
    const std::string label = padded(graded ? name_of(change.verdict) : name_of(change.kind), 11);
    const Tone tone =
        graded ? tone_of(change.verdict) : (change.kind == ChangeKind::kHost ? Tone::kWarning : Tone::kBold);
    text += fmt::format("  + {}{}\n", paint(tone, label), with_place(change.text, change_place(change), 15, paint));
    if (const std::string quote = quote_of(change); !quote.empty())
      text += fmt::format("{:15}{}{}\n", "", paint(Tone::kDim, "│ "), for_terminal(quote));
  }
  return text + new_chains_text(diff, paint) + files_text(diff, paint);
}

std::string diff_markdown(const Diff& diff) {
  std::string text = fmt::format("## {} → {}\n\n{}.\n", markdown_code(title_of(diff.old)),
                                 markdown_code(new_title(diff)), outcome_of(diff));
  if (!diff.changes.empty()) text += "\n| New | What | Where | Source |\n| --- | --- | --- | --- |\n";
  for (const Change& change : diff.changes) {
    text += fmt::format(
        "| {} | {} | {} | {} |\n", change.verdict != Verdict::kAllow ? name_of(change.verdict) : name_of(change.kind),
        markdown_code(change.text), markdown_code(change_place(change)), markdown_code(quote_of(change)));
  }
  const std::string chains = new_chains_text(diff, Palette(false)) + files_text(diff, Palette(false));
  return chains.empty() ? text : text + '\n' + markdown_block(chains.substr(1), "text");
}

std::string diff_json(const std::vector<Diff>& diffs) {
  nlohmann::ordered_json changes = nlohmann::ordered_json::array();
  nlohmann::ordered_json compared = nlohmann::ordered_json::array();
  nlohmann::ordered_json files = nlohmann::ordered_json::array();
  for (const Diff& diff : diffs) {
    compared.push_back({{"old", report_to_json(diff.old)}, {"new", report_to_json(diff.now)}});
    for (const auto& [state, file] : diff_files(diff.old, diff.now)) {
      files.push_back({{"state", name_of(state)},
                       {"path", valid_utf8(file.path)},
                       {"size", file.size},
                       {"native", file.native},
                       {"sha256", diff.now.sha256}});
    }
    for (const Change& change : diff.changes) {
      changes.push_back({{"kind", name_of(change.kind)},
                         {"verdict", name_of(change.verdict)},
                         {"phase", name_of(change.phase)},
                         {"text", valid_utf8(change.text)},
                         {"sha256", diff.now.sha256},
                         {"file", valid_utf8(change.file)},
                         {"line", change.line},
                         {"fingerprint", change.fingerprint},
                         {"excerpt", valid_utf8(change.excerpt)}});
    }
  }
  return json_text({{"schema", 1}, {"changes", changes}, {"files", files}, {"compared", compared}}) + '\n';
}

}  // namespace pkgward
