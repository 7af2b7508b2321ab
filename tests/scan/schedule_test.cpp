#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <mutex>
#include <set>

#include "analyzer/support/error.h"
#include "tools/scan/scanner.h"

namespace pkgward {
namespace {

PackageReport numbered_report(size_t index) { return {.score = static_cast<int>(index)}; }

TEST(Schedule, KeepsTheOrderAndRunsABoundedWayAhead) {
  constexpr size_t kCount = 5000;
  std::atomic<int> produced = 0;
  int consumed = 0;
  int lead = 0;
  scan_in_order(
      kCount, 4, [&](size_t index) { return ++produced, numbered_report(index); },
      [&](const PackageReport& report) {
        EXPECT_EQ(report.score, consumed++);
        lead = std::max(lead, produced - consumed);
      },
      [](size_t index) { return uint64_t{index % 7} << 20; });
  EXPECT_EQ(consumed, kCount);
  EXPECT_LE(lead, 1024);
}

TEST(Schedule, StartsOnlyHalfOfTheThreadsOnTheHeaviest) {
  std::latch all_started(4);
  std::mutex mutex;
  std::set<size_t> first;
  const auto produce = [&](size_t index) {
    {
      const std::lock_guard lock(mutex);
      if (first.size() == 4) return numbered_report(index);
      first.insert(index);
    }
    all_started.arrive_and_wait();
    return numbered_report(index);
  };
  scan_in_order(
      10, 4, produce, [](const PackageReport&) {}, [](size_t index) { return uint64_t{index + 1} << 30; });
  EXPECT_EQ(first, (std::set<size_t>{0, 1, 8, 9}));
}

TEST(Schedule, PassesOnFailuresFromEitherSide) {
  const auto failing = [](size_t index) { return index == 40 ? throw Error("no report") : numbered_report(index); };
  EXPECT_THROW(scan_in_order(3000, 3, failing, [](const PackageReport&) {}), Error);
  EXPECT_THROW(scan_in_order(3000, 3, numbered_report, [](const PackageReport&) { throw Error("disk full"); }), Error);
}

}  // namespace
}  // namespace pkgward
