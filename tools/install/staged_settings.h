#pragma once

#include <filesystem>
#include <string>

#include "tools/install/front.h"
#include "tools/install/staging.h"

namespace pkgward {

// Copies the user's settings into the sandbox, so that a client resolves and writes what the plain command would. It
// omits credentials, which the front supplies, and any setting that names a proxy, a CA, a cache or a program to run.
class StagedSettings {
 public:
  StagedSettings(Front& front, const Staging& staging) : front_(front), staging_(staging) {}

  // Stages those that lie in a folder of the project.
  void stage(const std::filesystem::path& folder);
  // Adds those of the home folder, of the system and of the environment.
  void add_to(Profile& profile, const std::filesystem::path& runtime_prefix, const RegistryOverrides& registries);
  std::string without_logins(std::string text);

 private:
  bool copy(const std::filesystem::path& from, const std::filesystem::path& to);

  Front& front_;
  const Staging& staging_;
};

}  // namespace pkgward
