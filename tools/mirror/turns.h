#pragma once

#include <condition_variable>
#include <mutex>

namespace pkgward {

// A semaphore that std::lock_guard can hold.
class Turns {
 public:
  explicit Turns(size_t count) : free_(count) {}

  void lock() {
    std::unique_lock held(mutex_);
    returned_.wait(held, [&] { return free_ > 0; });
    --free_;
  }

  void unlock() {
    const std::lock_guard held(mutex_);
    ++free_;
    returned_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  size_t free_;
};

}  // namespace pkgward
