#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "analyzer/support/terms.h"

namespace pkgward {

enum class ServicePart : uint8_t { kWorkers, kCache, kStore, kLog };
template <>
inline constexpr auto kTermNames<ServicePart> = std::to_array<std::string_view>({"workers", "cache", "store", "log"});

// Which parts of the service have failed. Only /healthz reads it: no request is refused on its account. Threads may
// share it.
class Health {
 public:
  // `probe` throws unless the part works.
  explicit Health(std::function<void(ServicePart)> probe) : probe_(std::move(probe)) {}

  void note_failure(ServicePart part) { failed_at_[static_cast<size_t>(part)] = Clock::now(); }
  // Those that failed a moment ago, or have failed every probe since.
  std::vector<std::string> faults();

 private:
  using Clock = std::chrono::steady_clock;

  std::function<void(ServicePart)> probe_;
  std::array<std::atomic<Clock::time_point>, kTermNames<ServicePart>.size()> failed_at_{};
  std::mutex probing_;
  Clock::time_point cache_probed_;
};

}  // namespace pkgward
