#pragma once

#include <semaphore>
#include <vector>

#include "tools/scan/scanner.h"
#include "tools/scan/spawner.h"

namespace pkgward {

// Scans with rules that may change while the service runs. A Scanner must be made before a process has threads or
// credentials, so each lives in a host: a copy of this process as it was at construction.
class ScanHosts {
 public:
  ScanHosts(const AnalyzerOptions& options, unsigned jobs);

  // As Scanner::scan, for an archive. `analyzer` may differ from `options` in its user rules alone.
  PackageReport scan(const Analyzer& analyzer, const ScanJob& job);
  unsigned jobs() const { return jobs_; }

 private:
  Spawner::Child borrow();

  const unsigned jobs_;
  Spawner spawner_;
  std::counting_semaphore<> free_;
  std::mutex mutex_;
  std::vector<Spawner::Child> idle_;
};

}  // namespace pkgward
