#include "tools/cli/gate_flags.h"

#include <algorithm>
#include <iostream>

#include "analyzer/report/escape.h"
#include "tools/base/url.h"

namespace pkgward {

void GateFlags::add_to(Command& command) {
  command.section("Policy")
      .option("--policy", "FILE", policy_, "The policy; by default the project's pkgward.toml")
      .choice("--fail-on", {"sandbox", "review", "block", "never"}, fail_on_,
              "The mildest verdict that fails; by default the policy's, or review")
      .option("--osv", "PATH", osv_, "A folder or zip of OSV records of malicious packages; may be repeated");
  command.section("Cache")
      .flag("--offline", options_.offline, "Use only what is cached; anything else is an error")
      .flag("--no-cache", options_.no_cache, "Neither read nor write stored verdicts and archives")
      .option("--store", "PATH|URL", options_.store,
              "Keep verdicts in this SQLite file or PostgreSQL, and not in the user's cache folder");
  command.section("Registries")
      .option("--npm-registry", "URL", options_.registries.npm_registry, "Use this registry, and not npm's")
      .option("--pypi-index", "URL", options_.registries.pypi_index, "Use this simple index, and not pip's")
      .option("--ca-file", "FILE", options_.registries.ca_file, "Trust the certificate authorities in this file too")
      .option("--retries", "N", retries_, "Further attempts at a failed download")
      .option("--timeout", "SECONDS", timeout_, "Give up on a connection that makes no progress for this long");
  command.section("Python")
      .option("--python", "PROGRAM", options_.python, "The interpreter whose wheels and pip count; by default python3")
      .option("--python-version", "X.Y", options_.python_versions,
              "Judge for this Python, which need not be installed; by default the project's. May be repeated")
      .option("--python-platform", "NAME", options_.python_platforms,
              "Judge for linux, macos, windows, aarch64-musllinux or the like; by default this one. May be repeated")
      .flag("--all-files", options_.all_files, "Scan the Python wheels of every platform");
}

GateOptions GateFlags::options(ProgressBar& bar) const {
  constexpr uint64_t kMostRetries = 20;
  constexpr uint64_t kLongestTimeout = 3600;
  for (const std::string& url : {options_.registries.npm_registry, options_.registries.pypi_index}) {
    if (!url.empty() && !Url(url).is_http()) throw Error("a registry's URL must start with https:// or http://");
  }
  GateOptions options = options_;
  options.osv.assign(osv_.begin(), osv_.end());
  options.retries = std::min(retries_, kMostRetries);
  options.timeout_seconds = std::clamp<uint64_t>(timeout_, 1, kLongestTimeout);
  options.progress = [&bar](size_t done, size_t total) { bar.update(done, total); };
  options.warn = [&bar](const std::string& text) {
    const auto hidden = bar.clear();
    print_warning(text);
  };
  return options;
}

Policy GateFlags::policy(bool inside_package) const {
  const bool foreign = inside_package && policy_.empty();
  if (foreign && std::filesystem::exists(kPolicyFileName)) {
    print_warning("pkgward.toml is ignored, as it lies in the scanned package; name it with --policy to use it");
  }
  const bool has_none = policy_.empty() && !std::filesystem::exists(std::filesystem::symlink_status(kPolicyFileName));
  return policy_in(foreign || has_none ? "" : policy_path());
}

Policy GateFlags::policy_in(const std::string& file) const {
  Policy policy = file.empty() ? Policy() : load_policy(file);
  policy.fail_on = parse_fail_level(fail_on_).value_or(policy.fail_on);
  return policy;
}

std::string GateFlags::policy_path() const { return policy_.empty() ? std::string(kPolicyFileName) : policy_; }

std::vector<Lockfile> project_lockfiles(const std::vector<std::string>& named) {
  std::vector<Lockfile> locks;
  for (const auto& path :
       named.empty() ? lockfiles_in(".") : std::vector<std::filesystem::path>(named.begin(), named.end())) {
    locks.push_back(read_lockfile(path));
  }
  if (locks.empty()) throw Error("the current folder has no lock file");
  return locks;
}

void print_warning(std::string_view text) { std::cerr << "pkgward: " << for_terminal(text) << '\n'; }

}  // namespace pkgward
