#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>

namespace pkgward {

// One line on standard error. It shows only on a terminal, and only once the work has lasted a while.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { clear(); }

  void update(size_t done, size_t total);
  // Takes the bar off the screen, and keeps it off until the lock is released.
  std::unique_lock<std::mutex> clear();

 private:
  std::mutex mutex_;
  bool enabled_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace pkgward
