#pragma once

#include <vector>

#include "tools/mirror/turns.h"
#include "tools/scan/channel.h"
#include "tools/scan/scanner.h"

namespace pkgward {

// A process that is started under this name must call run_scan_host() and nothing else.
inline constexpr std::string_view kScanHostName = "pkgward-host";
int run_scan_host();

// Scans with rules that may change while the service runs. A Scanner must be made before a process has threads or
// credentials, so each runs in a host: a fresh exec of this program. A host that dies is replaced.
class ScanHosts {
 public:
  explicit ScanHosts(unsigned jobs);
  ~ScanHosts();

  // As Scanner::scan_unless_lost, for an archive. It throws only if a new host is lost too.
  PackageReport scan(const Analyzer& analyzer, const ScanJob& job);
  // Throws WorkerLost unless a new host's worker answers.
  static void probe(const Analyzer& analyzer);
  unsigned jobs() const { return jobs_; }

 private:
  class Host;

  const unsigned jobs_;
  Turns turns_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Host>> idle_;
};

}  // namespace pkgward
