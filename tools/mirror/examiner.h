#pragma once

#include "tools/mirror/judge.h"
#include "tools/mirror/metrics.h"
#include "tools/mirror/scan_hosts.h"
#include "tools/mirror/scan_queue.h"
#include "tools/mirror/upstreams.h"

namespace pkgward {

// The bytes could not be analysed, so nothing can admit them.
class ScanFailure : public Error {
 public:
  explicit ScanFailure(Sighting unreadable) : Error("{}", unreadable.error), sighting(std::move(unreadable)) {}

  Sighting sighting;
};

// Scans an artifact and stores its report. Methods throw ScanFailure, Problem for an upstream's fault, and any other
// Error for a local one.
struct Examiner {
  // Fetches what an upstream has at the sighting's place.
  Examined fetch(const Judge& judge, const Sighting& wanted);
  // For an artifact that is already on disk. The sighting's key.context must be set.
  Examined examine(const Judge& judge, Sighting sighting, HeldArtifact artifact);
  // Whether the store still has the registry manifest that the sighting's key.context was made from.
  bool knows_context(const Sighting& sighting);

  ScanHosts& hosts;
  Store& store;
  Shelf& shelf;
  Upstreams& upstreams;
  Metrics& metrics;
};

}  // namespace pkgward
