#pragma once

#include <map>
#include <memory>
#include <string>

namespace pkgward {

enum class Metric {
  kRequests,
  kRequestSeconds,
  kDownloads,
  kScans,
  kScanSeconds,
  kDecisions,
  kReloads,
  kLostEvents,
  kQueuedScans,
  kCacheBytes,
  kHeld,
  kStalePages,
  kAnnouncements
};

// What Prometheus is told. Threads may share it.
class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  Metrics();
  ~Metrics();

  // Adds to a counter, sets a gauge, or counts an observation in a histogram.
  void record(Metric metric, const Labels& labels = {}, double value = 1);
  std::string text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pkgward
