#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tools/registry/http.h"

namespace pkgward {

// What the command line says, which wins over all configuration.
struct RegistryOverrides {
  std::string npm_registry;
  std::string pypi_index;
  std::string ca_file;
  std::string python;          // the interpreter whose pip is asked; empty for python3
  bool yarn_settings = false;  // .yarnrc.yml counts, and before .npmrc
};

// Where packages come from, as npm and pip would have it for one project. Threads may share it.
class RegistryConfig {
 public:
  // Reads the environment, the project's and the user's .npmrc, and netrc. An empty `project` has no .npmrc.
  explicit RegistryConfig(const std::filesystem::path& project, RegistryOverrides overrides = {});

  // With a final slash. Asks npm if nothing is configured, and throws Error if that fails.
  std::string npm_registry(std::string_view package) const;
  // The same without asking npm, so it may be empty.
  std::string configured_npm_registry(std::string_view package) const;
  // Where npm would fetch a lock file's URL from: replace-registry-host moves some to the configured registry.
  std::string npm_download_url(const std::string& url) const;
  std::filesystem::path npm_cache() const;

  // The main index first, each with a final slash. Asks pip unless one is given; throws Error if that fails.
  std::vector<std::string> pypi_indexes() const;
  // The folders and pages of pip's find-links setting.
  std::vector<std::string> pypi_find_links() const;
  // The main index without asking pip, so it may be empty.
  std::string configured_pypi_index() const;

  // Makes the user and password in a registry's URL count for all of its host.
  void learn_credentials(const std::string& url) const;
  std::string authorization(const std::string& url) const;
  // Proxy, authorities and credentials. The options refer to this object.
  HttpOptions http_options() const;

 private:
  std::string npm_setting(const std::string& key) const;
  std::string npm_authorization(const std::string& url) const;
  // What npm or pip printed. Each question is asked once.
  std::string ask(const std::vector<std::string>& command) const;
  std::vector<std::string> pip_setting(std::string_view name) const;

  RegistryOverrides overrides_;
  std::map<std::string, std::string> npm_;    // .npmrc keys
  std::map<std::string, std::string> netrc_;  // host name to "user:password"

  mutable std::mutex asking_;
  mutable std::map<std::vector<std::string>, std::string> answers_;
  mutable std::mutex learning_;
  mutable std::map<std::string, std::string> learned_;  // origin to "user:password"
};

// Empty if the variable is not set.
std::string environment_value(const std::string& name);
std::string with_final_slash(std::string_view url);
// Replaces each ${NAME} that is set in the environment.
std::string expand_variables(std::string_view text);

}  // namespace pkgward
