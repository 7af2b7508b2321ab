#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <thread>

#include "tools/mirror/shelf.h"
#include "tools/store/ledger.h"

namespace pkgward {

// An artifact whose report is in the store.
struct Examined {
  Sighting sighting;
  HeldArtifact artifact;
};

// Fetches and scans on threads of its own, so that the work goes on when a client leaves.
class ScanQueue {
 public:
  ScanQueue(unsigned threads, size_t most_queued);
  // Finishes what has started, and drops the rest.
  ~ScanQueue();

  // Callers with the same key share one run of `work`, and get what it gives or throws.
  // Throws Problem 429 if the queue is full, and 503 if `patience` runs out first.
  Examined run(const std::string& key, std::chrono::milliseconds patience, std::function<Examined()> work);
  size_t depth() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Flight {
    std::string key;
    std::function<Examined()> work;
    std::condition_variable landed;
    std::optional<Examined> result;
    std::exception_ptr failure;
    unsigned waiters = 0;
    Clock::time_point ended;
  };

  void serve(const std::stop_token& stop);

  const size_t most_queued_;
  mutable std::mutex mutex_;
  std::condition_variable_any queued_;
  std::map<std::string, std::shared_ptr<Flight>> flights_;
  std::deque<std::shared_ptr<Flight>> waiting_;
  // Failures are not stored, so one that no caller waited for is kept for the client's next attempt.
  std::map<std::string, std::shared_ptr<Flight>> untold_;
  std::vector<std::jthread> threads_;
};

}  // namespace pkgward
