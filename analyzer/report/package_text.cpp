#include "analyzer/report/package_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analyzer/report/escape.h"
#include "analyzer/report/excerpt.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMargin = 9;  // past a verdict's badge
constexpr size_t kMessageMargin = 12;
constexpr size_t kChainsOnScreen = 3;
constexpr size_t kMostBriefFindings = 12;
constexpr size_t kMostNeedsShown = 12;

Tone tone_of(StepRole role) {
  constexpr std::array kTones = {Tone::kNotice,  Tone::kNotice, Tone::kFailure,
                                 Tone::kWarning, Tone::kDanger, Tone::kDanger};
  return kTones[static_cast<size_t>(role)];
}

std::string step_text(const TraceStep& step, const Palette& paint) {
  const std::string margin(kMessageMargin, ' ');
  const Tone tone = tone_of(step.role);
  std::string place = for_terminal(place_of(step));
  if (step.layer != 0) place += fmt::format(", decoded layer {}", step.layer);
  const std::string note = wrapped(for_terminal(step.note), kMessageMargin);
  const bool fits = kMessageMargin + display_width(note) + 2 + display_width(place) <= kTerminalColumns;
  std::string text = fmt::format("    {}{}", paint(tone, padded(name_of(step.role), 8)), note);
  if (!place.empty()) text += (fits ? "  " : "\n" + margin) + paint(Tone::kDim, place);

  const Excerpt excerpt = excerpt_of(step, kTerminalColumns - kMessageMargin - 4);
  if (excerpt.empty()) return text + '\n';
  const std::string bar = margin + paint(Tone::kDim, "│ ");
  const std::string carets(std::max<size_t>(display_width(excerpt.target), 1), '^');
  return fmt::format("{}\n{}{}{}{}\n{}{}{}\n", text, bar, excerpt.before, paint(Tone::kBold, excerpt.target),
                     excerpt.after, bar, std::string(display_width(excerpt.before), ' '), paint(tone, carets));
}

std::string finding_head(const Finding& finding, const Palette& paint, bool stressed) {
  const std::string margin(kMessageMargin, ' ');
  const std::string message = wrapped(for_terminal(finding.message), kMessageMargin);
  std::vector<std::string> facts = {finding.rule, std::string(when(finding.phase))};
  if (!finding.file.empty() && (!stressed || finding.trace.empty())) facts.push_back(place_of(finding));
  if (stressed && !finding.attack.empty()) facts.push_back(join(finding.attack, " "));
  std::string text = fmt::format(
      "  {}{}\n{}{}\n", paint(tone_of(finding.severity), padded(name_of(finding.severity), 10)),
      stressed ? paint(Tone::kBold, message) : message, margin, paint(Tone::kDim, for_terminal(join(facts, " · "))));
  if (!finding.waived.empty()) {
    text += margin + paint(Tone::kGood, wrapped("waived: " + for_terminal(finding.waived), kMessageMargin)) + '\n';
  }
  return text;
}

}  // namespace

std::string heading_text(const PackageReport& report, const Palette& paint) {
  const std::string margin(kMargin, ' ');
  const std::string title = title_of(report);
  std::string text = fmt::format("{}  {}  {}\n", paint.badge(report.verdict), paint(Tone::kBold, for_terminal(title)),
                                 meaning_of(report));
  if (!report.error.empty()) return text + margin + wrapped(for_terminal(report.error), kMargin) + '\n';
  std::vector<std::string> facts = {std::string(name_of(report.ecosystem)), fmt::format("score {}", report.score)};
  if (!report.sha256.empty()) facts.push_back("sha256 " + report.sha256.substr(0, 16));
  if (report.input != title) facts.push_back(report.input);
  return text + margin + paint(Tone::kDim, for_terminal(join(facts, " · "))) + '\n';
}

std::string chain_text(const Finding& finding, const Palette& paint) {
  std::string text = finding_head(finding, paint, true);
  for (TraceStep step : finding.trace) {
    if (step.note == finding.message) step.note = "here";
    text += step_text(step, paint);
  }
  return text;
}

std::string findings_text(const PackageReport& report, const Palette& paint, size_t most_chains) {
  std::string chains;
  std::string others;
  size_t chain_count = 0;
  size_t other_count = 0;
  // The parts of one chain are findings too. Source that an earlier chain showed is not shown again.
  std::set<std::pair<std::string, std::string>> shown;
  for (const Finding& finding : report.findings) {
    const auto is_shown = [&](const TraceStep& step) { return shown.contains({place_of(step), step.excerpt}); };
    const bool repeats = !finding.trace.empty() && std::ranges::all_of(finding.trace, is_shown);
    if (is_notable(finding) && !repeats && chain_count < most_chains) {
      ++chain_count;
      chains += '\n' + chain_text(finding, paint);
      for (const TraceStep& step : finding.trace) shown.emplace(place_of(step), step.excerpt);
    } else if (++other_count <= std::max(kMostBriefFindings, most_chains) || !finding.waived.empty()) {
      others += finding_head(finding, paint, false);
      if (other_count > std::max(kMostBriefFindings, most_chains)) --other_count;
    }
  }
  if (const size_t most = std::max(kMostBriefFindings, most_chains); other_count > most) {
    others += fmt::format("  {} more; `pkgward explain` lists them all\n", other_count - most);
  }
  return others.empty() ? chains : chains + '\n' + others;
}

std::string needs_text(const Needs& needs, const Palette& paint) {
  std::string text;
  for (const NeedsRow& row : rows_of(needs)) {
    text += fmt::format("    {}{}\n", paint(Tone::kDim, padded(row.name, 10)),
                        wrapped(for_terminal(listed(*row.items, kMostNeedsShown)), 14));
  }
  return text.empty() ? "" : fmt::format("\n  {}\n{}", paint(Tone::kBold, "At install it needs"), text);
}

std::string package_text(const PackageReport& report, const Palette& paint) {
  std::string text = heading_text(report, paint) + findings_text(report, paint, kChainsOnScreen);
  // Needs draft a grant, and a blocked package gets none.
  if (report.verdict != Verdict::kBlock) text += needs_text(report.needs, paint);
  return text;
}

}  // namespace pkgward
