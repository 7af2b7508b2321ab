#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <fstream>
#include <iostream>

#include "analyzer/report/terminal.h"
#include "analyzer/report/writer.h"
#include "analyzer/support/text.h"
#include "tools/base/document.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/gate_flags.h"
#include "tools/cli/targets.h"
#include "tools/gate/base.h"
#include "tools/gate/discovery.h"

namespace pkgward {
namespace {

struct ScanFlags {
  AnalysisFlags analysis;
  GateFlags gate;
  std::vector<std::string> targets;
  std::string format = "text";
  std::string output;
  std::string files_from;
  std::string base;
};

std::vector<std::string> scan_targets(const ScanFlags& flags) {
  std::vector<std::string> targets = flags.targets;
  if (!flags.files_from.empty()) {
    const std::string list =
        decode_text(flags.files_from == "-" ? std::string(std::istreambuf_iterator<char>(std::cin), {})
                                            : read_text_file(flags.files_from));
    for (std::string_view line : split(list, '\n')) {
      // A file name may start or end with spaces, so the line is trimmed only if no such file exists.
      std::error_code missing;
      if (!std::filesystem::exists(line, missing)) line = trim(line);
      if (!line.empty()) targets.emplace_back(line);
    }
    if (targets.empty()) throw Error("--files-from: {} names no target", flags.files_from);
  }
  return targets;
}

// Targets that one policy judges.
struct ScanSection {
  Policy policy;
  std::vector<TargetGroup> groups;
  std::vector<Lockfile> bases;
};

// Groups the repository's lock files by their nearest policy file.
std::deque<ScanSection> repository_sections(const GateFlags& flags, std::vector<std::string>& targets) {
  const Repository repository;
  const Policy named = flags.names_policy() ? flags.policy() : Policy();
  std::map<std::string, std::vector<std::string>> by_policy;
  for (const std::filesystem::path& file : repository.project_files(flags.names_policy() ? &named : nullptr)) {
    by_policy[flags.names_policy() ? named.path : repository.policy_for(file).string()].push_back(file);
    targets.push_back(file);
  }
  if (targets.empty()) throw Error("name a target: the project has no lock file, and no manifest with dependencies");
  std::deque<ScanSection> sections;
  for (const auto& [policy, files] : by_policy) sections.push_back({flags.policy_in(policy), group_targets(files)});
  return sections;
}

std::deque<ScanSection> named_sections(const GateFlags& flags, const std::vector<std::string>& targets) {
  std::vector<TargetGroup> groups = group_targets(targets, true);
  for (const TargetGroup& group : groups) {
    const auto has = [&](const char* name) { return exists(group.folder / name); };
    if (group.folder.empty() || !std::ranges::any_of(std::array{".npmrc", ".yarnrc.yml", "bunfig.toml"}, has)) continue;
    print_warning(fmt::format(
        "the registry settings in {} are ignored, as it is a target; to use them, run `pkgward scan` there with none",
        group.folder.string()));
  }
  Policy policy = flags.policy(scans_current_folder(groups));
  std::erase_if(groups, [&](const TargetGroup& group) {
    return group.lock && !group.lock->trusted && policy.excludes(group.lock->path);
  });
  return {{std::move(policy), std::move(groups)}};
}

// One for each group, or none without --base.
std::vector<Lockfile> bases_of(const std::vector<TargetGroup>& groups, const std::string& base) {
  std::vector<Lockfile> bases;
  if (base.empty()) return bases;
  for (const TargetGroup& group : groups) {
    const bool is_lock = group.lock && !group.lock->format.empty();
    const bool unreadable = !group.lock && std::ranges::count(group.jobs, "", &ScanJob::error) == 0;
    if (!is_lock && !unreadable) throw Error("--base compares lock files; to compare two packages, use `pkgward diff`");
    bases.push_back(is_lock ? read_base(base, *group.lock) : Lockfile());
  }
  return bases;
}

std::ofstream open_report_file(const std::string& path, std::vector<std::string> inputs, const ScanFlags& flags) {
  inputs.insert(inputs.end(), {flags.gate.policy_path(), flags.files_from, flags.base});
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(path, input, missing)) throw Error("--output would overwrite the input {}", input);
  }
  std::ofstream file(path, std::ios::binary);
  if (!file) throw Error("cannot write {}: {}", path, std::strerror(errno));
  return file;
}

