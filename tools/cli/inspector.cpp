#include "tools/cli/inspector.h"

#include <algorithm>

#include "analyzer/support/error.h"
#include "tools/base/url.h"
#include "tools/cli/targets.h"

namespace pkgward {
namespace {

Policy policy_for_single_packages(const GateFlags& flags, const std::vector<std::string>& targets) {
  bool inside_package = false;
  for (const std::string& target : targets) {
    const std::vector<TargetGroup> groups = group_targets({target});
    const size_t count = groups[0].lock ? groups[0].lock->packages.size() : groups[0].jobs.size();
    if (count != 1) {
      throw Error("{} holds {} packages: name one of them, or use `pkgward scan --format html`", target, count);
    }
    inside_package = inside_package || scans_current_folder(groups);
  }
  return flags.policy(inside_package);
}

GateOptions with_extras(GateOptions options, bool keep, bool lists_files) {
  options.need_artifacts = keep;
  options.lists_files = lists_files;
  return options;
}

}  // namespace

void InspectorFlags::add_to(Command& command) {
  gate.add_to(command);
  analysis.add_to(command);
}

Inspector::Inspector(const InspectorFlags& flags, const std::vector<std::string>& targets, bool keep_bytes)
    : analysis_(flags.analysis),
      policy_(policy_for_single_packages(flags.gate, targets)),
      gate_(analysis_.scanner, policy_, with_extras(flags.gate.options(bar_), keep_bytes, flags.lists_files)) {}

std::vector<GatedArtifact> Inspector::files_of(const std::string& target) {
  std::vector<GatedArtifact> files = fetch_target(gate_, target);
  bar_.clear();
  if (files.empty()) throw Error("{} has no file to scan", redacted(target));
  std::ranges::stable_sort(files, std::greater<>(),
                           [](const GatedArtifact& file) { return std::pair(file.report.verdict, file.report.score); });
  if (!files[0].report.error.empty()) throw Error("{}: {}", redacted(target), files[0].report.error);
  return files;
}

GatedArtifact Inspector::gravest_file_of(const std::string& target) {
  std::vector<GatedArtifact> files = files_of(target);
  for (size_t i = 1; i < files.size(); ++i) {
    print_warning(fmt::format("this is {}; the release also has {}, with the verdict {}", files[0].filename,
                              files[i].filename, name_of(files[i].report.verdict)));
  }
  return std::move(files[0]);
}

ReportContext Inspector::context(bool colour) const {
  return {.version = std::string(version()),
          .rules_digest = analysis_.analyzer.rules_digest(),
          .rules = [this] { return std::span(analysis_.analyzer.rules()); },
          .colour = colour,
          .fail_on = policy_.fail_on};
}

}  // namespace pkgward
