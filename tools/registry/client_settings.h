#pragma once

// The package managers' own configuration, from their files and the environment.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analyzer/support/terms.h"

namespace pkgward {

using ClientSettings = std::map<std::string, std::string>;

// What the client of this Lockfile::format reads, in the keys of .npmrc. An empty `project` has no files.
// Beside npm's keys: "PREFIX:named-registry", and "default-authorization" for the registries that have no other.
ClientSettings read_npm_settings(const std::filesystem::path& project, std::string_view format);

struct NamedIndex {
  std::string url;
  std::string login;         // "user:password", from the variables that bear the index's name
  bool is_explicit = false;  // only packages that name it come from it
};

struct PythonSettings {
  ClientSettings pip;               // in the keys of pip.conf, including uv's equivalent settings
  std::vector<NamedIndex> indexes;  // uv's and Poetry's, in the order in which they are asked
};
PythonSettings read_python_settings(const std::filesystem::path& project);

// Host name to "user:password".
ClientSettings read_netrc();

// Empty if the variable is not set.
std::string environment_value(const std::string& name);
std::string with_final_slash(std::string_view url);
// Replaces each ${NAME} that is set in the environment. ${NAME:-TEXT} and ${NAME-TEXT} fall back on the text.
// One that is set but empty stays as written for pip, and is replaced for npm.
std::string expand_variables(std::string_view text, Ecosystem ecosystem = Ecosystem::kNpm);
// Whether pip and uv read the value as true.
bool is_switched_on(std::string_view value);
// The first that is neither empty, "null" nor "false".
std::string first_set(std::initializer_list<std::string> values);

}  // namespace pkgward
