#include "analyzer/report/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "analyzer/support/text.h"

namespace pkgward {

std::string title_of(const PackageReport& report) {
  constexpr size_t kNameBytes = 220;
  constexpr size_t kVersionBytes = 80;
  if (report.name.empty()) return report.input;
  std::string title = shortened(report.name, kNameBytes);
  if (report.version.empty()) return title;
  return title + (report.ecosystem == Ecosystem::kNpm ? "@" : "==") + shortened(report.version, kVersionBytes);
}

std::string_view meaning_of(const PackageReport& report) {
  const bool waived = std::ranges::any_of(report.findings, [](const Finding& found) { return !found.waived.empty(); });
  switch (report.verdict) {
    case Verdict::kAllow:
      return waived ? "passes with waived findings" : "nothing runs at install, and no threat was found";
    case Verdict::kSandbox:
      return waived ? "runs code at install, and has waived findings" : "runs code at install; no threat was found";
    case Verdict::kReview:
      return report.complete ? "suspicious: a person must approve it" : "not fully analysed: a person must approve it";
    case Verdict::kBlock:
      return "must not run";
    case Verdict::kError:
      break;
  }
  return "could not be scanned";
}

std::string headline_of(const PackageReport& report) {
  if (!report.error.empty()) return report.error;
  const auto gravest = std::ranges::find_if(report.findings, [](const Finding& found) { return found.waived.empty(); });
  return gravest == report.findings.end() ? std::string(meaning_of(report)) : gravest->message;
}

std::string_view when(Phase phase) {
  constexpr std::array kPhrases = {"at install", "at interpreter start", "on import", "when called",
                                   "in unreached code"};
  return kPhrases[static_cast<size_t>(phase)];
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items, size_t most) {
  if (items.size() <= most) return join(items, ", ");
  return fmt::format("{} and {} more", join(std::span(items).first(most), ", "), items.size() - most);
}

bool is_notable(const Finding& finding) {
  return finding.verdict >= Verdict::kReview || finding.severity >= Severity::kHigh;
}

std::vector<NeedsRow> rows_of(const Needs& needs) {
  std::vector<NeedsRow> rows = {{"network", &needs.network},
                                {"commands", &needs.commands},
                                {"reads", &needs.reads},
                                {"writes", &needs.writes},
                                {"env", &needs.env}};
  std::erase_if(rows, [](const NeedsRow& row) { return row.items->empty(); });
  return rows;
}

size_t Tally::at_least(Verdict verdict) const {
  return std::accumulate(counts_.begin() + static_cast<ptrdiff_t>(verdict), counts_.end(), size_t{0});
}

std::vector<Verdict> Tally::verdicts() const {
  std::vector<Verdict> given;
  for (size_t i = counts_.size(); i-- > 0;) {
    if (counts_[i] != 0) given.push_back(static_cast<Verdict>(i));
  }
  return given;
}

}  // namespace pkgward
