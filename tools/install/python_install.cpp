#include "tools/install/python_install.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/install/json_file.h"
#include "tools/install/python_tools.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

constexpr const char* kBuildEnvironment = "/sandbox/environment";
constexpr const char* kBuildSource = "/sandbox/source";
constexpr const char* kBuildOutput = "/sandbox/output";
constexpr int kDeepestBuild = 4;
constexpr size_t kMostBuildRequirements = 200;

bool is_wheel(const GatedArtifact& artifact) { return artifact.filename.ends_with(".whl"); }

// The project's name in the name of a wheel or a .dist-info folder.
std::string distribution_of(const std::string& filename) {
  return canonical_name(filename.substr(0, filename.find('-')));
}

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

// Holds the wheels that may be installed: those that passed the gate, and those built from what did.
class Wheelhouse {
 public:
  Wheelhouse(Installation& installation, const Staging& staging, const Lockfile& lock)
      : installation_(installation), staging_(staging), lock_(lock), python_(installation, staging) {}

  PythonTools& python() { return python_; }
  const fs::path& folder() const { return pool_; }

  // The one file of each package that this interpreter would install.
  std::vector<GatedPackage> choose(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
    std::vector<std::vector<const GatedArtifact*>> files(lock.packages.size());
    nlohmann::json question = nlohmann::json::array();
    for (const LockedPackage& package : lock.packages)
      question.push_back({{"marker", package.marker}, {"files", nlohmann::json::array()}});
    for (const GatedArtifact& artifact : artifacts) {
      files[artifact.package].push_back(&artifact);
      question[artifact.package]["files"].push_back(artifact.filename);
    }
    const nlohmann::json answer = python_.ask("choose", question);
    std::vector<GatedPackage> chosen;
    for (size_t index = 0; index < lock.packages.size(); ++index) {
      const LockedPackage& package = lock.packages[index];
      if (answer.at(index).is_number()) {
        chosen.push_back({package, *files[index].at(answer[index])});
      } else if (package.source == SourceKind::kWorkspace) {
        say(fmt::format("{} is the project's own code, and was not installed.", package.location));
      } else if (answer[index] == "none") {
        throw Error("{} has no file for this Python", package.label());
      }
    }
    return chosen;
  }

  // Gives the names of their wheels. Ready ones come first, so that builds can use the locked versions.
  std::vector<std::string> add(const std::vector<GatedPackage>& packages, int depth = 0) {
    std::vector<std::string> names;
    for (const GatedPackage& package : packages) {
      if (is_wheel(package.artifact)) names.push_back(keep(package, package.artifact.path, package.artifact.filename));
    }
    for (const GatedPackage& package : packages) {
      if (!is_wheel(package.artifact)) names.push_back(build(package, depth));
    }
    return names;
  }

 private:
  std::string keep(const GatedPackage& package, const fs::path& wheel, const std::string& name) {
    const bool is_own = package.locked.name.empty() || distribution_of(name) == package.locked.name;
    if (!is_own || contains(name, "/")) installation_.refuse(package, "its wheel is named " + name);
    // A build requirement may have put other bytes here under the same name.
    fs::remove(pool_ / name);
    copy_into_place(wheel, pool_ / name);
    return name;
  }

  std::string build(const GatedPackage& package, int depth) {
    if (depth > kDeepestBuild) installation_.refuse(package, "its build requirements need building too deeply");
    const ScratchFolder work(staging_.work("builds"));
    const Mount source = writable(work.path() / "source", kBuildSource);
    const Mount environment = writable(work.path() / "environment", kBuildEnvironment);
    fs::create_directory(source.source);
    const nlohmann::json system =
        python_.ask("unpack", {{"archive", "/sandbox/sdist"}, {"into", kBuildSource}},
                    {source, readable(fs::absolute(package.artifact.path), "/sandbox/sdist")});
    python_.create_environment(environment);
    provide(package, environment, system.at("requires"), depth);

    const auto call_hook = [&](const std::string& hook, std::string_view step) {
      fs::path output = work.path() / hook;
      fs::create_directory(output);
      Profile profile =
          python_.profile({source, readable(environment.source, kBuildEnvironment), writable(output, kBuildOutput)});
      profile.folder = kBuildSource;
      profile.dependency_folders = {environment.target / "bin"};
      std::vector<std::string> command = {
          environment.target / "bin/python",   "-I", fmt::format("{}/backend.py", kPythonHelpers), hook, kBuildOutput,
          text_member(system, "build-backend")};
      for (const std::string& folder : strings_of(package, system.at("backend-path"))) command.push_back(folder);
      if (!installation_.run_build(package, step, profile, command)) throw InstallRefused();
      return only_file(package, output);
    };
    provide(package, environment,
            read_json_object(call_hook("requires", "asking what it requires")).value("requires", nlohmann::json()),
            depth);
    const fs::path wheel = call_hook("build", "making a wheel");
    if (wheel.extension() != ".whl") installation_.refuse(package, "its build made no wheel");
    installation_.admit_built(package, {.path = wheel});
    return keep(package, wheel, wheel.filename());
  }

