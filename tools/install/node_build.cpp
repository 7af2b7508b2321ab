#include "tools/install/node_build.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/install/json_file.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kImplicitBuild = "node-gyp rebuild";
// The length at which a report cuts an entry point's text.
constexpr size_t kReportedScriptBytes = 1000;

struct InstallScript {
  fs::path folder;
  std::string event;
  std::string text;
};

class PackageBuild {
 public:
  PackageBuild(NodeProject& project, const InstalledPackage& installed, const std::vector<InstalledPackage>& all)
      : project_(project),
        installed_(installed),
        all_(all),
        package_{project.lock.packages[installed.package], *project.artifact(installed.package)},
        staged_(project.staging.of(installed.folder)) {}

  void run() {
    const auto& entries = package_.artifact.report.entries;
    if (std::ranges::count(entries, Phase::kInstall, &Entry::phase) == 0) return;
    if (fs::canonical(staged_) != staged_) project_.installation.refuse(package_, "its folder is behind a link");
    // All are read first, so that one script cannot rewrite the next.
    add_bundled_scripts();
    const bool builds_bundle = !scripts_.empty();
    add_scripts(installed_.folder);
    if (scripts_.empty()) return;

    const bool modules_apart = !builds_bundle && fs::is_directory(staged_ / "node_modules");
    const Profile confinement = make_profile(modules_apart);
    for (const InstallScript& script : scripts_) {
      if (run_script(script, confinement)) continue;
      if (!installed_.optional) throw InstallRefused();
      say(fmt::format("Left out {}, which is optional.", package_.id()));
      remove_tree(staged_);
      return;
    }
    inspect_result(modules_apart);
  }

 private:
  void add_bundled_scripts() {
    const nlohmann::json manifest = read_json_object(staged_ / "package.json");
    if (!manifest.contains("bundleDependencies") && !manifest.contains("bundledDependencies")) return;
    std::set<fs::path, std::greater<>> deepest_first;
    for (const Entry& entry : package_.artifact.report.entries) {
      const size_t place = entry.name.find(" of node_modules/");
      if (entry.phase != Phase::kInstall || place == std::string::npos) continue;
      deepest_first.insert(installed_.folder / entry.name.substr(place + std::string_view(" of ").size()));
    }
    for (const fs::path& folder : deepest_first) {
      if (is_within(folder, installed_.folder) && fs::exists(project_.staging.of(folder / "package.json")))
        add_scripts(folder);
    }
  }

  void add_scripts(const fs::path& folder) {
    const nlohmann::json& manifest = manifests_[folder] =
        read_json_object(project_.staging.of(folder / "package.json"));
    const nlohmann::json declared = manifest.value("scripts", nlohmann::json());
    const bool implicit_build = text_member(declared, "preinstall").empty() &&
                                manifest.value("gypfile", nlohmann::json()) != false &&
                                fs::exists(project_.staging.of(folder / "binding.gyp"));
    for (const std::string event : {"preinstall", "install", "postinstall"}) {
      std::string text = text_member(declared, event);
      if (event == "install" && text.empty() && implicit_build) text = kImplicitBuild;
      if (trim(text).empty()) continue;
      const bool analysed = std::ranges::any_of(package_.artifact.report.entries, [&](const Entry& entry) {
        return entry.phase == Phase::kInstall && entry.runs == shortened(text, kReportedScriptBytes);
      });
      if (!analysed)
        project_.installation.refuse(package_, fmt::format("its {} script is not one that was analysed", event));
      scripts_.push_back({folder, event, std::move(text)});
    }
  }

  Profile make_profile(bool modules_apart) const {
    Profile profile;
    project_.node.add_to(profile);
    for (const fs::path& modules : project_.module_folders()) {
      if (fs::exists(project_.staging.of(modules)))
        profile.mounts.push_back(readable(project_.staging.of(modules), modules));
    }
    profile.mounts.push_back(writable(staged_, installed_.folder));
    if (modules_apart) {
      profile.mounts.push_back(readable(staged_ / "node_modules", installed_.folder / "node_modules"));
    } else if (fs::exists(staged_ / "node_modules")) {
      keep_nested_packages(profile);
    }
    if (find_program("npm")) add_npm(profile);
    // node-gyp needs Python. The system's own will do, and spares a start of the user's.
    if (!fs::exists("/usr/bin/python3") && find_program("python3")) find_python().add_to(profile);
    // Without this node-gyp downloads the headers.
    if (fs::exists(project_.node.prefix / "include/node"))
      profile.environment["npm_config_nodedir"] = project_.node.prefix;
    profile.environment.insert({{"INIT_CWD", project_.root},
                                {"NODE", project_.node.program},
                                {"npm_node_execpath", project_.node.program},
                                {"npm_config_update_notifier", "false"}});
    return profile;
  }

