#include <memory>

#include "tools/cli/commands.h"
#include "tools/cli/project_flags.h"
#include "tools/cli/sandbox_flags.h"
#include "tools/install/grant.h"
#include "tools/install/install.h"

namespace pkgward {
namespace {

struct InstallFlags {
  ProjectFlags project;
  SandboxFlags sandbox;
  std::string environment;
  bool omit_dev = false;
  bool verbose = false;
};

int run_install(const InstallFlags& flags) {
  Analysis analysis(flags.project.analysis);
  const std::filesystem::path project = flags.project.project();
  const Policy policy = flags.project.gate.policy();
  check_grants(policy);
  const Lockfile lock = flags.project.lock();

  ProgressBar bar;
  GateOptions options = flags.project.gate.options(bar);
  options.need_artifacts = true;
  options.progress = [&bar](size_t done, size_t total) {
    bar.update(done, total);
    if (done == total) bar.clear();
  };
  const std::filesystem::path environment =
      flags.environment.empty() ? project / ".venv" : std::filesystem::absolute(flags.environment);
  Gate gate(analysis.scanner, policy, options);
  AuditLog audit(flags.sandbox.audit_log, project);
  Installation installation({.project = project,
                             .environment = std::filesystem::weakly_canonical(environment / "bin").parent_path(),
                             .python = options.python.empty() ? "python3" : options.python,
                             .omit_dev = flags.omit_dev,
                             .verbose = flags.verbose,
                             .limits = flags.sandbox.limits,
                             .grant_flags = flags.project.spelled()},
                            policy, gate, audit);
  try {
    install_locked(installation, lock);
  } catch (const InstallRefused&) {
    say("Nothing was installed, and the project is as it was.");
    return kExitRefused;
  }
  return kExitPassed;
}

}  // namespace

void add_install_command(Command& root) {
  const auto flags = std::make_shared<InstallFlags>();
  Command command = root.subcommand("install", "Gate a lock file, then install it with every script in a sandbox");
  command.option("--venv", "DIR", flags->environment, "The virtual environment to make; by default DIR/.venv")
      .flag("--omit-dev", flags->omit_dev, "Leave out devDependencies")
      .flag("-v,--verbose", flags->verbose, "Show all that scripts and installers print")
      .footer("Stands in for npm ci, pnpm install --frozen-lockfile and pip install -r.");
  flags->sandbox.add_to(command);
  flags->project.add_to(command);
  command.run([flags] { return run_install(*flags); });
}

}  // namespace pkgward
