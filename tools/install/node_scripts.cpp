#include "tools/install/node_scripts.h"

#include <algorithm>

#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/base/folders.h"
#include "tools/install/json_file.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kImplicitBuild = "node-gyp rebuild";
// The length at which a report cuts an entry point's text.
constexpr size_t kReportedScriptBytes = 1000;

}  // namespace

void add_npm_and_gyp(Profile& profile) {
  const fs::path npm = add_tool(profile, "npm");
  profile.environment["npm_execpath"] = npm;
  const fs::path gyp = npm.parent_path().parent_path() / "node_modules/node-gyp/bin/node-gyp.js";
  if (!fs::exists(gyp)) return;
  profile.commands["node-gyp"] = gyp;
  profile.environment["npm_config_node_gyp"] = gyp;
}

std::string lifecycle_script(const nlohmann::json& manifest, const std::string& event, const fs::path& folder) {
  const nlohmann::json declared = manifest.value("scripts", nlohmann::json());
  std::string text = text_member(declared, event);
  if (event == "install" && text.empty() && text_member(declared, "preinstall").empty() &&
      manifest.value("gypfile", nlohmann::json()) != false && fs::exists(folder / "binding.gyp"))
    text = kImplicitBuild;
  return text;
}

std::map<std::string, std::string> lifecycle_variables(const nlohmann::json& manifest, const std::string& event,
                                                       const std::string& script, const fs::path& folder) {
  std::map<std::string, std::string> variables = {{"npm_lifecycle_event", event},
                                                  {"npm_lifecycle_script", script},
                                                  {"npm_package_json", folder / "package.json"},
                                                  {"npm_package_name", text_member(manifest, "name")},
                                                  {"npm_package_version", text_member(manifest, "version")}};
  const nlohmann::json config = manifest.value("config", nlohmann::json::object());
  for (const auto& [key, value] : config.items()) {
    if (value.is_primitive() && !contains(key, "="))
      variables["npm_package_config_" + key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return variables;
}

void LifecycleScripts::add(const fs::path& folder, const Words& events) {
  const nlohmann::json& manifest = manifests_[folder] = read_json_object(project_.staging.of(folder / "package.json"));
  for (const std::string& event : events) {
    std::string text = lifecycle_script(manifest, event, project_.staging.of(folder));
    if (trim(text).empty()) continue;
    const bool analysed = std::ranges::any_of(package_.artifact.report.entries, [&](const Entry& entry) {
      return entry.phase == Phase::kInstall && entry.runs == shortened(text, kReportedScriptBytes);
    });
    if (!analysed)
      project_.installation.refuse(package_, fmt::format("its {} script is not one that was analysed", event));
    scripts_.push_back({folder, event, std::move(text)});
  }
}

bool LifecycleScripts::run(const Profile& profile) const {
  return std::ranges::all_of(scripts_, [&](const Script& script) { return run_one(script, profile); });
}

bool LifecycleScripts::run_one(const Script& script, Profile profile) const {
  profile.folder = script.folder;
  for (fs::path folder = script.folder; is_within(folder, project_.root); folder = folder.parent_path()) {
    profile.dependency_folders.push_back(folder / "node_modules/.bin");
    if (folder == project_.root) break;
  }
  profile.environment.merge(
      lifecycle_variables(manifests_.at(script.folder), script.event, script.text, script.folder));
  const std::string step =
      &package_.artifact == &grantee_.artifact ? script.text : fmt::format("{}: {}", package_.id(), script.text);
  return project_.installation.run_build(grantee_, step, std::move(profile), {"sh", "-c", script.text});
}

Profile lifecycle_profile(const NodeProject& project, const Runtime& node, const std::string& client) {
  Profile profile;
  if (client == "bun") add_tool(profile, "bun");
  if (node.program.empty()) {
    profile.commands["node"] = profile.commands.at("bun");
  } else {
    node.add_to(profile);
  }
  if (find_program("npm")) add_npm_and_gyp(profile);
  // node-gyp needs Python. The system's is enough, and finding the user's would mean running it.
  if (!fs::exists("/usr/bin/python3") && find_program("python3")) find_python().add_to(profile);
  // Without this node-gyp downloads the headers.
  if (fs::exists(node.prefix / "include/node")) profile.environment["npm_config_nodedir"] = node.prefix;
  profile.environment.insert({{"INIT_CWD", project.root},
                              {"NODE", node.program},
                              {"npm_node_execpath", node.program},
                              {"npm_config_user_agent", client + "/0.0.0 pkgward"},
                              {"npm_config_update_notifier", "false"}});
  return profile;
}

}  // namespace pkgward
