#include <memory>

#include "tools/cli/commands.h"
#include "tools/cli/installing.h"
#include "tools/cli/project_flags.h"
#include "tools/install/grant.h"
#include "tools/install/install.h"

namespace pkgward {
namespace {

struct InstallFlags {
  ProjectFlags project;
  InstallingFlags installing;
  std::string environment;
  bool omit_dev = false;
  bool ignore_scripts = false;
};

int run_install(const InstallFlags& flags) {
  const std::filesystem::path project = flags.project.project();
  const Policy policy = flags.project.gate.policy();
  check_grants(policy);
  const Lockfile lock = flags.project.lock();

  std::filesystem::path environment = flags.environment;
  if (!environment.empty()) environment = weakly_canonical(absolute(environment) / "bin").parent_path();
  const InstallOptions options{.project = project,
                               .environment = environment,
                               .omit_dev = flags.omit_dev,
                               .ignore_scripts = flags.ignore_scripts,
                               .grant_flags = flags.project.spelled()};
  return flags.installing.run(flags.project.analysis, flags.project.gate, policy, options,
                              [&](Installation& installation) {
                                install_locked(installation, lock);
                                return kExitPassed;
                              });
}

}  // namespace

void add_install_command(Command& root) {
  const auto flags = std::make_shared<InstallFlags>();
  Command command = root.subcommand("install", "Gate a lock file, then install it with every script in a sandbox");
  command.option("--venv", "DIR", flags->environment, "The virtual environment to make; by default DIR/.venv")
      .flag("--omit-dev", flags->omit_dev, "Leave out devDependencies")
      .flag("--ignore-scripts", flags->ignore_scripts, "Run no install script of an npm package")
      .footer("Stands in for npm ci and the locked installs of pnpm, Yarn, Bun, pip, uv and Poetry.");
  flags->installing.add_to(command);
  flags->project.add_to(command);
  command.run([flags] { return run_install(*flags); });
}

}  // namespace pkgward
