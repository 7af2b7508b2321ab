#include "analyzer/report/package_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/report/escape.h"
#include "analyzer/report/excerpt.h"
#include "analyzer/report/tidy.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMargin = 9;  // past a verdict's badge
constexpr size_t kMessageMargin = 12;
constexpr size_t kChainsOnScreen = 3;
constexpr size_t kMostBriefFindings = 12;
constexpr size_t kMostNeedsShown = 12;
constexpr size_t kMostChangesShown = 10;

Tone tone_of(StepRole role) {
  constexpr std::array kTones = {Tone::kNotice,  Tone::kNotice, Tone::kFailure,
                                 Tone::kWarning, Tone::kDanger, Tone::kDanger};
  return kTones[static_cast<size_t>(role)];
}

std::string step_text(const TraceStep& step, const Palette& paint, bool quoted) {
  const std::string margin(kMessageMargin, ' ');
  const Tone tone = tone_of(step.role);
  const std::string place = place_of(step) + (step.layer == 0 ? "" : fmt::format(", in layer {}", step.layer));
  const std::string text = fmt::format("    {}{}", paint(tone, padded(name_of(step.role), 8)),
                                       with_place(step.note, place, kMessageMargin, paint));

  const Excerpt excerpt = excerpt_of(step, kTerminalColumns - kMessageMargin - 4);
  if (!quoted || excerpt.empty()) return text + '\n';
  const std::string bar = margin + paint(Tone::kDim, "│ ");
  const std::string carets(std::max<size_t>(display_width(excerpt.target), 1), '^');
  return fmt::format("{}\n{}{}{}{}\n{}{}{}\n", text, bar, excerpt.before, paint(Tone::kBold, excerpt.target),
                     excerpt.after, bar, std::string(display_width(excerpt.before), ' '), paint(tone, carets));
}

std::string finding_head(const Finding& finding, const Palette& paint, bool stressed, size_t other_files = 0) {
  const std::string margin(kMessageMargin, ' ');
  const std::string message = wrapped(for_terminal(finding.message), kMessageMargin);
  std::vector<std::string> facts = {finding.rule, std::string(when(finding))};
  if (!finding.file.empty() && (!stressed || finding.trace.empty())) facts.push_back(place_of(finding));
  if (other_files != 0) facts.push_back("also in " + counted(other_files, "other file"));
  if (stressed && !finding.attack.empty()) facts.push_back(join(finding.attack, " "));
  std::string text = fmt::format(
      "  {}{}\n{}{}\n", paint(tone_of(finding.severity), padded(name_of(finding.severity), 10)),
      stressed ? paint(Tone::kBold, message) : message, margin, paint(Tone::kDim, for_terminal(join(facts, " · "))));
  if (finding.verdict >= Verdict::kReview && finding.waived.empty() && !finding.fingerprint.empty()) {
    text += margin + paint(Tone::kDim, "fingerprint " + for_terminal(finding.fingerprint)) + '\n';
  }
  if (!finding.waived.empty()) {
    text += margin + paint(Tone::kGood, wrapped("waived: " + for_terminal(finding.waived), kMessageMargin)) + '\n';
  }
  return text;
}

std::string changes_text(const Origin& origin, const Palette& paint) {
  if (origin.changes.empty()) return "";
  std::string text = fmt::format("\n  {}\n", paint(Tone::kBold, "New since " + for_terminal(origin.replaces)));
  for (size_t i = 0; i < std::min(origin.changes.size(), kMostChangesShown); ++i) {
    text += fmt::format("    + {}\n", wrapped(for_terminal(origin.changes[i]), 6));
  }
  if (origin.changes.size() <= kMostChangesShown) return text;
  return text +
         fmt::format("    and {} more; `pkgward diff` lists them all\n", origin.changes.size() - kMostChangesShown);
}

using ShownSource = std::set<std::pair<std::string, std::string>>;

// Source that is in `shown` is not quoted again, nor is the first line of a file that runs whole.
std::string chain_text(const Finding& finding, const Palette& paint, const ShownSource& shown) {
  std::string text;
  for (TraceStep step : finding.trace) {
    if (step.note == finding.message) step.note = "here";
    const bool whole_file = step.role == StepRole::kEntry && step.line == 1 && step.column == 1;
    text += step_text(step, paint, !whole_file && !shown.contains({place_of(step), step.excerpt}));
  }
  return finding_head(finding, paint, true) + text;
}

std::string briefs_text(const std::vector<const Finding*>& findings, const Palette& paint, size_t most) {
  std::string text;
  std::set<std::string> said;
  size_t left_out = 0;
  // A package may ship the same code in several bundles. Only a finding that fails needs each place, for its waiver.
  const auto alike = [](const Finding* finding) {
    const bool fails = finding->verdict >= Verdict::kReview;
    return fmt::format("{} {} {}", finding->rule, fails ? finding->fingerprint : "", finding->message);
  };
  std::map<std::string, std::set<std::string>> files;
  for (const Finding* finding : findings) files[alike(finding)].insert(finding->file);
  for (const Finding* finding : findings) {
    const size_t others = files[alike(finding)].size() - 1;
    const std::string head = finding_head(*finding, paint, false, others);
    if (!said.insert(others == 0 ? head : alike(finding)).second) continue;
    if (said.size() <= most || !finding->waived.empty() || finding->rule == "manifest.expired-waiver") {
      text += head;
    } else {
      ++left_out;
    }
  }
  return left_out == 0 ? text : text + fmt::format("  and {} more; `pkgward explain` lists them all\n", left_out);
}

}  // namespace

