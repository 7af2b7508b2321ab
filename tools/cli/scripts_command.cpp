#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "analyzer/report/escape.h"
#include "analyzer/report/terminal.h"
#include "analyzer/report/wording.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/gate_flags.h"
#include "tools/gate/allow_list.h"

namespace pkgward {
namespace {

struct ScriptsFlags {
  AnalysisFlags analysis;
  GateFlags gate;
  std::vector<std::string> locks;
  bool write = false;
};

bool runs_at_install(const PackageReport& report) {
  return std::ranges::any_of(report.entries, [](const Entry& entry) { return entry.phase <= Phase::kStartup; });
}

void print_scripts(const PackageReport& report, const Palette& paint) {
  constexpr size_t kIndent = 4;
  constexpr size_t kMostDeeds = 8;
  const auto print = [](const std::string& text) {
    std::cout << std::string(kIndent, ' ') << wrapped(for_terminal(text), kIndent + 2) << '\n';
  };
  const std::string title = report.ecosystem == Ecosystem::kPypi ? report.input : title_of(report);
  std::cout << paint.badge(report.verdict) << ' ' << paint(Tone::kBold, for_terminal(title)) << ' '
            << paint(Tone::kDim, for_terminal(route_of(report.origin))) << '\n';
  for (const Entry& entry : report.entries) {
    if (entry.phase <= Phase::kStartup) print(entry.name == entry.runs ? entry.name : entry.name + ": " + entry.runs);
  }
  std::vector<std::string> deeds;
  for (const Behaviour& behaviour : report.behaviours) {
    if (behaviour.phase <= Phase::kStartup && behaviour.kind != "env.read") deeds.push_back(phrase_of(behaviour));
  }
  for (size_t i = 0; i < std::min(deeds.size(), kMostDeeds); ++i) print("- " + deeds[i]);
  if (deeds.size() > kMostDeeds)
    print(fmt::format("- and {} more, which `pkgward explain` shows", deeds.size() - kMostDeeds));
  if (report.verdict >= Verdict::kReview) print("fails: " + headline_of(report));
}

// Returns the gravest verdict.
Verdict list_scripts(Gate& gate, const Lockfile& lock, bool write, ProgressBar& bar) {
  const Palette paint(wants_colour(STDOUT_FILENO));
  Verdict worst = Verdict::kAllow;
  size_t running = 0;
  std::vector<std::string> passing;
  std::vector<std::string> withheld;
  gate.check_project(lock, [&](const LockedPackage& package, const GatedArtifact& artifact) {
    const PackageReport& report = artifact.report;
    // A package that could not be fetched has no digest, and is listed too, since it may have scripts.
    if (!runs_at_install(report) && !report.sha256.empty()) return;
    const auto hidden = bar.clear();
    print_scripts(report, paint);
    worst = std::max(worst, report.verdict);
    running += runs_at_install(report) ? 1 : 0;
    const bool passes = report.verdict < Verdict::kReview && can_be_allowed(lock, package);
    (passes ? passing : withheld).push_back(allow_list_entry(lock, package));
  });
  bar.clear();
  std::cout << for_terminal(
                   fmt::format("{}: {} with code that runs at install.", lock.path, counted(running, "package")))
            << '\n';
  if (!write) return worst;
  // Two archives may share one entry of the list. If either fails, that entry is not written.
  std::erase_if(passing, [&](const std::string& label) { return std::ranges::count(withheld, label) != 0; });
  const AllowListEdit edit = allow_scripts(lock, passing);
  std::cout << for_terminal(
                   fmt::format("Added {} to {} in {}.", counted(edit.added, "package"), edit.list, edit.file.string()))
            << '\n';
  if (!withheld.empty()) {
    std::cout << for_terminal("Left out, as they fail or are not locked to a registry's usual URL: " +
                              in_words(withheld))
              << '\n';
  }
  return worst;
}

int run_scripts(const ScriptsFlags& flags) {
  Analysis analysis(flags.analysis);
  const std::vector<Lockfile> locks = project_lockfiles(flags.locks);
  if (flags.write && std::ranges::none_of(locks, has_allow_list)) {
    throw Error("--write needs the lock file of npm, pnpm, Bun, or Yarn 2 or later: the others have no allow list");
  }
  const Policy policy = flags.gate.policy();
  ProgressBar bar;
  Gate gate(analysis.scanner, policy, flags.gate.options(bar));
  Verdict worst = Verdict::kAllow;
  for (const Lockfile& lock : locks)
    worst = std::max(worst, list_scripts(gate, lock, flags.write && has_allow_list(lock), bar));
  if (worst == Verdict::kError) return kExitError;
  return worst >= policy.fail_on ? kExitRefused : kExitPassed;
}

}  // namespace

void add_scripts_command(Command& root) {
  const auto flags = std::make_shared<ScriptsFlags>();
  Command command = root.subcommand("scripts", "List the dependencies that run code at install, and what each does");
  command.option("locks", "LOCK", flags->locks, "Lock files; by default those in the current folder")
      .flag("--write", flags->write, "Record those that pass in the package manager's allow list");
  flags->gate.add_to(command);
  flags->analysis.add_to(command);
  command.run([flags] { return run_scripts(*flags); });
}

}  // namespace pkgward
