#include "tools/sandbox/toolchain.h"

#include <fstream>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/folders.h"
#include "tools/sandbox/audit_log.h"
#include "tools/sandbox/posix.h"
#include "tools/sandbox/process.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

fs::path required_program(const std::string& name) {
  if (contains(name, "/")) return fs::absolute(name);
  const auto program = find_program(name);
  if (!program) throw Error("{} is not on PATH", name);
  return *program;
}

// Version managers put shims on PATH, so only the interpreter itself knows where it is.
Runtime runtime_at(const std::vector<std::string>& question) {
  const fs::path program = fs::canonical(trim(output_of(question)));
  return {program, program.parent_path().parent_path()};
}

void show_tool_path(Profile& profile, const fs::path& path) {
  if (!is_within(path, "/usr") && fs::exists(path)) profile.mounts.push_back(readable(path, path));
}

// Never the whole prefix: its etc holds npm's tokens, and it may be the home folder.
void show_runtime(Profile& profile, const Runtime& runtime) {
  show_tool_path(profile, runtime.program.parent_path());
  for (const char* part : {"lib", "lib64", "include"}) show_tool_path(profile, runtime.prefix / part);
}

// A stray package.json in the home folder must not make all of that readable.
bool is_installed_package(const fs::path& folder, const std::string& name) {
  return fs::exists(folder / "package.json") &&
         (folder.filename().string().starts_with(name) || contains(folder.string(), "/node_modules/"));
}

// Corepack may run the package managers that it has cached, but not download others.
void add_corepack(Profile& profile) {
  const char* chosen = std::getenv("COREPACK_HOME");
  const fs::path home = chosen != nullptr ? fs::absolute(chosen)
                                          : user_folder("XDG_CACHE_HOME", ".cache").parent_path() / "node/corepack";
  show_tool_path(profile, home);
  profile.environment.insert(
      {{"COREPACK_HOME", home}, {"COREPACK_ENABLE_NETWORK", "0"}, {"COREPACK_ENABLE_AUTO_PIN", "0"}});
}

}  // namespace

void Runtime::add_to(Profile& profile) const {
  show_runtime(profile, *this);
  if (program.parent_path() != "/usr/bin") profile.tool_folders.push_back(program.parent_path());
}

Runtime find_node() {
  const fs::path program = fs::canonical(required_program("node"));
  const fs::path prefix = program.parent_path().parent_path();
  // A `node` with its headers beside it is the real program and not a shim, so it need not be asked for its path.
  if (program.filename() == "node" && fs::exists(prefix / "include/node")) return {program, prefix};
  return runtime_at({required_program("node"), "-p", "process.execPath"});
}

Runtime find_python(const std::string& program) {
  // -S keeps the .pth files of installed packages from running.
  return runtime_at({required_program(program), "-I", "-S", "-c", "import sys; print(sys._base_executable)"});
}

Runtime python_of_environment(const fs::path& environment) {
  std::error_code missing;
  const fs::path program = fs::canonical(environment / "bin/python", missing);
  if (missing) throw Error("{} has no working bin/python", environment.string());
  if (!is_within(program, environment)) return {program, program.parent_path().parent_path()};
  // The environment holds a copy of the interpreter and no link, so pyvenv.cfg says where the original is.
  std::ifstream settings(environment / "pyvenv.cfg");
  for (std::string line; std::getline(settings, line);) {
    if (!line.starts_with("home = ")) continue;
    const fs::path original = fs::canonical(fs::path(line.substr(line.find('=') + 2)) / "python3");
    return {original, original.parent_path().parent_path()};
  }
  throw Error("{}/pyvenv.cfg names no home", environment.string());
}

fs::path add_tool(Profile& profile, const std::string& name) {
  auto found = find_program(name);
  if (!found) found = find_program(name, true);
  if (!found) throw Error("{} is not on PATH", name);
  fs::path program = fs::canonical(*found);
  const fs::path folder = program.parent_path();
  const fs::path package = folder.parent_path();
  if (package.filename() == "corepack") {
    add_corepack(profile);
    show_tool_path(profile, package);
  } else if (fs::exists(package / "pyvenv.cfg")) {
    show_runtime(profile, python_of_environment(package));
    show_tool_path(profile, package);
  } else if (is_installed_package(folder, name) || is_installed_package(package, name)) {
    show_tool_path(profile, is_installed_package(folder, name) ? folder : package);
  } else {
    show_tool_path(profile, program);
  }
  profile.commands[name] = program;
  return program;
}

}  // namespace pkgward
