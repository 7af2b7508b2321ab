#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <memory>

#include "analyzer/report/escape.h"
#include "analyzer/support/text.h"
#include "tools/base/folders.h"
#include "tools/cli/commands.h"
#include "tools/cli/sandbox_flags.h"
#include "tools/policy/policy.h"
#include "tools/sandbox/audit_log.h"
#include "tools/sandbox/interrupt.h"
#include "tools/sandbox/posix.h"
#include "tools/sandbox/project_view.h"
#include "tools/sandbox/toolchain.h"

namespace pkgward {
namespace {

struct RunFlags {
  std::vector<std::string> command;
  ViewChoices view;
  std::vector<std::string> hosts;
  std::vector<std::string> local_hosts;
  std::vector<std::string> variables;
  std::string policy;
  SandboxFlags sandbox;
};

Profile run_profile(const RunFlags& flags, const std::filesystem::path& project) {
  Profile profile{.folder = project, .limits = flags.sandbox.limits};
  // Which packages the command loads is not known, so any of them may be a waived one.
  const Policy policy = load_policy(flags.policy);
  profile.boundary = flags.sandbox.boundary.chosen(policy.demands_gvisor(!policy.waivers.empty()));
  for (const std::string& host : flags.hosts) profile.network.grant(host, false);
  for (const std::string& host : flags.local_hosts) profile.network.grant(host, true);

  const std::filesystem::path environment = project / ".venv/bin";
  if (std::filesystem::exists(environment / "python")) {
    profile.tool_folders.push_back(environment);
    // The link is followed, not run: the environment's files are package code.
    const std::filesystem::path python = std::filesystem::canonical(environment / "python");
    if (!is_within(python, project)) Runtime{python, python.parent_path().parent_path()}.add_to(profile);
  } else if (find_program("python3")) {
    find_python().add_to(profile);
  }
  if (find_program("node")) find_node().add_to(profile);
  for (const char* client : {"npm", "pnpm", "yarn", "bun"}) {
    if (find_program(client)) add_tool(profile, client);
  }
  profile.dependency_folders = {project / "node_modules/.bin"};
  for (Mount& mount : project_view(project, flags.view)) profile.mounts.push_back(std::move(mount));

  // Tests talk to servers that they start on the sandbox's own loopback.
  profile.environment = {{"no_proxy", "localhost,127.0.0.1"}, {"npm_config_update_notifier", "false"}};
  for (const std::string& variable : flags.variables) {
    if (const size_t equals = variable.find('='); equals != std::string::npos) {
      profile.environment[variable.substr(0, equals)] = variable.substr(equals + 1);
    } else if (const char* value = std::getenv(variable.c_str())) {
      profile.environment[variable] = value;
    }
  }
  return profile;
}

// Bytes pass unchanged into a file or pipe. A terminal gets no control character but tab and newline.
void pass_output(int stream, std::string_view bytes) {
  const std::string text = isatty(stream) != 0 ? lines_for_terminal(bytes) : std::string(bytes);
  std::FILE* file = stream == STDOUT_FILENO ? stdout : stderr;
  std::fwrite(text.data(), 1, text.size(), file);
  std::fflush(file);
}

int run_in_project(const RunFlags& flags) {
  const std::filesystem::path project = std::filesystem::current_path();
  const Profile profile = run_profile(flags, project);
  AuditLog audit(flags.sandbox.audit_log, project);
  defer_interrupts();
  const Outcome outcome = audit.run({}, profile, flags.command, pass_output);
  for (const Contact& contact : outcome.contacts) {
    if (!contact.refused()) continue;
    fmt::print(stderr, "pkgward: refused {0}: {1}. To allow it, add --{2}host {0}\n", contact.endpoint.text(),
               contact.reason(), contact.local() ? "local-" : "");
  }
  if (!outcome.stopped_by.empty()) {
    fmt::print(stderr, "pkgward: the command {}\n", outcome.ending());
    return outcome.status != 0 ? outcome.status : kExitError;
  }
  if (outcome.status != 0 && (contains(outcome.output, "EROFS") || contains(outcome.output, "Read-only file system"))) {
    fmt::print(stderr, "pkgward: the project is read-only. To let the command write to a folder, add --write FOLDER\n");
  }
  return outcome.status;
}

}  // namespace

void add_run_command(Command& root) {
  const auto flags = std::make_shared<RunFlags>();
  Command command = root.subcommand("run", "Run a command in the sandbox, seeing the project but not its secrets");
  command.option("command", "COMMAND", flags->command, "The command and its arguments, after --")
      .required()
      .option("--write", "PATH", flags->view.write, "Let it write to this part of the project")
      .option("--hide", "PATH", flags->view.hide, "Hide this too")
      .option("--show", "PATH", flags->view.show, "Show this although it looks like a secret")
      .option("--env", "NAME[=VALUE]", flags->variables, "Pass this variable in")
      .option("--host", "HOST[:PORT]", flags->hosts, "Let it reach this host")
      .option("--local-host", "HOST[:PORT]", flags->local_hosts, "The same, for a host with a local address")
      .option("--policy", "FILE", flags->policy, "The policy, for its key gvisor; by default pkgward.toml")
      .footer("Example: pkgward run --write dist -- npm run build");
  flags->sandbox.add_to(command);
  command.run([flags] { return run_in_project(*flags); });
}

}  // namespace pkgward
