#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/store/store.h"

namespace pkgward {

// A digest's place in the queue.
struct QueuePlace {
  int risk = 0;
  std::string sha256;
};

// How often one client has asked for a refused digest.
struct Requester {
  std::string client;
  uint64_t times = 0;
  std::string earliest;
  std::string latest;
};

// The digests that the mirror refuses and nobody has decided on. Every method throws Error if the database fails.
class Holds {
 public:
  explicit Holds(Store& store) : database_(store.database()) {}

  // Which decisions count.
  struct Terms {
    std::string day;
    bool approvals_carry = false;
  };
  // The highest risk first. `after` is the last entry of the previous page.
  std::vector<QueuePlace> page(const Terms& terms, const std::optional<QueuePlace>& after, size_t most);
  size_t count(const Terms& terms);

  void note_request(const std::string& sha256, const std::string& client, const std::string& time);
  // Those who asked most often first.
  std::vector<Requester> requesters(const std::string& sha256);

  // Queues a webhook post, once for each digest until forget_announcement(). Times are seconds since 1970.
  void announce(const std::string& sha256);
  void forget_announcement(const std::string& sha256);
  // Returns a digest that is due, and postpones it with exponential backoff, so that no other replica takes it too.
  std::optional<std::string> claim_announcement(int64_t now);
  void finish_announcement(const std::string& sha256);

 private:
  Database& database_;
};

}  // namespace pkgward
