#pragma once

// Checks on a lock file's entry, as opposed to its archive. They give observations, which the rules grade.

#include "tools/gate/lock_graph.h"
#include "tools/gate/sources.h"

namespace pkgward {

struct CheckedEntry {
  const Lockfile& lock;
  const LockGraph& graph;
  const RegistryConfig& config;
  const LockedPackage& package;
  const Candidate& candidate;
  const PackageReport& report;  // as the analyzer gave it, with the name that the archive claims
};

// The downloads of Node, Deno or Bun that do not come from the official release sites.
std::vector<LockedPackage> foreign_runtimes(const Lockfile& lock);

std::vector<Observation> observe_entry(const CheckedEntry& entry);

}  // namespace pkgward