std::string heading_text(const PackageReport& report, const Palette& paint) {
  const auto line = [](std::string_view words) {
    return std::string(kMargin, ' ') + wrapped(for_terminal(words), kMargin);
  };
  const std::string title = title_of(report);
  std::string text = fmt::format("{}  {}  {}\n", paint.badge(report.verdict), paint(Tone::kBold, for_terminal(title)),
                                 meaning_of(report));
  std::vector<std::string> facts;
  if (report.error.empty()) {
    facts = {std::string(name_of(report.ecosystem)), fmt::format("score {}", report.score)};
    if (!report.sha256.empty()) facts.push_back("sha256 " + report.sha256.substr(0, 16));
  } else {
    text += line(report.error) + '\n';
  }
  if (!report.origin.file.empty()) {
    facts.push_back(fmt::format("{}:{}", report.origin.file, report.origin.line));
  } else if (report.input != title) {
    facts.push_back(report.input);
  }
  if (!facts.empty()) text += paint(Tone::kDim, line(join(facts, " · "))) + '\n';
  if (const std::string route = route_of(report.origin); !route.empty()) text += line(route) + '\n';
  if (!report.past.note.empty()) text += paint(Tone::kDim, line(report.past.note)) + '\n';
  if (!report.followed.empty())
    text += paint(Tone::kDim, line("analysed together with " + listed(report.followed, 3))) + '\n';
  return text;
}

std::string findings_text(const PackageReport& report, const Palette& paint, Detail detail) {
  const bool whole = detail == Detail::kWhole;
  std::string text;
  size_t chains = 0;
  std::vector<const Finding*> briefs;
  std::set<std::string> chain_rules;
  std::set<std::string> further_rules;
  ShownSource shown;
  const auto is_shown = [&](const TraceStep& step) { return shown.contains({place_of(step), step.excerpt}); };
  for (const Finding& finding : report.findings) {
    // Each part of a chain is also a finding. One whose steps are all shown already gets no trace of its own.
    const bool repeats = !finding.trace.empty() && std::ranges::all_of(finding.trace, is_shown);
    if (is_notable(finding) && !repeats && (whole || chains < kChainsOnScreen)) {
      ++chains;
      text += '\n' + chain_text(finding, paint, shown);
      chain_rules.insert(finding.rule);
      for (const TraceStep& step : finding.trace) shown.emplace(place_of(step), step.excerpt);
    } else if (repeats && !whole && finding.waived.empty() && !chain_rules.contains(finding.rule)) {
      const bool fails = finding.verdict >= Verdict::kReview && !finding.fingerprint.empty();
      further_rules.insert(finding.rule + (fails ? " (" + finding.fingerprint + ")" : ""));
    } else {
      briefs.push_back(&finding);
    }
  }
  if (!further_rules.empty()) {
    text += fmt::format(
        "\n  {}\n", paint(Tone::kDim, wrapped("The same lines match " + for_terminal(join(further_rules, ", ")), 2)));
  }
  return briefs.empty() ? text : text + '\n' + briefs_text(briefs, paint, whole ? briefs.size() : kMostBriefFindings);
}

std::string needs_text(const Needs& needs, const Palette& paint) {
  std::string text;
  for (const NamedList& row : rows_of(needs)) {
    text += fmt::format("    {}{}\n", paint(Tone::kDim, padded(row.name, 10)),
                        wrapped(for_terminal(listed(*row.items, kMostNeedsShown)), 14));
  }
  return text.empty() ? "" : fmt::format("\n  {}\n{}", paint(Tone::kBold, "At install it needs"), text);
}

std::string package_text(const PackageReport& report, const Palette& paint) {
  PackageReport shown = tidied(report);
  // For an update, the list of changes replaces the minor findings that pass.
  if (!report.origin.replaces.empty()) {
    std::erase_if(shown.findings, [](const Finding& finding) {
      return finding.verdict == Verdict::kAllow && !is_notable(finding) && finding.rule != "manifest.expired-waiver";
    });
  }
  std::string text =
      heading_text(report, paint) + changes_text(report.origin, paint) + findings_text(shown, paint, Detail::kScreen);
  // Needs are shown to help write a grant, and a blocked package cannot have one.
  if (report.verdict != Verdict::kBlock) text += needs_text(report.needs, paint);
  if (!report.approve.empty()) {
    text += fmt::format("\n  {}\n    {}\n", paint(Tone::kBold, "If you have read it and trust it"),
                        for_terminal(report.approve));
  }
  return text;
}

}  // namespace pkgward
