#include "tools/install/grant.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/sandbox/proxy.h"

namespace pkgward {
namespace {

using GrantValues = std::vector<std::string>;

GrantValues values_of(const GrantTable& table, const std::string& key) {
  const auto found = table.values.find(key);
  return found != table.values.end() ? found->second : GrantValues();
}

void add_once(GrantValues& values, const std::string& value, const GrantValues& held = {}) {
  if (std::count(values.begin(), values.end(), value) + std::count(held.begin(), held.end(), value) == 0)
    values.push_back(value);
}

void merge_table(Grant& grant, const GrantTable& table) {
  for (const std::string& value : values_of(table, "network")) add_once(grant.network, value);
  for (const std::string& value : values_of(table, "local_network")) add_once(grant.local_network, value);
  for (const std::string& value : values_of(table, "env")) add_once(grant.env, value);
  for (const std::string& value : values_of(table, "caches")) add_once(grant.caches, value);
}

bool is_grantable_variable(const std::string& name) {
  static const RE2 well_formed(R"([A-Za-z_][\w-]*)");
  static const RE2 set_by_sandbox(
      R"((?i)PATH|HOME|PWD|USER|TMPDIR|INIT_CWD|XDG_\w+|\w*PROXY|npm_(package|lifecycle)_\w+)");
  return RE2::FullMatch(name, well_formed) && !RE2::FullMatch(name, set_by_sandbox);
}

// A policy may come from a cloned repository, so it must not grant start-up files, keys or an installer's own cache.
bool is_grantable_cache(const std::string& folder) {
  static const RE2 in_cache(R"(~/\.cache/(\w[\w.-]*)(?:/\w[\w.-]*)*)");
  static const RE2 holds_code(R"(pkgward|pip|uv|pypoetry|pnpm|yarn|node|node-gyp|pre-commit)");
  std::string name;
  return RE2::FullMatch(folder, in_cache, &name) && !RE2::FullMatch(name, holds_code);
}

const std::string& or_claimed(const std::string& locked, const std::string& claimed) {
  return locked.empty() ? claimed : locked;
}

}  // namespace

void Grant::check() const {
  for (const GrantValues* hosts : {&network, &local_network}) {
    for (const std::string& host : *hosts) AllowList().grant(host, false);
  }
  for (const std::string& name : env) {
    if (!is_grantable_variable(name))
      throw Error("'{}' is no variable's name, or one that the sandbox sets itself", name);
  }
  for (const std::string& folder : caches) {
    if (!is_grantable_cache(folder)) {
      throw Error("'{}' cannot be granted: a cache is written ~/.cache/NAME, and is not an installer's own", folder);
    }
  }
}

void Grant::add_to(Profile& profile) const {
  for (const std::string& host : network) profile.network.grant(host, false);
  for (const std::string& host : local_network) profile.network.grant(host, true);
  for (const std::string& name : env) {
    if (const char* value = std::getenv(name.c_str())) profile.environment[name] = value;
  }
  for (const std::string& folder : caches) {
    const char* home = std::getenv("HOME");
    if (home == nullptr || *home != '/') throw Error("{} is granted, but HOME names no folder", folder);
    // A script that was granted a parent folder could have left a symlink to anywhere.
    const auto real = std::filesystem::weakly_canonical(std::filesystem::path(home) / ".cache") /
                      folder.substr(std::string_view("~/.cache/").size());
    if (std::filesystem::weakly_canonical(real) != real) throw Error("the granted cache {} is behind a link", folder);
    std::filesystem::create_directories(real);
    profile.mounts.push_back(writable(real, kSandboxHome + folder.substr(1)));
  }
}

std::string Grant::flags() const {
  std::string text;
  const auto add = [&](std::string_view flag, const GrantValues& values) {
    for (const std::string& value : values) {
      text += fmt::format(" {0} {1}{2}{1}", flag, value.find_first_of("~*[") == std::string::npos ? "" : "'", value);
    }
  };
  add("--host", network);
  add("--local-host", local_network);
  add("--env", env);
  add("--cache", caches);
  return text;
}

void check_grants(const Policy& policy) {
  for (const GrantTable& table : policy.grants) {
    try {
      if (values_of(table, "package").empty()) throw Error("a grant must name its package");
      Grant grant;
      merge_table(grant, table);
      grant.check();
    } catch (const Error& error) {
      throw Error("{}:{}: {}", table.file, table.line, error.what());
    }
  }
}

std::string locked_id(const LockedPackage& package, const PackageReport& report) {
  return package_id({.ecosystem = package.ecosystem,
                     .name = or_claimed(package.name, report.name),
                     .version = or_claimed(package.version, report.version)});
}

bool matches_locked(const PackagePattern& pattern, const LockedPackage& package, const PackageReport& report) {
  return pattern.matches(package.ecosystem, or_claimed(package.name, report.name),
                         or_claimed(package.version, report.version));
}

Grant grant_for(const Policy& policy, const LockedPackage& package, const PackageReport& report) {
  Grant grant;
  for (const GrantTable& table : policy.grants) {
    const GrantValues names = values_of(table, "package");
    const GrantValues digests = values_of(table, "sha256");
    const bool named = std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      return matches_locked(PackagePattern(name), package, report);
    });
    const bool same_bytes = std::any_of(digests.begin(), digests.end(),
                                        [&](const std::string& digest) { return lowercase(digest) == report.sha256; });
    if (named && (same_bytes || (digests.empty() && !package.name.empty()))) merge_table(grant, table);
  }
  return grant;
}

std::vector<std::string> caches_filled_in(const std::filesystem::path& folder) {
  constexpr size_t kMostCaches = 10;
  std::vector<std::string> caches;
  std::error_code unreadable;
  for (const auto& item : std::filesystem::directory_iterator(folder, unreadable)) {
    const std::string name = "~/.cache/" + item.path().filename().string();
    const bool filled = is_directory(item.symlink_status()) && !std::filesystem::is_empty(item, unreadable);
    if (filled && is_grantable_cache(name) && caches.size() < kMostCaches) caches.push_back(name);
  }
  std::ranges::sort(caches);
  return caches;
}

Grant draft_grant(const Needs& needs, const Grant& held) {
  static const RE2 secret(R"((?i)token|secret|passw|credential|auth|key|session|cookie|dsn|database)");
  static const RE2 cache(R"(^\{home\}(/\.cache/[\w.-]+)(?:/|$))");
  Grant draft;
  for (const std::string& host : needs.network) {
    const auto endpoint = parse_endpoint(host);
    if (endpoint && !Contact{*endpoint}.local()) add_once(draft.network, endpoint->text(), held.network);
  }
  for (const std::string& name : needs.env) {
    // Granting a variable that is not set here would only widen the grant.
    const bool is_set = std::getenv(name.c_str()) != nullptr;
    if (is_set && is_grantable_variable(name) && !RE2::PartialMatch(name, secret)) add_once(draft.env, name, held.env);
  }
  for (const std::string& path : needs.writes) {
    std::string folder;
    if (RE2::PartialMatch(path, cache, &folder) && is_grantable_cache("~" + folder)) {
      add_once(draft.caches, "~" + folder, held.caches);
    }
  }
  return draft;
}

}  // namespace pkgward
