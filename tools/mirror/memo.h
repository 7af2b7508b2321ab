#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

namespace pkgward {

// Keeps values for a while, within about `most_bytes`. Threads may share it.
template <typename Value>
class Memo {
 public:
  explicit Memo(size_t most_bytes) : most_bytes_(most_bytes) {}

  std::shared_ptr<const Value> find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (auto older = previous_.extract(key)) add(key, std::move(older.mapped()));
    for (const Entries* entries : {&current_, &previous_}) {
      const auto found = entries->find(key);
      if (found != entries->end()) return Clock::now() < found->second.until ? found->second.value : nullptr;
    }
    return nullptr;
  }

  void keep(const std::string& key, std::shared_ptr<const Value> value, size_t bytes, std::chrono::seconds lifetime) {
    constexpr size_t kEntryBytes = 256;
    const std::lock_guard lock(mutex_);
    previous_.erase(key);
    add(key, {std::move(value), bytes + key.size() + kEntryBytes, Clock::now() + lifetime});
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Kept {
    std::shared_ptr<const Value> value;
    size_t bytes = 0;
    Clock::time_point until;
  };
  using Entries = std::unordered_map<std::string, Kept>;

  // Approximates LRU with two generations: when the current one fills half of the room, the previous one is dropped.
  void add(const std::string& key, Kept kept) {
    bytes_ += kept.bytes;
    current_[key] = std::move(kept);
    if (bytes_ <= most_bytes_ / 2) return;
    previous_ = std::exchange(current_, {});
    bytes_ = 0;
  }

  const size_t most_bytes_;
  std::mutex mutex_;
  Entries current_;
  Entries previous_;
  size_t bytes_ = 0;
};

}  // namespace pkgward
