#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "tools/scan/scanner.h"

namespace pkgward {
namespace {

// Work runs at most this far ahead of the next report to hand over, which bounds the reports that wait in memory.
constexpr size_t kLookAhead = 1024;
// Items lighter than this start in their order, so that reports keep flowing.
constexpr uint64_t kHeavyWeight = uint64_t{256} << 10;

class Schedule {
 public:
  Schedule(size_t count, const std::function<uint64_t(size_t)>& weight) : count_(count), weight_(weight) { admit(); }

  void work(const std::function<PackageReport(size_t)>& produce, bool heaviest_first) {
    try {
      while (const std::optional<size_t> index = take(heaviest_first)) {
        PackageReport report = produce(*index);
        const std::lock_guard lock(mutex_);
        finished_.emplace(*index, std::move(report));
        if (*index == consumed_) report_ready_.notify_one();
      }
    } catch (...) {
      stop(std::current_exception());
    }
  }

  PackageReport next_report() {
    std::unique_lock lock(mutex_);
    report_ready_.wait(lock, [&] { return failure_ || finished_.contains(consumed_); });
    if (failure_) std::rethrow_exception(failure_);
    PackageReport report = std::move(finished_.extract(consumed_++).mapped());
    admit();
    return report;
  }

  void stop(const std::exception_ptr& failure) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = failure;
    work_ready_.notify_all();
    report_ready_.notify_one();
  }

 private:
  struct Waiting {
    uint64_t weight;
    size_t index;
    auto operator<=>(const Waiting& other) const = default;
  };

  void admit() {
    for (; admitted_ < std::min(count_, consumed_ + kLookAhead); ++admitted_) {
      const uint64_t weight = weight_ ? weight_(admitted_) : 0;
      waiting_.insert({weight < kHeavyWeight ? 0 : weight, admitted_});
      work_ready_.notify_all();
    }
  }

  std::optional<size_t> take(bool heaviest_first) {
    std::unique_lock lock(mutex_);
    work_ready_.wait(lock, [&] { return failure_ || !waiting_.empty() || admitted_ == count_; });
    if (failure_ || waiting_.empty()) return std::nullopt;
    const auto heaviest = std::prev(waiting_.end());
    return waiting_.extract(heaviest_first && heaviest->weight > 0 ? heaviest : waiting_.begin()).value().index;
  }

  const size_t count_;
  const std::function<uint64_t(size_t)>& weight_;
  std::mutex mutex_;
  std::condition_variable work_ready_;
  std::condition_variable report_ready_;
  std::set<Waiting> waiting_;
  std::map<size_t, PackageReport> finished_;
  size_t admitted_ = 0;
  size_t consumed_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void scan_in_order(size_t count, unsigned threads, const std::function<PackageReport(size_t)>& produce,
                   const std::function<void(PackageReport)>& consume, const std::function<uint64_t(size_t)>& weight) {
  if (count <= 1 || threads <= 1) {
    for (size_t i = 0; i < count; ++i) consume(produce(i));
    return;
  }
  Schedule schedule(count, weight);
  std::vector<std::jthread> pool;
  try {
    // Heavy items take the most memory, so only half of the threads start with them.
    for (size_t i = 0; i < std::min<size_t>(threads, count); ++i)
      pool.emplace_back([&, i] { schedule.work(produce, i % 2 == 0); });
    for (size_t i = 0; i < count; ++i) consume(schedule.next_report());
  } catch (...) {
    schedule.stop(std::current_exception());
    throw;
  }
}

}  // namespace pkgward
