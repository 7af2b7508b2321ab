#pragma once

#include <filesystem>

namespace pkgward {

// Whether `path` is `folder` or lies below it, going by the names alone.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

// pkgward's folder under the one that the XDG `variable` names, or else under `in_home` in the home folder. Empty if
// neither is set, and relative if HOME is.
std::filesystem::path xdg_folder(const char* variable, const char* in_home);

}  // namespace pkgward
