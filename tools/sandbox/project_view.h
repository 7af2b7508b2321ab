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

// Shows the project at its own path, read-only and less its secrets, sockets and pipes.
// Throws Error if it holds the home folder, or if a choice leads out of it.
std::vector<Mount> project_view(const std::filesystem::path& project, const ViewChoices& choices);

}  // namespace pkgward
