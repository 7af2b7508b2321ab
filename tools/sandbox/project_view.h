#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sandbox/profile.h"

namespace pkgward {

// Whether a file or folder of this name is taken to hold secrets.
bool is_secret_name(std::string_view name);

// Paths relative to the project.
struct ViewChoices {
  std::vector<std::string> write;
  std::vector<std::string> hide;
  std::vector<std::string> show;
};

// Mounts the project at its own path, read-only and without its secrets, sockets and pipes. Throws Error if it contains
// the home folder, or if a chosen path lies outside it.
std::vector<Mount> project_view(const std::filesystem::path& project, const ViewChoices& choices);

}  // namespace pkgward