  // A folder that is a mount point can be neither moved nor swapped for a link, which the next script's sandbox
  // would follow to the host's files. So each folder on the way to a nested package is one.
  void keep_nested_packages(Profile& profile) const {
    std::map<fs::path, bool> is_package;
    for (const InstalledPackage& other : all_) {
      if (other.folder == installed_.folder || !is_within(other.folder, installed_.folder)) continue;
      if (!fs::exists(project_.staging.of(other.folder))) continue;
      is_package[other.folder] = true;
      for (fs::path way = other.folder.parent_path(); way != installed_.folder; way = way.parent_path())
        is_package.emplace(way, false);
    }
    fs::path covered;
    for (const auto& [folder, package] : is_package) {
      if (!covered.empty() && is_within(folder, covered)) continue;
      profile.mounts.push_back((package ? readable : writable)(project_.staging.of(folder), folder));
      if (package) covered = folder;
    }
  }

  static void add_npm(Profile& profile) {
    const fs::path npm = add_node_tool(profile, "npm");
    profile.environment["npm_execpath"] = npm;
    const fs::path gyp = npm.parent_path().parent_path() / "node_modules/node-gyp/bin/node-gyp.js";
    if (!fs::exists(gyp)) return;
    profile.commands["node-gyp"] = gyp;
    profile.environment["npm_config_node_gyp"] = gyp;
  }

  bool run_script(const InstallScript& script, Profile profile) {
    profile.folder = script.folder;
    for (fs::path folder = script.folder; is_within(folder, project_.root); folder = folder.parent_path()) {
      profile.dependency_folders.push_back(folder / "node_modules/.bin");
      if (folder == project_.root) break;
    }
    const nlohmann::json& manifest = manifests_.at(script.folder);
    profile.environment.insert({{"npm_lifecycle_event", script.event},
                                {"npm_lifecycle_script", script.text},
                                {"npm_package_json", script.folder / "package.json"},
                                {"npm_package_name", text_member(manifest, "name")},
                                {"npm_package_version", text_member(manifest, "version")}});
    const nlohmann::json config = manifest.value("config", nlohmann::json::object());
    for (const auto& [key, value] : config.items()) {
      if (value.is_primitive() && !contains(key, "=")) {
        profile.environment["npm_package_config_" + key] = value.is_string() ? value.get<std::string>() : value.dump();
      }
    }
    return project_.installation.run_build(package_, script.text, std::move(profile), {"sh", "-c", script.text});
  }

  void inspect_result(bool modules_apart) {
    fs::path tree = installed_.folder;
    for (const fs::path& modules : project_.module_folders()) {
      if (is_within(installed_.folder, modules)) tree = modules;
    }
    try {
      check_plain_files(staged_, project_.staging.of(tree));
    } catch (const std::runtime_error& error) {
      project_.installation.refuse(package_, fmt::format("after its build, {}", error.what()));
    }
    // A scan passes over this folder, and git would obey what is in it.
    remove_tree(staged_ / ".git");
    project_.installation.admit_built(package_, {.path = staged_, .modules_apart = modules_apart});
  }

  NodeProject& project_;
  const InstalledPackage& installed_;
  const std::vector<InstalledPackage>& all_;
  const GatedPackage package_;
  const fs::path staged_;
  std::map<fs::path, nlohmann::json> manifests_;
  std::vector<InstallScript> scripts_;
};

}  // namespace

std::vector<size_t> dependency_order(const std::vector<LockedPackage>& packages) {
  std::vector<size_t> order;
  std::vector<bool> entered(packages.size());
  std::vector<std::pair<size_t, size_t>> path;  // a package, and how many of its edges were followed
  const auto enter = [&](size_t index) {
    if (!entered[index]) path.emplace_back(index, 0);
    entered[index] = true;
  };
  for (size_t start = 0; start < packages.size(); ++start) {
    for (enter(start); !path.empty();) {
      auto& [index, followed] = path.back();
      if (followed < packages[index].dependencies.size()) {
        enter(packages[index].dependencies[followed++]);
      } else {
        order.push_back(index);
        path.pop_back();
      }
    }
  }
  return order;
}

void build_node_packages(NodeProject& project, const std::vector<InstalledPackage>& packages) {
  std::vector<std::vector<const InstalledPackage*>> places(project.lock.packages.size());
  for (const InstalledPackage& package : packages) places[package.package].push_back(&package);
  for (const size_t index : dependency_order(project.lock.packages)) {
    for (const InstalledPackage* package : places[index]) {
      if (fs::exists(project.staging.of(package->folder))) PackageBuild(project, *package, packages).run();
    }
  }
}

}  // namespace pkgward
