#pragma once

#include <nlohmann/json.hpp>

#include "tools/install/node_project.h"

namespace pkgward {

// Runs one package's lifecycle scripts, each in a sandbox of its own.
class LifecycleScripts {
 public:
  // They run with the grant of `grantee`.
  LifecycleScripts(const NodeProject& project, const GatedPackage& package, const GatedPackage& grantee)
      : project_(project), package_(package), grantee_(grantee) {}

  // Adds those of `events` that the staged manifest in `folder` has. Refuses the package if one was not analysed.
  void add(const std::filesystem::path& folder, const Words& events);
  bool empty() const { return scripts_.empty(); }
  // The manifests that were read, as they were then.
  const std::map<std::filesystem::path, nlohmann::json>& manifests() const { return manifests_; }
  // Stops at the first that fails.
  [[nodiscard]] bool run(const Profile& profile) const;

 private:
  struct Script {
    std::filesystem::path folder;
    std::string event;
    std::string text;
  };
  bool run_one(const Script& script, Profile profile) const;

  const NodeProject& project_;
  const GatedPackage package_;
  const GatedPackage grantee_;
  std::map<std::filesystem::path, nlohmann::json> manifests_;
  std::vector<Script> scripts_;
};

// What npm runs for the event in the package at `folder`. Empty if nothing.
std::string lifecycle_script(const nlohmann::json& manifest, const std::string& event,
                             const std::filesystem::path& folder);
// The variables that npm sets for a script. `folder` is the package's path in the sandbox.
std::map<std::string, std::string> lifecycle_variables(const nlohmann::json& manifest, const std::string& event,
                                                       const std::string& script, const std::filesystem::path& folder);
void add_npm_and_gyp(Profile& profile);

// The programs and variables that a lifecycle script expects, and none of the project's files.
Profile lifecycle_profile(const NodeProject& project, const Runtime& node, const std::string& client);

}  // namespace pkgward
