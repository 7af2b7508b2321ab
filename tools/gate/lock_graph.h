#pragma once

#include "analyzer/support/symbol.h"
#include "analyzer/verdict/package_report.h"
#include "tools/lockfile/lockfile.h"

namespace pkgward {

// The dependency graph of a lock file.
class LockGraph {
 public:
  explicit LockGraph(const Lockfile& lock);

  Origin origin_of(size_t package) const;
  // The other package names that can affect a package's report, sorted. They are part of the verdict's key, so a
  // shorter list gives more cache hits.
  std::vector<std::string> siblings_of(size_t package) const;
  // The host that most registry packages come from; empty if the lock file names none.
  const std::string& usual_host() const { return usual_host_; }

 private:
  const Lockfile& lock_;
  std::vector<std::vector<size_t>> dependents_;
  std::vector<size_t> parents_;  // on a shortest path from the project; its own index for a direct dependency
  TextSet names_;
  TextMap<std::vector<std::string_view>> near_names_;
  std::string usual_host_;
};

// A package that a change to a lock file brings in.
struct LockChange {
  size_t package = 0;
  std::optional<size_t> replaces;  // in the base
};

// All but the project's own packages, less those that `base` locks to the same bytes.
std::vector<LockChange> changes_in(const Lockfile& lock, const Lockfile* base);

// The URLs that the lock file itself gives for a package from a registry.
std::vector<std::string> locked_urls(const LockedPackage& package);

}  // namespace pkgward
