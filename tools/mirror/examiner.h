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

// Brings an artifact's report into the store. Methods throw ScanFailure, Problem for an upstream's fault, and any
// other Error for this machine's.
struct Examiner {
  // Fetches what an upstream has at the sighting's place.
  Examined fetch(const Judge& judge, const Sighting& wanted);
  // For bytes that are at hand, and a sighting that knows its context.
  Examined examine(const Judge& judge, Sighting sighting, HeldArtifact artifact);
  // Whether the store still has what the upstream said of it.
  bool knows_context(const Sighting& sighting);

  ScanHosts& hosts;
  Store& store;
  Shelf& shelf;
  Upstreams& upstreams;
  Metrics& metrics;
};

}  // namespace pkgward
