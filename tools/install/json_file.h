#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace pkgward {

// Throws Error, naming the file, unless it holds an object.
nlohmann::json read_json_object(const std::filesystem::path& path);
// The tarball URL and the integrity of each version in a packument. Throws Error, naming `source`, unless it is JSON.
std::map<std::string, std::pair<std::string, std::string>> packument_dists(const std::string& text,
                                                                           const std::string& source);

}  // namespace pkgward
