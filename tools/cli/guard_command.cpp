#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "analyzer/support/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/installing.h"
#include "tools/cli/project_flags.h"
#include "tools/install/grant.h"
#include "tools/install/guard.h"

namespace pkgward {
namespace {

struct GuardFlags {
  Words command;
  AnalysisFlags analysis;
  GateFlags gate;
  InstallingFlags installing;
  bool aliases = false;
  bool pass_harmless = false;
};

[[noreturn]] void become_plain_command(Words words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  throw Error("cannot start {}: {}", words[0], std::strerror(errno));
}

// From a workspace's folder, the policy is that of the project.
Policy policy_of_project(const GateFlags& flags, const std::filesystem::path& project) {
  const std::filesystem::path file = project / kPolicyFileName;
  return flags.names_policy() || std::filesystem::exists(kPolicyFileName) || !exists(file) ? flags.policy()
                                                                                           : flags.policy_in(file);
}

int run_guard(const GuardFlags& flags) {
  if (flags.aliases) {
    for (const std::string& name : guarded_programs())
      fmt::print("alias {0}='pkgward guard --pass-harmless -- {0}'\n", name);
    return kExitPassed;
  }
  if (flags.command.empty()) throw Error("name a command, as in: pkgward guard -- npm install ms");
  const ClientCommand command = read_client_command(flags.command);
  if (command.kind == ClientCommand::Kind::kFetchesNothing && flags.pass_harmless) become_plain_command(flags.command);
  if (!command.obstacle.empty()) {
    say(fmt::format("Refused {}, which cannot be guarded: {}.", command.name(), command.obstacle));
    return kExitRefused;
  }

  const std::filesystem::path folder = std::filesystem::current_path();
  const std::filesystem::path project = project_of_command(command, folder);
  const Policy policy = policy_of_project(flags.gate, project);
  check_grants(policy);
  const bool usual_policy = policy.path.empty() || policy.path == kPolicyFileName;
  const InstallOptions options{.project = project,
                               .grant_flags = usual_policy ? "" : " --policy " + as_shell_word(policy.path)};
  return flags.installing.run(flags.analysis, flags.gate, policy, options, [&](Installation& installation) -> int {
    if (command.kind == ClientCommand::Kind::kExecutes) return guard_execution(installation, command, folder);
    guard_install(installation, command, folder);
    return kExitPassed;
  });
}

}  // namespace

void add_guard_command(Command& root) {
  const auto flags = std::make_shared<GuardFlags>();
  Command command = root.subcommand("guard", "Run a package manager's own command behind the gate");
  command.option("command", "COMMAND", flags->command, "The command and its arguments, after --")
      .flag("--aliases", flags->aliases, "Print shell aliases that guard every package manager")
      .flag("--pass-harmless", flags->pass_harmless, "Run a command that fetches no package, such as npm run, as it is")
      .footer("Example: pkgward guard -- npm install ms");
  flags->installing.add_to(command);
  flags->gate.add_to(command);
  flags->analysis.add_to(command);
  command.run([flags] { return run_guard(*flags); });
}

}  // namespace pkgward
