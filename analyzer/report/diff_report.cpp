#include "analyzer/report/diff_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"
#include "analyzer/report/package_text.h"
#include "analyzer/report/tidy.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "analyzer/verdict/decide.h"

namespace pkgward {
namespace {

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
  std::erase_if(added.findings, [&](const Finding& finding) { return !fingerprints.contains(finding.fingerprint); });
  decide(added);
  return added;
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
  }
  return text + new_chains_text(diff, paint);
}

std::string diff_markdown(const Diff& diff) {
  std::string text = fmt::format("## {} → {}\n\n{}.\n", markdown_code(title_of(diff.old)),
                                 markdown_code(new_title(diff)), outcome_of(diff));
  if (diff.changes.empty()) return text;
  text += "\n| New | What | Where |\n| --- | --- | --- |\n";
  for (const Change& change : diff.changes) {
    text += fmt::format("| {} | {} | {} |\n",
                        change.verdict != Verdict::kAllow ? name_of(change.verdict) : name_of(change.kind),
                        markdown_code(change.text), markdown_code(change_place(change)));
  }
  const std::string chains = new_chains_text(diff, Palette(false));
  return chains.empty() ? text : text + '\n' + markdown_block(chains.substr(1), "text");
}

std::string diff_json(const std::vector<Diff>& diffs) {
  nlohmann::ordered_json changes = nlohmann::ordered_json::array();
  nlohmann::ordered_json compared = nlohmann::ordered_json::array();
  for (const Diff& diff : diffs) {
    compared.push_back({{"old", report_to_json(diff.old)}, {"new", report_to_json(diff.now)}});
    for (const Change& change : diff.changes) {
      changes.push_back({{"kind", name_of(change.kind)},
                         {"verdict", name_of(change.verdict)},
                         {"phase", name_of(change.phase)},
                         {"text", valid_utf8(change.text)},
                         {"sha256", diff.now.sha256},
                         {"file", valid_utf8(change.file)},
                         {"line", change.line},
                         {"fingerprint", change.fingerprint}});
    }
  }
  return json_text({{"schema", 1}, {"changes", changes}, {"compared", compared}}) + '\n';
}

}  // namespace pkgward
