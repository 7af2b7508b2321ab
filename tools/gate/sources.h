#pragma once

#include <mutex>

#include "tools/gate/cache.h"
#include "tools/registry/python_files.h"
#include "tools/registry/releases.h"

namespace pkgward {

// One archive that a locked package may be installed from. `url` is a path for a local one.
struct Candidate : Release {
  std::string metadata_fault;  // why the registry's word on it is missing
  // The index gave no hash to compare, so only a download tells whether the lock file admits this file.
  bool unconfirmed = false;
};

// Finds and fetches the archives of one lock file's packages. Threads may share it.
class Sources {
 public:
  Sources(const Lockfile& lock, const GateOptions& options, bool need_times, GateCache& cache);

  // At least one, for a package from a registry, a URL or a file. Throws Error otherwise.
  std::vector<Candidate> candidates(const LockedPackage& package);
  // The archive's SHA-256, if that is known without fetching it.
  std::optional<std::string> known_digest(const Candidate& candidate);
  // Throws Error if it cannot be had, has another hash, or is no archive.
  Artifact fetch(const LockedPackage& package, const Candidate& candidate);

  const RegistryConfig& config() const { return config_; }

 private:
  // Asks the store before `ask`. Unless the answer is `lasting`, the store's counts only when offline.
  std::vector<Release> remembered(const std::string& question, bool lasting,
                                  const std::function<std::vector<Release>()>& ask);
  std::string place_of(const std::string& location) const;
  Artifact obtain(const LockedPackage& package, const Candidate& candidate);

  Candidate npm_candidate(const LockedPackage& package);
  Release npm_release(const LockedPackage& package);

  std::vector<Candidate> python_candidates(const LockedPackage& package);
  std::vector<Release> python_releases(const LockedPackage& package);
  std::vector<Release> search_indexes(const LockedPackage& package);
  const PythonPlatform& platform();

  const Lockfile& lock_;
  const GateOptions& options_;
  bool need_times_;
  GateCache& cache_;
  RegistryConfig config_;
  HttpClient http_;
  std::mutex mutex_;
  std::optional<PythonPlatform> platform_;
};

// The registry that a tarball's URL lies in, if it has the usual form REGISTRY/NAME/-/FILE. Otherwise empty.
std::string registry_of_tarball(const std::string& url, const std::string& name);

}  // namespace pkgward
