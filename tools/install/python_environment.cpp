#include "tools/install/python_environment.h"

#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/folders.h"
#include "tools/base/tool_output.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

// Smaller files are copied, not hard-linked: an installer that overwrote one in place would change the environment in
// use. Files that two packages both install are small, and only large ones are slow to copy.
constexpr uint64_t kLeastLinkedBytes = 256 * 1024;

std::set<std::string> distributions_in(const fs::path& environment) {
  std::set<std::string> names;
  std::error_code absent;
  for (const auto& version : fs::directory_iterator(environment / "lib", absent)) {
    for (const auto& item : fs::directory_iterator(version.path() / "site-packages", absent)) {
      if (item.path().extension() == ".dist-info") names.insert(distribution_of(item.path().filename()));
    }
  }
  return names;
}

fs::path replaceable_environment(const Installation& installation, fs::path path) {
  const bool replaceable =
      !fs::exists(path) || fs::exists(path / "pyvenv.cfg") || (fs::is_directory(path) && fs::is_empty(path));
  if (!replaceable || is_within(installation.options().project, path))
    throw Error("{} is not a virtual environment of its own, so it will not be replaced", path.string());
  return path;
}

Runtime interpreter_for(const Installation& installation, const fs::path& environment, bool keeps,
                        const Lockfile& lock) {
  if (keeps && fs::exists(environment / "pyvenv.cfg")) return python_of_environment(environment);
  if (const std::string& named = installation.options().gate.python; !named.empty()) return find_python(named);
  const std::string pinned(trim(optional_text_file(environment.parent_path() / ".python-version")));
  // .python-version may name a program, which would run unconfined, so only a version number is accepted.
  if (lock.format == "uv" && !pinned.empty() && pinned.find_first_not_of("0123456789.") == std::string::npos)
    return find_python(std::string(trim(tool_output({"uv", "python", "find", "--system", "--no-config", pinned}))));
  return find_python();
}

}  // namespace

PythonEnvironment::PythonEnvironment(Installation& installation, fs::path place, bool keeps, const Lockfile& lock)
    : path(replaceable_environment(installation, std::move(place))),
      staging(path.parent_path()),
      python(installation, staging, interpreter_for(installation, path, keeps, lock)),
      wheels(installation, staging, python, lock),
      installation_(installation) {
  fs::create_directories(staging.of(path));
  if (keeps && fs::exists(path))
    clone_tree(path, staging.of(path), [](const fs::path& file) { return fs::file_size(file) < kLeastLinkedBytes; });
}

void PythonEnvironment::install(const std::vector<PooledWheel>& pooled, const Profile& profile, Words installer) {
  if (pooled.empty()) return;
  // The installer sees only these wheels, so that it cannot satisfy a dependency with a build requirement's wheel.
  const ScratchFolder chosen(staging.work("chosen"));
  append_words(installer, {"--quiet", "--no-index", "--find-links", kPythonWheels, "--only-binary=:all:", "--"});
  nlohmann::json origins = nlohmann::json::object();
  for (const PooledWheel& wheel : pooled) {
    if (fs::exists(chosen.path() / wheel.filename)) continue;
    fs::create_hard_link(wheels.folder() / wheel.filename, chosen.path() / wheel.filename);
    // By name, since a path would be recorded as the package's origin.
    const auto parts = split(wheel.filename, '-');
    installer.push_back(fmt::format("{}=={}", parts.at(0), parts.at(1)));
    if (!wheel.origin.empty()) origins[distribution_of(wheel.filename)] = nlohmann::json::parse(wheel.origin);
  }
  Profile confinement = profile;
  confinement.mounts.push_back(readable(chosen.path(), kPythonWheels));
  installation_.run_tool(installer[0] == "uv" ? "uv" : "pip", confinement, installer);
  if (!origins.empty()) python.ask("record", {{"environment", path.string()}, {"origins", origins}}, {mount()});
}

Words PythonEnvironment::dropped_packages() const {
  std::set<std::string> dropped = distributions_in(path);
  for (const std::string& name : distributions_in(staging.of(path))) dropped.erase(name);
  return {dropped.begin(), dropped.end()};
}

}  // namespace pkgward
