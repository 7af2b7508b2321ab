#include "tools/install/wheelhouse.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/escape.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/base/folders.h"
#include "tools/base/url.h"
#include "tools/gate/git_source.h"
#include "tools/install/json_file.h"
#include "tools/registry/python_files.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

constexpr const char* kBuildEnvironment = "/sandbox/environment";
constexpr const char* kBuildSource = "/sandbox/source";
constexpr const char* kBuildOutput = "/sandbox/output";
constexpr int kDeepestBuild = 4;
constexpr size_t kMostBuildRequirements = 200;

bool is_wheel(const GatedArtifact& artifact) { return is_wheel_name(artifact.filename); }

std::string file_url(const fs::path& path) { return "file://" + uri_path(fs::weakly_canonical(path).string()); }

std::string origin_record(const GatedPackage& package, const fs::path& base) {
  const LockedPackage& locked = package.locked;
  if (locked.source == SourceKind::kRegistry) return "";
  if (locked.source == SourceKind::kGit) {
    const GitSource source(locked.location, locked.ecosystem);
    nlohmann::json origin = {{"url", redacted(source.urls.back())},
                             {"vcs_info", {{"vcs", "git"}, {"commit_id", source.revision}}}};
    if (!locked.subfolder.empty()) origin["subdirectory"] = locked.subfolder;
    return origin.dump();
  }
  nlohmann::json origin = {
      {"url", locked.source == SourceKind::kUrl ? redacted(locked.location) : file_url(base / locked.location)}};
  if (locked.source == SourceKind::kFolder) {
    origin["dir_info"] = nlohmann::json::object();
  } else {
    const std::string& digest = package.artifact.report.sha256;
    origin["archive_info"] = {{"hash", "sha256=" + digest}, {"hashes", {{"sha256", digest}}}};
  }
  return origin.dump();
}

}  // namespace

std::string distribution_of(const std::string& filename) {
  return canonical_name(filename.substr(0, filename.find('-')));
}

Wheelhouse::Wheelhouse(Installation& installation, const Staging& staging, PythonTools& python, Lockfile lock)
    : installation_(installation), staging_(staging), python_(python), indexes_(std::move(lock)) {
  indexes_.packages.clear();
  // The user wrote no line for a build requirement, so the gate must not ask for a pin or a hash.
  indexes_.format.clear();
}

// For each package, the index of its artifact, or why it has none.
nlohmann::json Wheelhouse::choices(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
  nlohmann::json packages = nlohmann::json::array();
  for (const LockedPackage& package : lock.packages)
    packages.push_back({{"name", package.name}, {"marker", package.marker}, {"files", nlohmann::json::array()}});
  for (size_t index = 0; index < artifacts.size(); ++index) {
    packages.at(artifacts[index].package)["files"].push_back(nlohmann::json::array({index, artifacts[index].filename}));
  }
  return python_.ask("choose", {{"packages", packages}, {"options", lock.pip_options}});
}

std::vector<GatedPackage> Wheelhouse::choose(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
  const nlohmann::json answer = choices(lock, artifacts);
  std::vector<GatedPackage> chosen;
  for (size_t index = 0; index < lock.packages.size(); ++index) {
    const LockedPackage& package = lock.packages[index];
    if (answer.at(index).is_number()) {
      chosen.push_back({package, artifacts.at(answer[index])});
    } else if (answer[index] == "none" && package.source != SourceKind::kWorkspace) {
      throw Error("{} has no file for this Python", package.label());
    }
  }
  return chosen;
}

void Wheelhouse::add_for_builds(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
  for (const nlohmann::json& choice : choices(lock, artifacts)) {
    if (!choice.is_number()) continue;
    const GatedArtifact& artifact = artifacts.at(choice);
    if (is_wheel(artifact) && !installation_.fails(artifact.report)) add({{lock.packages[artifact.package], artifact}});
  }
}

std::vector<PooledWheel> Wheelhouse::add(const std::vector<GatedPackage>& packages, int depth) {
  std::vector<PooledWheel> wheels;
  for (const bool ready : {true, false}) {
    for (const GatedPackage& package : packages) {
      if (is_wheel(package.artifact) != ready) continue;
      if (package.artifact.path.empty()) installation_.refuse(package, "it has no archive that was scanned");
      wheels.push_back(
          {ready ? keep(package, package.artifact.path, package.artifact.filename) : build_sdist(package, depth),
           origin_record(package, indexes_.folder)});
    }
  }
  return wheels;
}

PooledWheel Wheelhouse::add_folder(const fs::path& folder, bool editable) {
  const ScratchFolder work(staging_.work("builds"));
  // A member of a workspace may read files of the root, such as its README.
  const fs::path& project = installation_.options().project;
  const fs::path top = is_within(folder, project) ? project : folder;
  copy_sources(top, work.path() / "source");
  std::vector<Mount> source = {writable(work.path() / "source", top)};
  // Many backends take the version from git, so .git is mounted. Its config is hidden, since it may hold a token.
  if (fs::is_regular_file(top / ".git/config"))
    source.insert(source.end(), {readable(top / ".git", top / ".git"), hidden(top / ".git/config")});
  const LockedPackage locked{.ecosystem = Ecosystem::kPypi, .source = SourceKind::kWorkspace, .location = folder};
  const GatedArtifact artifact{
      .report = {.ecosystem = Ecosystem::kPypi, .name = folder.filename(), .version = "local"}};
  const GatedPackage package{locked, artifact};
  const fs::path wheel = build(package, work.path(), source, folder, editable ? "editable" : "wheel", 0);
  nlohmann::json origin = {{"url", file_url(folder)}, {"dir_info", nlohmann::json::object()}};
  if (editable) origin["dir_info"]["editable"] = true;
  return {keep(package, wheel, wheel.filename()), origin.dump()};
}

