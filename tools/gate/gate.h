#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/lockfile/lockfile.h"
#include "tools/policy/policy.h"
#include "tools/registry/config.h"
#include "tools/scan/scanner.h"

namespace pkgward {

struct GateOptions {
  RegistryOverrides registries;
  bool offline = false;
  bool no_cache = false;                      // neither read nor write the store and the artifact cache
  bool all_files = false;                     // every file of a Python release, not only those for this platform
  bool need_artifacts = false;                // put each archive on disk even if its verdict is in the store
  bool lists_files = false;                   // fill in each report's `files`
  std::string store;                          // empty for the user's own
  std::string python;                         // the interpreter whose wheels count; empty for python3 on the PATH
  std::vector<std::string> python_versions;   // the Pythons to judge for, which need not be installed
  std::vector<std::string> python_platforms;  // and their systems
  std::vector<std::filesystem::path> osv;     // beside those of the policy
  unsigned retries = 3;
  unsigned timeout_seconds = 30;
  // Called as packages finish, from any thread but one at a time.
  std::function<void(size_t done, size_t total)> progress;
  // Called for problems that change no verdict, such as a cache that cannot be written.
  std::function<void(const std::string&)> warn;
};

// One scanned archive. A Python package has one for each of its files.
struct GatedArtifact {
  size_t package = 0;    // an index into Lockfile::packages
  PackageReport report;  // with its origin, and with the policy applied
  std::string filename;  // as published
  // With need_artifacts: the very bytes that were scanned, for as long as the gate lives. For a folder, the folder.
  // For a git dependency, a tar archive of the commit. Empty after an error.
  std::filesystem::path path;
  std::vector<Hash> hashes;  // those that the bytes were checked against
};

// The VerdictKey::context under which a job's report is stored.
std::string context_of(const ScanJob& job);

// Fetches, verifies, scans and judges. The scanner and the policy must outlive it.
class Gate {
 public:
  Gate(Scanner& scanner, const Policy& policy, GateOptions options);
  ~Gate();

  // Passes the artifacts to `consume` in the lock file's order. A package that cannot be fetched gets the verdict
  // `error`. With `base`, only packages that it lacks are checked, each compared with the version that it replaces.
  void check(const Lockfile& lock, const std::function<void(GatedArtifact)>& consume, const Lockfile* base = nullptr);
  std::vector<GatedArtifact> check(const Lockfile& lock);
  std::vector<GatedArtifact> check_some(const Lockfile& lock, const std::function<bool(const LockedPackage&)>& wanted);
  // As check, and also for all that the client would fetch beyond the entries: dependencies that have none, and build
  // requirements. These come last, and an artifact's `package` may then lie past the end of Lockfile::packages.
  using ProjectConsumer = std::function<void(const LockedPackage&, GatedArtifact)>;
  void check_project(const Lockfile& lock, const ProjectConsumer& consume, const Lockfile* base = nullptr);
  // The same for local packages.
  void check(const std::vector<ScanJob>& jobs, const std::function<void(PackageReport)>& consume);

  // From now on every package is compared with `earlier`, not with a release from the registry. An empty list turns the
  // comparison off.
  void compare_with(const std::vector<GatedArtifact>& earlier);
  // The version that the lock file's first package would be compared with. Throws Error if there is none.
  std::string earlier_version(const Lockfile& lock);

  // The expired waivers, each as "file:line: why". With `whole_project`, also the unused ones that are not inherited.
  std::vector<std::string> stale_waivers(bool whole_project) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pkgward
