#include "tools/install/command_line.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Each list holds words separated by spaces. A dot joins the two words of one verb, as in "pip.install".
struct ClientVerbs {
  std::string_view client;
  std::string_view installs;
  std::string_view executes;
  std::string_view fetches;  // fetches packages in a way that is not guarded
  // Verbs that fetch nothing. Empty if the client treats every unknown verb as a script's name.
  std::string_view harmless;
  std::string_view refused_flags;
};

constexpr auto kClientVerbs = std::to_array<ClientVerbs>({
    {"npm",
     "install i in ins inst insta instal isnt isnta isntal isntall add ci clean-install update up upgrade uninstall "
     "remove rm r un unlink dedupe ddp prune",
     "exec x", "",
     "run run-script test t start stop restart ls list ll la explain why outdated view info show v search config c get "
     "set pkg version publish unpublish deprecate dist-tag owner access login logout adduser whoami token profile org "
     "team ping doctor help docs repo bugs fund root prefix query sbom completion",
     "-g --global --location --prefix -C --no-ignore-scripts --script-shell --cache"},
    {"pnpm", "install i add update up upgrade remove rm uninstall un dedupe prune", "dlx",
     "create fetch import link ln unlink rebuild rb approve-builds deploy patch patch-commit patch-remove install-test "
     "it ci clean-install self-update env runtime setup with recursive multi m audit store",
     "",
     "-g --global --dir -C --no-ignore-scripts --store-dir --virtual-store-dir --modules-dir --lockfile-dir --config "
     "--allow-build"},
    {"yarn", "install add remove upgrade up dedupe", "",
     "dlx create global import link unlink rebuild unplug patch patch-commit upgrade-interactive set plugin init "
     "workspaces policies",
     "", "--cwd --modules-folder --cache-folder --no-ignore-scripts --pnp --enable-pnp --mode"},
    {"bun", "install i add a update remove rm ci", "x", "create c link unlink pm patch init upgrade", "",
     "-g --global --cwd --trust --no-ignore-scripts --cache-dir --backend --config -c"},
    {"pip", "install", "", "", "uninstall freeze list show check config inspect cache hash index debug help completion",
     "--user --target -t --prefix --root --python --src"},
    {"uv", "add remove sync lock pip.install pip.sync", "tool.run", "",
     "init venv python version cache self help auth publish pip.list pip.freeze pip.show pip.tree pip.check "
     "pip.uninstall tool.list tool.dir tool.uninstall",
     "--system --target --prefix --python -p --script --directory --project --active --config-file "
     "--no-build-isolation"},
    {"poetry", "add remove update install sync lock", "", "",
     "run show check config env new version about help list cache source search publish shell python",
     "--directory -C --project -P"},
});

bool is_listed_word(std::string_view list, std::string_view word) {
  return !word.empty() && std::ranges::count(split(list, ' '), word) != 0;
}

std::string_view flag_name(std::string_view word) { return word.substr(0, word.find('=')); }

// Finds the verb and says what kind it is. Gives the index of the word after it.
size_t find_verb(const ClientVerbs& verbs, ClientCommand& command) {
  using Kind = ClientCommand::Kind;
  const Words& words = command.arguments;
  // Any word may be the value of an option before it, so a harmless verb counts only once no other is found.
  bool after_options = false;
  bool harmless = false;
  for (size_t index = 0; index < words.size(); ++index) {
    std::string verb = words[index];
    if (verb.starts_with('-') || (verbs.client == "yarn" && verb == "workspace")) {
      after_options = true;
      continue;
    }
    if (verbs.client == "uv" && (verb == "pip" || verb == "tool") && index + 1 < words.size())
      verb += "." + words[++index];
    const bool installs = is_listed_word(verbs.installs, verb);
    const bool executes = is_listed_word(verbs.executes, verb);
    const bool fetches = is_listed_word(verbs.fetches, verb);
    if (command.verb.empty() || installs || executes || fetches) command.verb = replace_all(verb, ".", " ");
    if (installs || executes) command.kind = installs ? Kind::kInstalls : Kind::kExecutes;
    if (installs || executes || fetches) return index + 1;
    harmless = harmless || verbs.harmless.empty() || is_listed_word(verbs.harmless, verb);
    if (!after_options) break;
  }
  if (command.verb.empty() && verbs.client == "yarn" && !has_flag(words, {"--version", "-v", "--help", "-h"})) {
    command.kind = Kind::kInstalls;
    command.verb = "install";
    command.arguments.insert(command.arguments.begin(), "install");
  } else if (harmless || command.verb.empty()) {
    command.kind = Kind::kFetchesNothing;
  }
  return command.arguments.size();
}

