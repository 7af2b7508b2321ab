#include "tools/base/folders.h"

#include <cstdlib>

namespace pkgward {

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const std::filesystem::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

std::filesystem::path xdg_folder(const char* variable, const char* in_home) {
  // The XDG specification says to ignore a relative path.
  if (const char* folder = std::getenv(variable); folder != nullptr && *folder == '/') {
    return std::filesystem::path(folder) / "pkgward";
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') return {};
  return std::filesystem::path(home) / in_home / "pkgward";
}

}  // namespace pkgward
