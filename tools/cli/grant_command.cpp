#include <algorithm>
#include <memory>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/project_flags.h"
#include "tools/install/grant.h"
#include "tools/install/installation.h"
#include "tools/policy/edit.h"
#include "tools/registry/python_files.h"

namespace pkgward {
namespace {

struct GrantFlags {
  ProjectFlags project;
  std::string package;
  Grant chosen;
  std::string reason;
  bool dry_run = false;
};

// What `guard` refused is in no lock file, so a full name such as npm:a@1.0.0 is also looked up in the registry.
Lockfile lock_to_search(const GrantFlags& flags) {
  const PackagePattern pattern(flags.package);
  const bool is_full_name = pattern.ecosystem && !contains(pattern.name + pattern.version, "*");
  if (!is_full_name || !flags.project.lockfile.empty()) return flags.project.lock();
  for (const std::filesystem::path& path : lockfiles_in(flags.project.project())) {
    Lockfile lock = read_lockfile(path);
    const auto may_match = [&](const LockedPackage& package) {
      return matches_locked(pattern, package, {.name = pattern.name, .version = pattern.version});
    };
    if (std::ranges::any_of(lock.packages, may_match)) return lock;
  }
  return {.path = "the registry",
          .folder = flags.project.project(),
          .packages = {parse_package_spec(flags.package).value_or(LockedPackage())}};
}

int run_grant(const GrantFlags& flags) {
  flags.chosen.check();
  Analysis analysis(flags.project.analysis);
  const std::string policy_path = flags.project.gate.policy_path();
  const Policy policy = std::filesystem::exists(policy_path) ? flags.project.gate.policy() : Policy();
  const PackagePattern pattern(flags.package);
  const Lockfile lock = lock_to_search(flags);
  // A bare path or URL has no name until it is scanned.
  const auto may_match = [&](const LockedPackage& package) {
    return package.name.empty() || package.version.empty() || matches_locked(pattern, package, {});
  };

  ProgressBar bar;
  Gate gate(analysis.scanner, policy, flags.project.gate.options(bar));
  const std::vector<GatedArtifact> artifacts = gate.check_some(lock, may_match);
  bar.clear();
  bool found = false;
  for (const GatedArtifact& artifact : artifacts) {
    const GatedPackage package{lock.packages[artifact.package], artifact};
    const PackageReport& report = artifact.report;
    if (!matches_locked(pattern, package.locked, report) || is_wheel_name(artifact.filename)) continue;
    found = true;
    if (report.verdict == Verdict::kError) throw Error("{} could not be scanned: {}", package.id(), report.error);
    if (report.verdict == Verdict::kBlock) {
      say(package.id() + " is blocked, so it gets no grant.");
      return kExitRefused;
    }
    const Grant grant =
        flags.chosen.empty() ? draft_grant(report.needs, grant_for(policy, package.locked, report)) : flags.chosen;
    if (grant.empty()) {
      say(package.id() + " is not seen to need more than it has. Name a --host, --env or --cache yourself.");
      continue;
    }
    if (!flags.dry_run) {
      append_policy_table(policy_path, "grant",
                          {{"package", package.id()},
                           {"sha256", report.sha256},
                           {"network", grant.network},
                           {"local_network", grant.local_network},
                           {"env", grant.env},
                           {"caches", grant.caches},
                           {"reason", flags.reason}});
    }
    say(fmt::format("{} {} in {}:{}", flags.dry_run ? "Would grant" : "Granted", package.id(), policy_path,
                    grant.flags()));
  }
  if (!found) throw Error("{} has no package {} that could be built", lock.path, flags.package);
  return kExitPassed;
}

}  // namespace

void add_grant_command(Command& root) {
  const auto flags = std::make_shared<GrantFlags>();
  Command command = root.subcommand("grant", "Let one package's build reach a host, a variable or a cache folder");
  command.option("package", "PACKAGE", flags->package, "NAME, NAME@VERSION or NAME==VERSION, as in the lock file")
      .required()
      .option("--host", "HOST[:PORT]", flags->chosen.network, "A host that it may reach")
      .option("--local-host", "HOST[:PORT]", flags->chosen.local_network, "The same, for a host with a local address")
      .option("--env", "NAME", flags->chosen.env, "A variable that it may read")
      .option("--cache", "FOLDER", flags->chosen.caches, "A folder under ~/.cache that it may read and write")
      .option("--reason", "TEXT", flags->reason, "Kept beside the grant")
      .flag("-n,--dry-run", flags->dry_run, "Show the grant, and write nothing")
      .footer("With no --host, --local-host, --env or --cache, it accepts the draft made from the report's needs.");
  flags->project.add_to(command);
  command.run([flags] { return run_grant(*flags); });
}

}  // namespace pkgward
