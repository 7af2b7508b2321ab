#include "tools/cli/analysis_flags.h"

#include <sched.h>

#include <algorithm>
#include <charconv>

#include "analyzer/archive/read_budget.h"
#include "analyzer/support/text.h"
#include "tools/scan/folder.h"
#include "tools/scan/read.h"

namespace pkgward {
namespace {

void read_rule_folder(const std::filesystem::path& folder, std::vector<RuleFile>& rules) {
  const size_t before = rules.size();
  for (const std::string& path : files_below(folder)) {
    if (!lowercase(path).ends_with(".toml") || path.starts_with('.')) continue;
    const Descriptor opened = open_job({.path = folder / path});
    const ByteSource source(opened.get());
    rules.push_back({path, source.copy(0, source.size())});
  }
  if (rules.size() == before) throw Error("--rules: {} holds no .toml file", folder.string());
}

}  // namespace

uint64_t parse_limit(std::string_view flag, std::string_view text, bool in_bytes) {
  uint64_t number = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number);
  const std::string unit = lowercase(trim({rest, text.end()}));
  int shift = unit.empty() || (in_bytes && unit == "b") ? 0 : -1;
  int power = 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    power += 10;
    if (in_bytes && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib")) shift = power;
  }
  // Half of the range is left free, so that sums of limits cannot wrap.
  if (failure != std::errc() || number == 0 || shift < 0 || number > (uint64_t{INT64_MAX} >> shift)) {
    throw Error("{}: '{}' is not {}", flag, text, in_bytes ? "a size such as 512M or 2G" : "a positive whole number");
  }
  return number << shift;
}

void AnalysisFlags::add_rules_to(Command& command) {
  command.option("--rules", "DIR", rule_folders_, "Add the rules and models in this folder; may be repeated");
}

void AnalysisFlags::add_to(Command& command) {
  Command analysis = command.section("Analysis");
  Command limits = command.section("Limits");
  analysis.option("-j,--jobs", "N", jobs_, "Packages to scan at once; by default one for each processor");
  if (!thorough_) analysis.flag("--thorough", thorough_, "Parse and evaluate everything, with no shortcut");
  add_rules_to(analysis);
  for (size_t i = 0; i < kLimitFlags.size(); ++i) {
    const LimitFlag& row = kLimitFlags[i];
    const uint64_t usual = Limits().*row.limit;
    limits_[i] = row.in_bytes ? replace_all(size_text(usual), " ", "") : std::to_string(usual);
    limits.option(std::string(row.flag), row.in_bytes ? "SIZE" : "N", limits_[i], std::string(row.bounds));
  }
}

AnalyzerOptions AnalysisFlags::options() const {
  AnalyzerOptions options{.thorough = thorough_};
  for (size_t i = 0; i < kLimitFlags.size(); ++i)
    options.limits.*kLimitFlags[i].limit = parse_limit(kLimitFlags[i].flag, limits_[i], kLimitFlags[i].in_bytes);
  options.user_rules = user_rules();
  return options;
}

std::vector<RuleFile> AnalysisFlags::user_rules() const {
  std::vector<RuleFile> rules;
  for (const std::string& folder : rule_folders_) read_rule_folder(folder, rules);
  return rules;
}

unsigned AnalysisFlags::jobs() const {
  constexpr uint64_t kMostJobs = 256;
  if (jobs_ != 0) return std::min(jobs_, kMostJobs);
  cpu_set_t usable;
  return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
}

}  // namespace pkgward
