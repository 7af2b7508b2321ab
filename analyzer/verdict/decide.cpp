#include "analyzer/verdict/decide.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace pkgward {
namespace {

Verdict demanded_by(const Finding& finding) {
  if (finding.waived.empty()) return finding.verdict;
  return std::min(finding.verdict, finding.phase <= Phase::kStartup ? Verdict::kSandbox : Verdict::kAllow);
}

// Each verdict has its own band, so that a queue sorted by score is sorted by verdict too. Within a band only the
// gravest finding of each category counts, since the parts of one chain share their evidence.
int score_of(const PackageReport& report) {
  constexpr std::array kFloor = {0, 15, 45, 75};
  constexpr std::array kCeiling = {14, 44, 74, 100};
  constexpr std::array kWeight = {0, 1, 3, 6, 10};
  std::map<std::string_view, int> weights;
  for (const Finding& finding : report.findings) {
    if (!finding.waived.empty()) continue;
    int& weight = weights[finding.category];
    weight = std::max(weight, kWeight[static_cast<size_t>(finding.severity)]);
  }
  const auto band = static_cast<size_t>(report.verdict);
  int score = kFloor[band];
  for (const auto& [category, weight] : weights) score += weight;
  return std::min(score, kCeiling[band]);
}

}  // namespace

void decide(PackageReport& report) {
  std::ranges::stable_sort(report.findings, [](const Finding& a, const Finding& b) {
    return std::tie(b.verdict, b.severity, a.phase, a.file, a.line, a.column, a.rule) <
           std::tie(a.verdict, a.severity, b.phase, b.file, b.line, b.column, b.rule);
  });
  report.verdict = report.error.empty() ? Verdict::kAllow : Verdict::kError;
  for (const Finding& finding : report.findings) report.verdict = std::max(report.verdict, demanded_by(finding));
  report.score = report.verdict == Verdict::kError ? 0 : score_of(report);
}

void take_findings(PackageReport& report, PackageReport other) {
  const auto known_layers = static_cast<uint32_t>(report.layers.size());
  for (Layer& layer : other.layers) {
    if (layer.parent != 0) layer.parent += known_layers;
    report.layers.push_back(std::move(layer));
  }
  for (Finding& finding : other.findings) {
    if (std::ranges::count(report.findings, finding.fingerprint, &Finding::fingerprint) != 0) continue;
    for (TraceStep& step : finding.trace) {
      if (step.layer != 0) step.layer += known_layers;
    }
    report.findings.push_back(std::move(finding));
  }
}

}  // namespace pkgward
