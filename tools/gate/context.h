#pragma once

#include "tools/gate/closure.h"
#include "tools/judge/policy_judge.h"

namespace pkgward {

// The gate's ways to scan what belongs to one lock file. Each uses the store.
struct LockScans {
  const Lockfile& lock;
  Sources& sources;
  std::function<ScanJob(size_t package, const Candidate&)> job_for;
  std::function<std::vector<ScannedFile>(size_t package)> scan_package;
  std::function<PackageReport(const LockedPackage&, const Candidate&, const ScanJob&)> scan_whole;
  // Runs a partial or linked scan, which is not stored as the archive's verdict. On a cache miss, `complete` fills in
  // the job's paths.
  std::function<PackageReport(const std::optional<std::string>& sha256, ScanJob,
                              const std::function<void(ScanJob&)>& complete)>
      scan_aside;
};

// Extends the gate's reports by comparing with earlier releases and following dependencies. Threads may share it.
class GateContext {
 public:
  GateContext(const Analyzer& analyzer, const Policy& policy, const GateOptions& options, GateCache& cache)
      : analyzer_(analyzer), policy_(policy), options_(options), cache_(cache) {}

  // As Gate::compare_with.
  void give_past(std::vector<ScannedFile> files) { given_past_ = std::move(files); }
  void compare_with_given(PackageReport& report, const std::string& filename) const;

  void list_files(const LockScans& scans, size_t index, ScannedFile& file) const;
  // Sets ScannedFile::tree where there is something to follow.
  void follow_members(const LockScans& scans, Closure& closure) const;
  // Adds to the file's report and to `seen`. `old_files` are those of the version that it replaces.
  void add_to(const LockScans& scans, size_t index, const Listing& listing, const std::vector<ScannedFile>& old_files,
              ScannedFile& file, std::vector<Observation>& seen) const;
  // Recompute the behaviour digests of approved archives when no stored digest matches a failing report.
  // remeasure_given uses only the files from give_past, and fetches nothing.
  Remeasured remeasure_given(const PackageReport& report) const;
  Remeasured remeasure(const LockScans& scans, const LockedPackage& package, const Listing& listing,
                       const PackageReport& report) const;

 private:
  void add_past(const LockScans& scans, const LockedPackage& package, const Listing& listing,
                const ScannedFile* replaced, ScannedFile& file) const;
  void compare(PackageReport& report, const ScannedFile& old) const;

  const Analyzer& analyzer_;
  const Policy& policy_;
  const GateOptions& options_;
  GateCache& cache_;
  std::optional<std::vector<ScannedFile>> given_past_;
};

}  // namespace pkgward