std::string obstacle_in(const ClientVerbs& verbs, const Words& arguments) {
  static const RE2 repository(R"((?:^|@ ?)(?:(?:git|hg|svn|bzr)(?:\+\w+)?:|(?:github|gitlab|bitbucket|gist):|git@))");
  for (const std::string& word : arguments) {
    const bool turns_scripts_on = word.starts_with("--ignore-scripts=") && word != "--ignore-scripts=true";
    if (word == "--" || turns_scripts_on || is_listed_word(verbs.refused_flags, flag_name(word)))
      return fmt::format("it cannot follow {}", word);
    if (RE2::PartialMatch(word, repository))
      return fmt::format("{} is in a repository; lock it first, then run pkgward install", word);
  }
  return "";
}

}  // namespace

const Words& guarded_programs() {
  static const Words programs = {"npm",  "npx", "pnpm", "pnpx", "yarn", "bun",
                                 "bunx", "pip", "pip3", "uv",   "uvx",  "poetry"};
  return programs;
}

std::string ClientCommand::name() const {
  const std::string typed = std::filesystem::path(program).filename();
  if (kind == Kind::kExecutes && typed != client) return typed;
  return (client.empty() ? typed : client) + (verb.empty() ? "" : " " + verb);
}

Words ClientCommand::operands() const {
  Words rest = arguments;
  for (const std::string_view word : split(verb, ' ')) {
    if (const auto found = std::ranges::find(rest, word); found != rest.end()) rest.erase(found);
  }
  return rest;
}

ClientCommand read_client_command(const Words& words) {
  static const RE2 pip(R"(pip[\d.]*)");
  static const RE2 python(R"(python[\d.]*)");
  ClientCommand command{.program = words.at(0), .arguments = {words.begin() + 1, words.end()}};
  std::string client = std::filesystem::path(command.program).filename();
  for (const auto& [runner, owner] : {std::pair{"npx", "npm"}, {"pnpx", "pnpm"}, {"bunx", "bun"}, {"uvx", "uv"}}) {
    if (client != runner) continue;
    command.kind = ClientCommand::Kind::kExecutes;
    command.client = owner;
    return command;
  }
  if (RE2::FullMatch(client, python) && words.size() > 2 && words[1] == "-m" && words[2] == "pip") {
    command.arguments.assign(words.begin() + 3, words.end());
    client = "pip";
  }
  if (RE2::FullMatch(client, pip)) client = "pip";
  const auto* verbs = std::ranges::find(kClientVerbs, client, &ClientVerbs::client);
  if (verbs == kClientVerbs.end()) {
    command.obstacle = "it is none of " + join(guarded_programs(), ", ");
    return command;
  }
  command.client = client;
  const size_t rest = find_verb(*verbs, command);
  if (command.kind == ClientCommand::Kind::kExecutes) {
    if (command.arguments[0].starts_with('-')) command.obstacle = "it cannot follow " + command.arguments[0];
    command.arguments.erase(command.arguments.begin(), command.arguments.begin() + static_cast<ptrdiff_t>(rest));
  } else if (command.kind == ClientCommand::Kind::kInstalls) {
    command.obstacle = obstacle_in(*verbs, command.arguments);
  } else if (command.kind == ClientCommand::Kind::kFetchesNothing) {
    command.obstacle = "it installs nothing. To confine it, use pkgward run";
  } else if (command.verb == "run" &&
             has_flag({words.begin() + 1, words.begin() + std::min<ptrdiff_t>(3, std::ssize(words))}, {"--no-sync"}) &&
             std::ranges::none_of(
                 words, [](const std::string& word) { return word.starts_with("--with") || word.ends_with(".py"); })) {
    command.kind = ClientCommand::Kind::kFetchesNothing;
    command.obstacle = "it installs nothing. To confine it, use pkgward run";
  } else {
    command.obstacle = command.verb == "run"
                           ? "it installs and runs in one step. Guard uv sync, then use uv run --no-sync"
                           : "it may fetch or run packages in a way that the gate does not see";
  }
  if (!command.obstacle.empty() && command.kind != ClientCommand::Kind::kFetchesNothing)
    command.kind = ClientCommand::Kind::kUnguardable;
  return command;
}

bool has_flag(const Words& words, std::initializer_list<std::string_view> flags) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return std::ranges::count(flags, flag_name(word)) != 0; });
}

Words take_flags(Words& words, std::initializer_list<std::string_view> flags, bool with_value) {
  Words taken;
  Words left;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (!has_flag({word}, flags)) {
      left.push_back(word);
      continue;
    }
    taken.emplace_back(flag_name(word));
    if (!with_value) continue;
    if (contains(word, "=")) {
      taken.push_back(word.substr(word.find('=') + 1));
    } else {
      taken.push_back(++index < words.size() ? words[index] : "");
    }
  }
  words = std::move(left);
  return taken;
}

void append_words(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

}  // namespace pkgward
