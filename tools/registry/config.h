#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tools/registry/client_settings.h"
#include "tools/registry/http.h"

namespace pkgward {

// What the command line says, which wins over all configuration.
struct RegistryOverrides {
  std::string npm_registry;
  std::string pypi_index;
  std::string ca_file;
  std::string python;  // the interpreter whose pip is asked; empty for python3
  std::string format;  // a Lockfile::format, whose client's settings count; empty for npm's
};

// A project's registries and credentials, as npm and pip would resolve them. Threads may share it.
class RegistryConfig {
 public:
  // Reads the environment, the project's and the user's settings, and netrc. An empty `project` has none.
  explicit RegistryConfig(const std::filesystem::path& project, RegistryOverrides overrides = {});

  // With a final slash. Asks npm if nothing is configured, and throws Error if that fails.
  std::string npm_registry(std::string_view package) const;
  // The same without asking npm, so it may be empty.
  std::string configured_npm_registry(std::string_view package) const;
  // Where npm would fetch a lock file's URL from: replace-registry-host moves some to the configured registry.
  std::string npm_download_url(const std::string& url) const;
  std::filesystem::path npm_cache() const;
  // The registry behind one of pnpm's prefixes, such as "work:". Throws Error if there is none.
  std::string named_registry(const std::string& prefix) const;
  bool installs_peers() const;

  // The main index first, each with a final slash. Asks pip unless one is given; throws Error if that fails.
  std::vector<std::string> pypi_indexes() const;
  // The folders and pages of pip's find-links setting.
  std::vector<std::string> pypi_find_links() const;
  // The main index without asking pip, so it may be empty.
  std::string configured_pypi_index() const;

  // Those that uv and Poetry are set to ask for any package, in order.
  std::vector<std::string> project_indexes() const;
  // One of pip's options, such as "no-binary".
  std::string pip_option(const std::string& key) const;

  // Uses `login`, or else the user and password in a registry's URL, for every URL of that origin.
  void learn_credentials(const std::string& url, const std::string& login = "") const;
  std::string authorization(const std::string& url) const;
  // Proxy, CA certificates and credentials. The options refer to this object.
  HttpOptions http_options() const;

 private:
  std::string npm_setting(const std::string& key) const;
  std::string npm_authorization(const std::string& url) const;
  // Calls `read` on each "//host/path/:" prefix of the URL, the longest first, and returns the first non-empty result.
  static std::string by_longest_prefix(const std::string& url,
                                       const std::function<std::string(const std::string&)>& read);
  std::string registry_authorization(const std::string& url) const;
  std::string learned_login(const std::string& url) const;
  std::string builtin_npm_registry() const;
  std::string authorities() const;
  ClientCertificate client_certificate(const std::string& url) const;
  // The output of npm, pip or keyring, cached by command. Empty if the command fails.
  std::string ask(const std::vector<std::string>& command) const;
  std::vector<std::string> pip_setting(std::string_view name) const;

  RegistryOverrides overrides_;
  std::filesystem::path project_;
  PythonSettings python_;
  std::map<std::string, std::string> npm_;    // .npmrc keys
  std::map<std::string, std::string> netrc_;  // host name to "user:password"

  mutable std::mutex asking_;
  mutable std::map<std::vector<std::string>, std::string> answers_;
  mutable std::mutex learning_;
  mutable std::map<std::string, std::string> learned_;  // a registry's URL to "user:password" or "user"
};

}  // namespace pkgward
