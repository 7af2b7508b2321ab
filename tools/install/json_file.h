#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace pkgward {

// Throws Error, naming the file, unless it holds an object.
nlohmann::json read_json_object(const std::filesystem::path& path);
// The member's text, or "" if it has none.
std::string text_member(const nlohmann::json& object, const std::string& key);

}  // namespace pkgward
