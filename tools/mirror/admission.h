#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tools/mirror/event_log.h"
#include "tools/mirror/examiner.h"
#include "tools/mirror/options.h"

namespace pkgward {

// What the API and the two fronts share. Threads may share it.
class Admission {
 public:
  struct Answer : Examined {
    std::shared_ptr<const Ruling> ruling;
  };

  Admission(const MirrorOptions& given, ScanHosts& hosts, std::shared_ptr<const Judge> judge);

  std::shared_ptr<const Judge> judge() const;
  void replace_judge(std::shared_ptr<const Judge> judge);

  // These two throw Problem or ScanFailure. The first takes a sighting_at().
  Answer pull(const Sighting& wanted);
  Answer submit(HeldArtifact artifact, std::chrono::seconds patience);
  // Never scans. Null if the present rules have not judged these bytes.
  std::shared_ptr<const Ruling> look_up(const std::string& sha256);
  // For each of a package's releases, given as sighting_of(), why resolution should pass it over, or empty text.
  std::vector<std::string> objections_to(const std::vector<Sighting>& releases);

  void log(std::string_view event, const nlohmann::ordered_json& details);
  size_t queue_depth() const { return queue_.depth(); }

  const MirrorOptions& options;
  Metrics metrics;
  EventLog events;
  Store store;
  Ledger ledger{store};
  Shelf shelf;
  Upstreams upstreams;

 private:
  // Rules on a sighting, and records it if it is new or the outcome has changed.
  std::shared_ptr<const Ruling> settle(const Judge& judge, Sighting sighting, bool is_recorded);
  Answer await(const std::string& place, std::chrono::seconds patience, std::function<Examined(const Judge&)> examine);

  mutable std::mutex mutex_;
  std::shared_ptr<const Judge> judge_;
  Examiner examiner_;
  ScanQueue queue_;
};

}  // namespace pkgward
