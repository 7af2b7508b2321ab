#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace pkgward {

struct PolicyField {
  std::string key;
  std::variant<std::string, std::vector<std::string>> value;
};

// Adds a [[name]] table at the end of a policy file, which is made if it is missing. Empty fields are left out.
// Every byte that was there stays. Throws Error, and changes nothing, unless the result is a valid policy.
void append_policy_table(const std::filesystem::path& file, std::string_view name,
                         const std::vector<PolicyField>& fields);

// Replaces a file atomically. It keeps the file's mode, and follows a symlink.
void replace_file(const std::filesystem::path& file, std::string_view content);

}  // namespace pkgward
