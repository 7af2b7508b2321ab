#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tools/mirror/event_log.h"
#include "tools/mirror/examiner.h"
#include "tools/mirror/health.h"
#include "tools/mirror/options.h"
#include "tools/store/holds.h"

namespace pkgward {

// What the API and the two fronts share. Threads may share it.
class Admission {
 public:
  // For bytes that could not be analysed, the sighting has an error, and there is no artifact.
  struct Answer : Examined {
    std::shared_ptr<const Ruling> ruling;
  };

  Admission(const MirrorOptions& given, ScanHosts& hosts, std::shared_ptr<const Judge> judge);

  std::shared_ptr<const Judge> judge() const;
  void replace_judge(std::shared_ptr<const Judge> judge);

  // pull and submit throw Problem, or another Error for a local fault. `wanted` comes from sighting_at().
  Answer pull(const Sighting& wanted, std::chrono::milliseconds patience);
  Answer submit(HeldArtifact artifact, std::chrono::milliseconds patience);
  // Never scans. Null if the present rules have not judged these bytes.
  std::shared_ptr<const Ruling> look_up(const std::string& sha256);
  // The ruling on an artifact that could not be read.
  std::shared_ptr<const Ruling> rule_on_error(const Judge& judge, const Sighting& sighting);

  // Brings the ledger up to date with a ruling.
  void record(Sighting& sighting, const Ruling& ruling, bool is_recorded);
  // Records that a client asked for a refused artifact, which puts it in the review queue.
  void note_request(Sighting sighting, const Ruling& ruling, const std::string& client);

  // Returns whether the event was written to the audit log.
  bool log(std::string_view event, const nlohmann::ordered_json& details);
  // For events that must not go unlogged. Throws Problem 503 if the write fails.
  void must_log(std::string_view event, const nlohmann::ordered_json& details);
  // Marks the part of the service that `failure` implicates as unhealthy, and returns that part.
  ServicePart blame(const std::exception& failure);
  size_t queue_depth() const { return queue_.depth(); }

  const MirrorOptions& options;
  Metrics metrics;
  Health health;
  EventLog events;
  Store store;
  Ledger ledger{store};
  Holds holds{store};
  Shelf shelf;
  Upstreams upstreams;

 private:
  // Rules on a sighting and records that. Null if the present rules have not judged it.
  std::shared_ptr<const Ruling> settle(const Judge& judge, Sighting& sighting, bool is_recorded);
  // The same for an upload, whose ruling is seldom wanted again and so not kept in memory.
  std::shared_ptr<const Ruling> settle_once(const Judge& judge, Sighting& sighting);
  Answer await(const std::string& place, std::chrono::milliseconds patience,
               std::function<Examined(const Judge&)> examine);
  void probe(ServicePart part);

  mutable std::mutex mutex_;
  std::shared_ptr<const Judge> judge_;
  Examiner examiner_;
  ScanQueue queue_;
};

}  // namespace pkgward
