#include "tools/detonate/outline.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/report/indicators.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using OutlineRow = DetonationOutline::Row;

// Compiler runs and temporary files get their own section, since they would crowd out the other effects.
bool is_build_work(const Effect& effect) {
  const bool is_inner_file = effect.kind.starts_with("file.") &&
                             (effect.subject.starts_with("{package}") || effect.subject.starts_with("{tmp}") ||
                              effect.subject.starts_with("{project}/site-packages"));
  return effect.by == Actor::kTool && (is_inner_file || effect.kind == "process.run");
}

OutlineRow row_of(const Comparison& row) {
  const Effect& effect = row.effect;
  std::vector<std::string> notes = {std::string(when(effect.phase))};
  if (effect.by != Actor::kPackage) notes.push_back(fmt::format("by a {}", name_of(effect.by)));
  if (effect.failed) notes.emplace_back("failed");
  if (!effect.detail.empty()) notes.push_back(effect.detail);
  if (!effect.decoys.empty())
    notes.push_back("carries the decoy " + listed({effect.decoys.begin(), effect.decoys.end()}, 4));
  const Behaviour behaviour{effect.kind, effect.phase, effect.subject};
  return {row.runs, defanged(phrase_of(behaviour), {host_contacted(behaviour)}), join(notes, "; "),
          !effect.decoys.empty()};
}

OutlineRow row_of(const Run& run, size_t index) {
  std::vector<std::string> notes;
  if (!run.stopped_by.empty()) notes.push_back("stopped by " + run.stopped_by);
  if (const auto lines = split(trim(run.output), '\n'); run.status != 0 && run.stopped_by.empty()) {
    constexpr int kKilled = 137;
    notes.push_back(run.status == kKilled ? "a step ran out of time (--sandbox-seconds)"
                                          : fmt::format("a step ended with status {}", run.status));
    if (lines.size() > 1 && run.status != kKilled) notes.push_back(shortened(trim(lines[lines.size() - 2]), 120));
  }
  if (!run.complete) notes.emplace_back("the record has gaps");
  return {{},
          fmt::format("{}. {}", index + 1, run.steering.empty() ? "plain" : steering_words(run.steering)),
          join(notes, "; ")};
}

// The hosts to defang in every row. That costs rows times hosts, so those from the runs are capped. A row always
// defangs its own host.
std::vector<std::string> hosts_in(const Detonation& detonation) {
  constexpr size_t kMostRunHosts = 200;
  std::vector<std::string> hosts = indicators_of(detonation.report).hosts;
  const size_t most = hosts.size() + kMostRunHosts;
  for (const Comparison& row : detonation.comparisons) {
    std::string host = host_contacted({row.effect.kind, row.effect.phase, row.effect.subject});
    if (!host.empty() && hosts.size() < most && std::ranges::count(hosts, host) == 0) hosts.push_back(std::move(host));
  }
  return hosts;
}

}  // namespace

DetonationOutline outline_of(const Detonation& detonation) {
  const PackageReport& report = detonation.report;
  DetonationOutline outline{title_of(report)};
  outline.summary = report.verdict > detonation.static_verdict
                        ? fmt::format("The runs raised the verdict from {}.", name_of(detonation.static_verdict))
                        : "The verdict is that of the scan. A quiet run never lowers it.";
  DetonationOutline::Section findings{"Findings"};
  DetonationOutline::Section runs{"Runs"};
  DetonationOutline::Section steered{"Seen only when steered", true};
  DetonationOutline::Section both{"Seen in both", true};
  DetonationOutline::Section plain{detonation.runs.size() == 1 ? "Seen" : "Seen only in the plain run", true};
  DetonationOutline::Section unpredicted{"Seen but not predicted", true};
  DetonationOutline::Section unseen{"Predicted but not seen"};
  DetonationOutline::Section unmet{"Guards that were not satisfied"};
  DetonationOutline::Section build{"Work of the tools that it started", true};

  for (const Finding& finding : report.findings) {
    if (finding.verdict >= Verdict::kReview && finding.waived.empty())
      findings.rows.push_back({{}, finding.message, finding.rule, finding.verdict == Verdict::kBlock});
  }
  for (size_t index = 0; index < detonation.runs.size(); ++index)
    runs.rows.push_back(row_of(detonation.runs[index], index));
  for (const Comparison& row : detonation.comparisons) {
    auto& section = is_build_work(row.effect)           ? build
                    : row.seen == Sighted::kSteeredOnly ? steered
                    : row.seen == Sighted::kBoth        ? both
                                                        : plain;
    section.rows.push_back(row_of(row));
    if (!row.effect.predicted && row.effect.by == Actor::kPackage) unpredicted.rows.push_back(row_of(row));
  }
  for (const Behaviour& behaviour : detonation.unseen)
    unseen.rows.push_back({{}, phrase_of(behaviour), fmt::format("{}:{}", behaviour.file, behaviour.line)});
  for (const UnmetGuard& guard : detonation.unmet)
    unmet.rows.push_back({{}, guard.guard, guard.reason + (guard.effect.empty() ? "" : "; it guards " + guard.effect)});

  const std::vector<std::string> hosts = hosts_in(detonation);
  for (auto* section : {&findings, &runs, &steered, &both, &plain, &unpredicted, &unseen, &unmet, &build}) {
    for (OutlineRow& row : section->rows) {
      row.words = defanged(row.words, hosts);
      row.note = defanged(row.note, hosts);
    }
    if (!section->rows.empty()) outline.sections.push_back(std::move(*section));
  }
  return outline;
}

}  // namespace pkgward
