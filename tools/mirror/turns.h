#pragma once

#include <semaphore>

namespace pkgward {

// A semaphore that std::lock_guard can hold.
class Turns {
 public:
  explicit Turns(size_t count) : free_(static_cast<ptrdiff_t>(count)) {}

  void lock() { free_.acquire(); }
  void unlock() { free_.release(); }

 private:
  std::counting_semaphore<> free_;
};

}  // namespace pkgward