std::string Wheelhouse::keep(const GatedPackage& package, const fs::path& wheel, const std::string& name) {
  const bool is_own = package.locked.name.empty() || distribution_of(name) == package.locked.name;
  if (!is_own || contains(name, "/")) installation_.refuse(package, "its wheel is named " + name);
  // A build requirement may have put other bytes here under the same name.
  fs::remove(pool_ / name);
  copy_into_place(wheel, pool_ / name);
  return name;
}

std::string Wheelhouse::build_sdist(const GatedPackage& package, int depth) {
  if (depth > kDeepestBuild) installation_.refuse(package, "its build requirements need building too deeply");
  const ScratchFolder work(staging_.work("builds"));
  const Mount source = writable(work.path() / "source", kBuildSource);
  fs::create_directory(source.source);
  python_.ask("unpack", {{"archive", "/sandbox/sdist"}, {"into", kBuildSource}},
              {source, readable(fs::absolute(package.artifact.path), "/sandbox/sdist")});
  const fs::path wheel =
      build(package, work.path(), {source}, fs::path(kBuildSource) / package.locked.subfolder, "wheel", depth);
  installation_.admit_built(package, {.path = wheel});
  return keep(package, wheel, wheel.filename());
}

// `kind` is "wheel" or "editable", as in the names of the backend's hooks.
fs::path Wheelhouse::build(const GatedPackage& package, const fs::path& work, const std::vector<Mount>& source,
                           const fs::path& folder, const std::string& kind, int depth) {
  const Mount environment = writable(work / "environment", kBuildEnvironment);
  const nlohmann::json system = python_.ask("system", folder.string(), source);
  python_.create_environment(environment);
  provide(package, environment, system.at("requires"), depth);

  const auto call_hook = [&](const std::string& hook, std::string_view step) {
    const fs::path output = work / hook;
    fs::create_directory(output);
    Profile profile = python_.profile(source);
    profile.mounts.insert(profile.mounts.end(),
                          {readable(environment.source, kBuildEnvironment), writable(output, kBuildOutput)});
    profile.folder = folder;
    profile.dependency_folders = {environment.target / "bin"};
    std::vector<std::string> command = {environment.target / "bin/python",
                                        "-I",
                                        fmt::format("{}/backend.py", kPythonHelpers),
                                        hook,
                                        kind,
                                        kBuildOutput,
                                        text_member(system, "build-backend")};
    for (const std::string& path : strings_of(package, system.at("backend-path"))) command.push_back(path);
    if (!installation_.run_build(package, step, profile, command)) throw InstallRefused();
    return only_file(package, output);
  };
  provide(package, environment,
          read_json_object(call_hook("requires", "asking what it requires")).value("requires", nlohmann::json()),
          depth);
  fs::path wheel = call_hook("build", "making a wheel");
  if (wheel.extension() != ".whl") installation_.refuse(package, "its build made no wheel");
  return wheel;
}

// pkgward reads the file outside the sandbox, so it must not be a link or a pipe.
fs::path Wheelhouse::only_file(const GatedPackage& package, const fs::path& folder) {
  const std::vector<fs::directory_entry> items(fs::directory_iterator(folder), {});
  if (items.size() != 1 || !fs::is_regular_file(items[0].symlink_status())) {
    installation_.refuse(package, "its build backend did not leave exactly one file");
  }
  return items[0].path();
}

std::vector<std::string> Wheelhouse::strings_of(const GatedPackage& package, const nlohmann::json& list) {
  const auto is_text = [](const nlohmann::json& item) { return item.is_string(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_text)) {
    installation_.refuse(package, "its build requirements or backend-path are not a list of strings");
  }
  return list.get<std::vector<std::string>>();
}

void Wheelhouse::provide(const GatedPackage& package, const Mount& environment, const nlohmann::json& list, int depth) {
  std::vector<std::string> requirements = strings_of(package, list);
  if (requirements.empty()) return;
  for (std::set<std::string> asked;;) {
    const nlohmann::json missing = python_.ask("missing", {{"pool", kPythonWheels}, {"requirements", requirements}},
                                               {readable(pool_, kPythonWheels)});
    if (missing.empty()) break;
    Lockfile wanted = indexes_;
    for (const std::string requirement : missing) {
      if (!asked.insert(requirement).second || asked.size() > kMostBuildRequirements) {
        installation_.refuse(package, fmt::format("its build requirement {} cannot be met", requirement));
      }
      say(fmt::format("Gating {}, which {} needs to build.", requirement, package.id()));
      wanted.packages.push_back(parse_requirement(requirement));
      wanted.packages.back().file = package.locked.file;
      wanted.packages.back().line = package.locked.line;
    }
    const std::vector<GatedArtifact> artifacts = installation_.gate().check(wanted);
    for (const GatedArtifact& artifact : artifacts) {
      if (artifact.filename.empty()) installation_.admit({artifact});
    }
    const std::vector<GatedPackage> chosen = choose(wanted, artifacts);
    for (const GatedPackage& one : chosen) installation_.admit({one.artifact});
    add(chosen, depth + 1);
  }
  std::vector<std::string> command = python_.pip_command(environment.target);
  command.insert(command.end(),
                 {"--quiet", "--no-index", "--find-links", kPythonWheels, "--only-binary=:all:", "--no-compile", "--"});
  command.insert(command.end(), requirements.begin(), requirements.end());
  installation_.run_tool("pip", python_.profile({environment, readable(pool_, kPythonWheels)}), command);
}

}  // namespace pkgward
