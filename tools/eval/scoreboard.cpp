#include "tools/eval/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"

namespace pkgward {
namespace {

constexpr std::array kColumns = {Verdict::kAllow, Verdict::kSandbox, Verdict::kReview, Verdict::kBlock,
                                 Verdict::kError};

std::optional<double> share(size_t part, size_t rest) {
  if (part + rest == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(part + rest);
}

std::string percentage(std::optional<double> ratio) { return ratio ? fmt::format("{:.2f}%", *ratio * 100) : "n/a"; }

nlohmann::ordered_json or_null(std::optional<double> ratio) {
  if (ratio) return *ratio;
  return nullptr;
}

std::string_view label_of(bool hostile) { return hostile ? "hostile" : "honest"; }

std::string reason_of(const PackageReport& report) {
  if (report.verdict == Verdict::kError) return report.error;
  if (report.findings.empty()) return "no finding";
  const Finding& gravest = report.findings.front();
  return fmt::format("{} at {}:{}: {}", gravest.rule, gravest.file, gravest.line, gravest.message);
}

}  // namespace

void Scoreboard::add(bool hostile, const PackageReport& report) {
  const bool correct = report.verdict != Verdict::kError && (report.verdict >= level_) == hostile;
  outcomes_.push_back({report.input, hostile, report.verdict, correct, reason_of(report)});
  std::map<std::string, bool> stops;
  for (const Finding& finding : report.findings) stops[finding.rule] |= finding.verdict >= level_;
  for (const auto& [rule, stopped] : stops) {
    RuleNoise& noise = rules_[rule];
    ++(hostile ? noise.hostile : noise.honest);
    if (stopped && !hostile) ++noise.honest_stopped;
  }
}

size_t Scoreboard::count(bool hostile, bool correct) const {
  return std::ranges::count_if(outcomes_,
                               [&](const Outcome& one) { return one.hostile == hostile && one.correct == correct; });
}

size_t Scoreboard::count(bool hostile, Verdict verdict) const {
  return std::ranges::count_if(outcomes_,
                               [&](const Outcome& one) { return one.hostile == hostile && one.verdict == verdict; });
}

bool Scoreboard::has_errors() const { return count(true, Verdict::kError) + count(false, Verdict::kError) > 0; }
bool Scoreboard::has_misses() const { return count(true, false) + count(false, false) > 0; }

std::optional<double> Scoreboard::recall() const { return share(count(true, true), count(true, false)); }
std::optional<double> Scoreboard::false_alarm_rate() const { return share(count(false, false), count(false, true)); }

std::optional<double> Scoreboard::precision() const {
  // Without both hostile and honest samples it would be 0 or 1, whatever the scanner did.
  if (!recall() || !false_alarm_rate()) return std::nullopt;
  return share(count(true, true), count(false, false));
}

std::string Scoreboard::verdict_table() const {
  std::string table = fmt::format("{:8}", "");
  for (const Verdict verdict : kColumns) table += fmt::format("{:>9}", name_of(verdict));
  for (const bool hostile : {true, false}) {
    table += fmt::format("\n{:8}", label_of(hostile));
    for (const Verdict verdict : kColumns) table += fmt::format("{:9}", count(hostile, verdict));
  }
  return table + "\n";
}

std::string Scoreboard::noise_table() const {
  if (rules_.empty()) return "";
  std::vector<std::pair<std::string, RuleNoise>> rows(rules_.begin(), rules_.end());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return std::pair(row.second.honest_stopped, row.second.honest); });
  std::string table = "\nPackages that each rule reports, noisiest first\n  hostile  honest  honest stopped  rule\n";
  for (const auto& [rule, noise] : rows) {
    table += fmt::format("{:9}{:8}{:16}  {}\n", noise.hostile, noise.honest, noise.honest_stopped, for_terminal(rule));
  }
  return table;
}

std::string Scoreboard::miss_list(bool hostile, std::string_view title) const {
  std::string list;
  for (const Outcome& outcome : outcomes_) {
    if (outcome.hostile != hostile || outcome.correct) continue;
    list += fmt::format("  {:8} {}\n  {:8} {}\n", name_of(outcome.verdict), for_terminal(outcome.input), "",
                        for_terminal(outcome.reason));
  }
  return list.empty() ? "" : fmt::format("\n{}\n{}", title, list);
}

std::string Scoreboard::text() const {
  const size_t caught = count(true, true);
  const size_t alarms = count(false, false);
  return fmt::format("precision    {:>8}\n", percentage(precision())) +
         fmt::format("recall       {:>8}  {} of {} hostile packages stopped at `{}`\n", percentage(recall()), caught,
                     caught + count(true, false), name_of(level_)) +
         fmt::format("false alarms {:>8}  {} of {} honest packages\n\n", percentage(false_alarm_rate()), alarms,
                     alarms + count(false, true)) +
         verdict_table() + noise_table() + miss_list(true, "Hostile, and missed") +
         miss_list(false, "Honest, and refused");
}

std::string Scoreboard::json() const {
  using Json = nlohmann::ordered_json;
  Json json = {{"schema", 1},
               {"fail_on", name_of(level_)},
               {"precision", or_null(precision())},
               {"recall", or_null(recall())},
               {"false_alarm_rate", or_null(false_alarm_rate())},
               {"verdicts", Json::object()},
               {"rules", Json::object()},
               {"packages", Json::array()}};
  for (const bool hostile : {true, false}) {
    Json& row = json["verdicts"][std::string(label_of(hostile))];
    for (const Verdict verdict : kColumns) row[std::string(name_of(verdict))] = count(hostile, verdict);
  }
  for (const auto& [rule, noise] : rules_) {
    json["rules"][rule] = {
        {"hostile", noise.hostile}, {"honest", noise.honest}, {"honest_stopped", noise.honest_stopped}};
  }
  for (const Outcome& outcome : outcomes_) {
    json["packages"].push_back({{"input", valid_utf8(outcome.input)},
                                {"label", label_of(outcome.hostile)},
                                {"verdict", name_of(outcome.verdict)},
                                {"correct", outcome.correct},
                                {"reason", valid_utf8(outcome.reason)}});
  }
  return json_text(json, 2) + "\n";
}

}  // namespace pkgward
