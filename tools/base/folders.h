#pragma once

#include <filesystem>

namespace pkgward {

// Whether `path` is `folder` or lies below it, going by the names alone.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace pkgward