// A waiver can be reported as stale only if the scan covered every lock file of the project.
bool covers_project(const std::vector<TargetGroup>& groups, const Policy& policy) {
  if (policy.waivers.empty()) return false;
  const std::vector<std::filesystem::path> own = lockfiles_below(std::filesystem::absolute(policy.path).parent_path());
  const auto is_scanned = [&](const std::filesystem::path& lock) {
    std::error_code missing;
    return std::ranges::any_of(
        groups, [&](const TargetGroup& group) { return group.lock && equivalent(lock, group.lock->path, missing); });
  };
  return std::ranges::all_of(own, is_scanned) && std::ranges::any_of(groups, [](const TargetGroup& group) {
           return group.lock && !group.lock->format.empty();
         });
}

void scan_section(const ScanSection& section, Gate& gate, const std::function<void(const PackageReport&)>& add) {
  for (size_t i = 0; i < section.groups.size(); ++i) {
    const TargetGroup& group = section.groups[i];
    if (group.lock) {
      gate.check_project(
          *group.lock, [&](const LockedPackage& /*package*/, const GatedArtifact& artifact) { add(artifact.report); },
          section.bases.empty() ? nullptr : &section.bases[i]);
    } else {
      gate.check(group.jobs, add);
    }
  }
}

int run_scan(const ScanFlags& flags) {
  Analysis analysis(flags.analysis);
  std::vector<std::string> inputs = scan_targets(flags);
  const bool is_whole = inputs.empty();
  std::deque<ScanSection> sections =
      is_whole ? repository_sections(flags.gate, inputs) : named_sections(flags.gate, inputs);
  ProgressBar bar;
  std::deque<Gate> gates;
  for (ScanSection& section : sections) {
    section.bases = bases_of(section.groups, flags.base);
    gates.emplace_back(analysis.scanner, section.policy, flags.gate.options(bar));
    inputs.push_back(section.policy.path);
  }

  const bool to_file = !flags.output.empty() && flags.output != "-";
  std::ofstream file = to_file ? open_report_file(flags.output, inputs, flags) : std::ofstream();
  std::ostream& out = to_file ? file : std::cout;
  const auto writer = make_writer(flags.format, out,
                                  {.version = std::string(version()),
                                   .rules_digest = analysis.analyzer.rules_digest(),
                                   .rules = [&] { return std::span(analysis.analyzer.rules()); },
                                   .colour = !to_file && wants_colour(STDOUT_FILENO),
                                   .fail_on = sections[0].policy.fail_on});
  int status = kExitPassed;
  for (size_t i = 0; i < sections.size(); ++i) {
    const Policy& policy = sections[i].policy;
    writer->use_fail_level(policy.fail_on);
    scan_section(sections[i], gates[i], [&](const PackageReport& report) {
      if (policy.fails(report))
        status = std::max<int>(status, report.verdict == Verdict::kError ? kExitError : kExitRefused);
      const auto hidden = bar.clear();
      writer->add(report);
    });
  }
  bar.clear();
  writer->finish();
  if (!out.flush()) throw Error("cannot write the report: {}", std::strerror(errno));

  for (size_t i = 0; i < sections.size(); ++i) {
    const bool saw_everything = flags.base.empty() && status != kExitError &&
                                (is_whole || covers_project(sections[i].groups, sections[i].policy));
    for (const std::string& note : gates[i].stale_waivers(saw_everything)) print_warning(note);
  }
  return status;
}

}  // namespace

void add_scan_command(Command& root) {
  const auto flags = std::make_shared<ScanFlags>();
  Command command = root.subcommand("scan", "Judge packages, or all those of a lock file, without running them");
  command
      .option("targets", "TARGET", flags->targets,
              "Lock files, manifests, archives, folders, source files, npm:NAME@VERSION, pypi:NAME==VERSION, purls or "
              "URLs; by default every lock file of the repository")
      .choice("-f,--format", report_formats(), flags->format, "The report's format")
      .option("-o,--output", "FILE", flags->output, "Write the report to this file")
      .option("--files-from", "FILE", flags->files_from, "Read targets from this file, one a line; - is standard input")
      .option("--base", "LOCK|REF", flags->base, "Report only what is new since this lock file or git ref")
      .footer(
          "Exit status: 0 if every package passes, 1 if one fails, 2 if one could not be read or the usage is wrong.");
  flags->gate.add_to(command);
  flags->analysis.add_to(command);
  command.run([flags] { return run_scan(*flags); });
}

}  // namespace pkgward
