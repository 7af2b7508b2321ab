#include "tools/install/guard.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/install/json_file.h"
#include "tools/install/node_client.h"
#include "tools/install/node_project.h"
#include "tools/install/python_client.h"
#include "tools/sandbox/interrupt.h"
#include "tools/sandbox/process.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

bool is_python_client(const std::string& client) { return client == "pip" || client == "uv" || client == "poetry"; }

struct Execution {
  Words packages;  // that options name
  bool names_its_package = true;
  Words command;
};

Execution read_execution(const ClientCommand& typed) {
  Execution execution;
  const Words& words = typed.arguments;
  size_t index = 0;
  for (; index < words.size() && words[index].starts_with('-'); ++index) {
    const std::string& word = words[index];
    const bool is_main = typed.client == "uv" ? has_flag({word}, {"--from"}) : has_flag({word}, {"-p", "--package"});
    if (is_main || (typed.client == "uv" && has_flag({word}, {"--with"}))) {
      execution.packages.push_back(contains(word, "=")      ? word.substr(word.find('=') + 1)
                                   : ++index < words.size() ? words[index]
                                                            : "");
      execution.names_its_package = execution.names_its_package && !is_main;
    } else if (!has_flag({word}, {"--", "-y", "--yes", "-q", "--quiet", "--silent"})) {
      throw Error("{} cannot be guarded: it cannot follow {}", typed.name(), word);
    }
  }
  if (index >= words.size()) throw Error("{} names no command", typed.name());
  execution.command.assign(words.begin() + static_cast<ptrdiff_t>(index), words.end());
  if (typed.verb == "exec" && execution.command.size() > 1 && execution.command[1] == "--")
    execution.command.erase(execution.command.begin() + 1);
  return execution;
}

int run_unconfined(Words command, const fs::path& commands) {
  if (!contains(command[0], "/")) command[0] = commands / command[0];
  if (!fs::exists(command[0])) throw Error("the package has no command {}", fs::path(command[0]).filename().string());
  Words variables = {fmt::format("PATH={}:{}", commands.string(), environment_value("PATH"))};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("PATH=")) variables.emplace_back(*variable);
  }
  return ChildProcess(command, variables, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}).wait();
}

// As npx chooses: the only command, or the one named like the package.
std::string main_command(const fs::path& project) {
  const nlohmann::json wanted =
      read_json_object(project / "package.json").value("dependencies", nlohmann::json::object());
  if (wanted.size() != 1) throw Error("cannot tell which package was installed");
  const nlohmann::json manifest = read_json_object(project / "node_modules" / wanted.begin().key() / "package.json");
  const nlohmann::json commands = manifest.value("bin", nlohmann::json());
  std::string name = text_member(manifest, "name");
  if (commands.is_object() && !commands.empty() &&
      std::all_of(commands.begin(), commands.end(), [&](const auto& file) { return file == commands.front(); }))
    name = commands.begin().key();
  return fs::path(name).filename();
}

}  // namespace

fs::path project_of_command(const ClientCommand& command, const fs::path& folder) {
  return is_python_client(command.client) ? python_project_root(folder) : node_project_root(folder);
}

void guard_install(Installation& installation, const ClientCommand& command, const fs::path& folder) {
  defer_interrupts();
  if (is_python_client(command.client)) {
    guard_python(installation, command, installation.options().project, folder);
  } else {
    guard_node(installation, command, installation.options().project, folder);
  }
  installation.show_client_output();
}

int guard_execution(Installation& installation, const ClientCommand& command, const fs::path& folder) {
  auto [packages, names_its_package, words] = read_execution(command);
  defer_interrupts();
  const bool prefers_installed = packages.empty() && (command.client == "npm" || command.client == "bun");
  for (fs::path above = folder; prefers_installed && above.has_relative_path(); above = above.parent_path()) {
    if (!contains(words[0], "/") && fs::is_regular_file(above / "node_modules/.bin" / words[0]))
      return run_unconfined(words, above / "node_modules/.bin");
  }

  const fs::path parent = user_folder("XDG_CACHE_HOME", ".cache") / "commands";
  fs::create_directories(parent);
  const ScratchFolder scratch(fs::canonical(parent));
  const fs::path& place = scratch.path();
  if (names_its_package) packages.push_back(words[0]);
  Words install = command.client == "uv" ? Words{"uv", "pip", "install"} : Words{command.client, "add"};
  for (std::string& package : packages) {
    if (package.starts_with('.')) package = (folder / package).lexically_normal();
    if (command.client == "uv" && !contains(package, "/"))
      package = replace_all(replace_all(package, "@latest", ""), "@", "==");
    install.push_back(package);
  }
  const ClientCommand adding = read_client_command(install);
  if (!adding.obstacle.empty()) throw Error("{} cannot be guarded: {}", command.name(), adding.obstacle);

  if (command.client == "uv") {
    guard_python(installation, adding, place, place, place / ".venv");
    if (names_its_package) words[0].resize(std::min(words[0].find_first_of("@=<>~!["), words[0].size()));
    return run_unconfined(words, place / ".venv/bin");
  }
  write_whole_file(place / "package.json", "{}");
  // The project's registries count, as they do for the plain command.
  for (const char* name : {".npmrc", "bunfig.toml"}) {
    const fs::path settings = installation.options().project / name;
    if (fs::exists(settings)) copy_into_place(settings, place / name);
  }
  guard_node(installation, adding, place, place);
  if (names_its_package) words[0] = main_command(place);
  return run_unconfined(words, place / "node_modules/.bin");
}

}  // namespace pkgward
