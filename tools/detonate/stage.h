#pragma once

#include <filesystem>

#include "tools/detonate/scene.h"
#include "tools/install/installation.h"
#include "tools/install/staging.h"
#include "tools/sandbox/toolchain.h"

namespace pkgward {

// Where the files of guest/ are mounted in the sandbox.
inline constexpr const char* kGuestTools = "/opt/tools";

// A project that holds the package and its dependencies. None of the package's code has run, and no run changes it.
class Stage {
 public:
  // The installation's project must be an empty folder. Throws InstallRefused if a dependency fails the gate.
  Stage(Installation& installation, const GatedArtifact& target, const Declarations& declared);

  const std::filesystem::path& project() const { return project_; }
  // The host's path of node_modules or site-packages.
  std::filesystem::path libraries() const { return project_ / libraries_; }
  // Mounts the project at `scene.project`, and fills in the scene's package paths and steps.
  void add_to(Profile& profile, Scene& scene) const;

 private:
  void lay_out_npm(const Declarations& declared);
  void lay_out_python(const Declarations& declared);
  void unpack(const std::filesystem::path& into, const std::vector<std::string>& command);
  void add_npm_steps(Profile& profile, Scene& scene) const;
  void add_python_steps(Profile& profile, Scene& scene) const;

  Installation& installation_;
  const GatedArtifact& target_;
  std::filesystem::path project_;
  Staging staging_;
  Runtime runtime_;
  std::filesystem::path libraries_;  // relative to the project
  std::string name_;
  std::vector<std::string> backend_;  // of an sdist: its name, then its folders
};

}  // namespace pkgward
