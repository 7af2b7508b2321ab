#pragma once

#include <string>
#include <vector>

#include "tools/lockfile/lockfile.h"
#include "tools/policy/policy.h"
#include "tools/sandbox/profile.h"

namespace pkgward {

// What the user lets one package's build have beyond the default sandbox.
struct Grant {
  std::vector<std::string> network;
  std::vector<std::string> local_network;
  std::vector<std::string> env;
  std::vector<std::string> caches;  // "~/.cache/NAME"

  bool empty() const { return network.empty() && local_network.empty() && env.empty() && caches.empty(); }
  // Throws Error for a value that cannot be granted.
  void check() const;
  // Makes the cache folders if they are missing.
  void add_to(Profile& profile) const;
  // The flags of `pkgward grant` that give it, each after a space.
  std::string flags() const;
};

// Throws Error, with the line, for a faulty [[grant]] table.
void check_grants(const Policy& policy);
// All that the policy grants to these bytes. The name is the lock file's, since a package can claim any.
Grant grant_for(const Policy& policy, const LockedPackage& package, const PackageReport& report);
// The part of `needs` that is safe to propose and that `held` lacks: no local host, secret or folder outside ~/.cache.
Grant draft_grant(const Needs& needs, const Grant& held = {});

// The folders of a build's own ~/.cache that hold something and could be granted, as "~/.cache/NAME".
std::vector<std::string> caches_filled_in(const std::filesystem::path& folder);

// "npm:name@version" or "pypi:name==version", by the lock file where it says.
std::string locked_id(const LockedPackage& package, const PackageReport& report);
bool matches_locked(const PackagePattern& pattern, const LockedPackage& package, const PackageReport& report);

}  // namespace pkgward
