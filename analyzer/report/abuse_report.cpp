#include "analyzer/report/abuse_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/report/escape.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/story.h"
#include "analyzer/report/tidy.h"

namespace pkgward {

std::string abuse_report(const PackageReport& full) {
  constexpr size_t kMostItems = 10;
  const PackageReport report = tidied(full);
  const Indicators indicators = indicators_of(report);
  const auto prose = [&](std::string_view words) { return for_terminal(defanged(words, indicators.hosts)); };
  std::string text = fmt::format("Suspected malware in the {} package {}\n\n",
                                 report.ecosystem == Ecosystem::kNpm ? "npm" : "PyPI", for_terminal(title_of(report)));
  if (!report.url.empty()) text += fmt::format("Archive: {}\n", for_terminal(report.url));
  if (!report.sha256.empty()) text += fmt::format("SHA-256: {}\n", report.sha256);
  text += "\nWhat it does\n";
  for (const std::string& paragraph : story_of(report)) text += prose(paragraph) + "\n";

  text += "\nWhere to look\n";
  size_t shown = 0;
  for (const Finding& finding : report.findings) {
    if (!is_notable(finding) || shown++ >= kMostItems) continue;
    text += fmt::format("- {}, line {}: {}\n", for_terminal(finding.file), finding.line, prose(finding.message));
  }
  text += "\nIndicators, defanged\n";
  for (const NamedList& row : rows_of(indicators)) {
    if (!row.items->empty()) text += fmt::format("- {}: {}\n", row.name, prose(listed(*row.items, kMostItems)));
  }
  return text +
         fmt::format("\nFound by static analysis with pkgward, whose verdict is '{}'. The package was not run.\n",
                     name_of(report.verdict));
}

}  // namespace pkgward
