#pragma once

#include <mutex>

#include "tools/gate/cache.h"
#include "tools/gate/python_targets.h"
#include "tools/registry/releases.h"

namespace pkgward {

// One archive that a locked package may be installed from. `url` is a path for a local one.
struct Candidate : Release {
  std::string metadata_fault;  // why the registry's metadata for it is missing
  // The index gave no hash to compare, so only a download tells whether the lock file admits this file.
  bool unconfirmed = false;
  bool is_as_listed = false;  // the registry itself gives this URL or hash for the version
  bool is_spare = false;      // an sdist that is not built, because a wheel fits
  std::string subfolder;
  bool may_be_no_package = false;  // the root of an archive whose package is in a subfolder
  std::string commit;              // of a repository, if the lock file fixes it
  std::string git_fault;           // why a repository was not scanned, or only in part
};

// Finds and fetches the archives of one lock file's packages. Threads may share it.
class Sources {
 public:
  Sources(const Lockfile& lock, const GateOptions& options, bool need_times, GateCache& cache);

  // At least one, or else it throws Error.
  std::vector<Candidate> candidates(const LockedPackage& package);
  // The archive's SHA-256, if that is known without fetching it.
  std::optional<std::string> known_digest(const Candidate& candidate);
  // Throws Error if it cannot be fetched, has another hash, or is no archive. Sets the git_fault of a repository.
  Artifact fetch(const LockedPackage& package, Candidate& candidate);

  // Every release of `name` in the registry that the package comes from.
  std::vector<Release> releases_beside(const LockedPackage& package, const std::string& name);

  // What the client would choose for a range. These throw an Error that is_not_found() if there is nothing.
  Release resolve_npm(const std::string& name, const std::string& range);
  // `preferred` may name a version, which counts if it fits.
  std::string resolve_python(const LockedPackage& package, const PythonPlatform& target,
                             const std::function<std::string()>& preferred);
  const PythonTargets& python_targets();

  const RegistryConfig& config() const { return config_; }

 private:
  // Caches the answers of `ask`. A cached answer that is not `lasting` is used only offline.
  std::vector<Release> remembered(const std::string& question, bool lasting,
                                  const std::function<std::vector<Release>()>& ask);
  std::string place_of(const std::string& location) const;
  // Expands ${VARIABLE}, unless the lock file is untrusted.
  std::string expanded(const std::string& text) const;
  Artifact obtain(const LockedPackage& package, Candidate& candidate, const ArtifactCache& artifacts);
  Candidate git_candidate(const LockedPackage& package);

  Candidate npm_candidate(const LockedPackage& package);
  // Empty if the lock file names none for the package.
  std::string named_npm_registry(const LockedPackage& package);
  Release npm_release(const LockedPackage& package);

  std::vector<Candidate> python_candidates(const LockedPackage& package);
  std::vector<Release> python_releases(const LockedPackage& package);
  std::vector<Release> search_indexes(const LockedPackage& package);
  std::vector<Release> search_pages(const std::vector<std::string>& pages, const std::string& name);
  std::string choose_version(const std::vector<Release>& releases, const LockedPackage& package,
                             const PythonPlatform& target) const;
  // Whether one of pip's options that list packages, such as "no-binary", covers this one.
  bool option_covers(const std::string& option, const std::string& name) const;
  void mark_spare_sdists(const LockedPackage& package, std::vector<Candidate>& files);

  const Lockfile& lock_;
  const GateOptions& options_;
  bool need_times_;
  GateCache& cache_;
  RegistryConfig config_;
  HttpClient http_;
  std::mutex mutex_;
  std::optional<PythonTargets> targets_;
  std::vector<std::string> locked_indexes_;  // those that the entries name, the commonest first
  std::mutex pages_mutex_;
  std::map<std::string, std::vector<Release>> pages_;
};

// The client's own settings, with the gate's flags for fetching. They refer to `config`.
HttpOptions http_options_in(const RegistryConfig& config, const GateOptions& options);

// The registry that a tarball's URL lies in, if it has the usual form REGISTRY/NAME/-/FILE. Otherwise empty.
std::string registry_of_tarball(const std::string& url, const std::string& name);

}  // namespace pkgward