  // This side reads it next, so it may not be a link or a pipe.
  fs::path only_file(const GatedPackage& package, const fs::path& folder) {
    const std::vector<fs::directory_entry> items(fs::directory_iterator(folder), {});
    if (items.size() != 1 || !fs::is_regular_file(items[0].symlink_status())) {
      installation_.refuse(package, "its build backend did not leave exactly one file");
    }
    return items[0].path();
  }

  std::vector<std::string> strings_of(const GatedPackage& package, const nlohmann::json& list) {
    const auto is_text = [](const nlohmann::json& item) { return item.is_string(); };
    if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_text)) {
      installation_.refuse(package, "its build requirements or backend-path are not a list of strings");
    }
    return list.get<std::vector<std::string>>();
  }

  // Fetches and gates what the pool lacks for these requirements, then installs them in a build's environment.
  void provide(const GatedPackage& package, const Mount& environment, const nlohmann::json& list, int depth) {
    std::vector<std::string> requirements = strings_of(package, list);
    if (requirements.empty()) return;
    for (std::set<std::string> asked;;) {
      const nlohmann::json missing = python_.ask("missing", {{"pool", kPythonWheels}, {"requirements", requirements}},
                                                 {readable(pool_, kPythonWheels)});
      if (missing.empty()) break;
      Lockfile wanted = lock_;
      wanted.packages.clear();
      // The user wrote no line for these, so the gate must not ask for a pin or a hash.
      wanted.format.clear();
      for (const std::string requirement : missing) {
        if (!asked.insert(requirement).second || asked.size() > kMostBuildRequirements) {
          installation_.refuse(package, fmt::format("its build requirement {} cannot be met", requirement));
        }
        say(fmt::format("Gating {}, which {} needs to build.", requirement, package.id()));
        wanted.packages.push_back(parse_requirement(requirement));
        wanted.packages.back().file = package.locked.file;
        wanted.packages.back().line = package.locked.line;
      }
      add_build_requirements(wanted, depth);
    }
    requirements.insert(requirements.begin(), {"--no-compile", "--"});
    python_.pip_install(environment, pool_, requirements);
  }

  void add_build_requirements(const Lockfile& wanted, int depth) {
    const std::vector<GatedArtifact> artifacts = installation_.gate().check(wanted);
    const std::vector<GatedPackage> chosen = choose(wanted, artifacts);
    std::vector<GatedArtifact> used;
    used.reserve(chosen.size());
    for (const GatedPackage& package : chosen) used.push_back(package.artifact);
    installation_.admit(used);
    add(chosen, depth + 1);
  }

  Installation& installation_;
  const Staging& staging_;
  const Lockfile& lock_;
  PythonTools python_;
  const fs::path pool_ = staging_.work("wheels");
};

}  // namespace

void install_python(Installation& installation, const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
  const fs::path& destination = installation.options().environment;
  const bool replaceable = !fs::exists(destination) || fs::exists(destination / "pyvenv.cfg") ||
                           (fs::is_directory(destination) && fs::is_empty(destination));
  if (!replaceable || is_within(installation.options().project, destination)) {
    throw Error("{} is not a virtual environment of its own, so it will not be replaced", destination.string());
  }
  const Staging staging(destination.parent_path());
  Wheelhouse wheels(installation, staging, lock);
  const std::vector<std::string> names = wheels.add(wheels.choose(lock, artifacts));

  // Only what is locked: pip must not meet a dependency with a build requirement's wheel.
  const fs::path locked = staging.work("locked");
  std::vector<std::string> arguments;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    fs::rename(wheels.folder() / name, locked / name);
    arguments.push_back(fs::path(kPythonWheels) / name);
  }
  const Mount environment = writable(staging.of(destination), destination);
  wheels.python().create_environment(environment);
  if (std::ranges::count(names, "pip", distribution_of) == 0) arguments.push_back(wheels.python().pip_wheel());
  say("Unpacking with pip, offline and from wheels only.");
  wheels.python().pip_install(environment, locked, arguments);

  std::set<std::string> dropped = distributions_in(destination);
  for (const std::string& name : distributions_in(environment.source)) dropped.erase(name);
  staging.commit({destination});
  say(fmt::format("Installed {} in {}.", counted(names.size(), "package"), destination.string()));
  if (!dropped.empty())
    say(fmt::format("No longer there, since {} does not list them: {}.", lock.path, join(dropped, ", ")));
}

}  // namespace pkgward
