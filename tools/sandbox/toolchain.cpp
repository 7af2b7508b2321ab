#include "tools/sandbox/toolchain.h"

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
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

}  // namespace

void Runtime::add_to(Profile& profile) const {
  // Never the whole prefix: its etc holds npm's tokens, and it may be the home folder.
  show_tool_path(profile, program.parent_path());
  for (const char* part : {"lib", "lib64", "include"}) show_tool_path(profile, prefix / part);
  if (program.parent_path() != "/usr/bin") profile.tool_folders.push_back(program.parent_path());
}

Runtime find_node() { return runtime_at({required_program("node"), "-p", "process.execPath"}); }

Runtime find_python(const std::string& program) {
  // -S keeps the .pth files of installed packages from running.
  return runtime_at({required_program(program), "-I", "-S", "-c", "import sys; print(sys._base_executable)"});
}

fs::path add_node_tool(Profile& profile, const std::string& name) {
  fs::path program = fs::canonical(required_program(name));
  const fs::path package = program.parent_path().parent_path();
  show_tool_path(profile, package.filename() == name && fs::exists(package / "package.json") ? package : program);
  profile.commands[name] = program;
  return program;
}

}  // namespace pkgward
