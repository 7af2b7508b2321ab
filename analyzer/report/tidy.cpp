#include "analyzer/report/tidy.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Gives each layer's new number by its old one, and 0 for a command line.
std::vector<uint32_t> drop_command_lines(PackageReport& report) {
  std::set<std::string_view> command_lines;
  for (const Entry& entry : report.entries) command_lines.insert(trim(entry.runs));
  std::vector<uint32_t> numbers = {0};
  std::vector<Layer> kept;
  for (Layer& layer : report.layers) {
    if (layer.parent == 0 && layer.encodings.empty() && command_lines.contains(trim(layer.text))) {
      numbers.push_back(0);
      continue;
    }
    kept.push_back(std::move(layer));
    numbers.push_back(static_cast<uint32_t>(kept.size()));
  }
  for (Layer& layer : kept) layer.parent = layer.parent < numbers.size() ? numbers[layer.parent] : 0;
  report.layers = std::move(kept);
  return numbers;
}

void tidy_trace(std::vector<TraceStep>& trace, const std::vector<uint32_t>& numbers) {
  std::set<std::tuple<StepRole, std::string, uint32_t, std::string>> seen;
  std::vector<TraceStep> kept;
  for (TraceStep& step : trace) {
    const bool in_layer = step.layer != 0;
    step.layer = step.layer < numbers.size() ? numbers[step.layer] : 0;
    if (step.role == StepRole::kCall && in_layer && step.layer == 0) continue;
    if (seen.emplace(step.role, step.file, step.line, step.note).second) kept.push_back(std::move(step));
  }
  trace = std::move(kept);
}

}  // namespace

PackageReport tidied(PackageReport report) {
  const std::vector<uint32_t> numbers = drop_command_lines(report);
  for (Finding& finding : report.findings) tidy_trace(finding.trace, numbers);
  std::ranges::stable_sort(report.findings, std::greater<>(), [](const Finding& finding) {
    return std::pair(std::max(finding.verdict, Verdict::kSandbox), finding.severity);
  });
  return report;
}

}  // namespace pkgward
