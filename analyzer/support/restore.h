#pragma once

#include <utility>

namespace pkgward {

// Gives a variable a value until the end of the scope, however that is left.
template <typename Type>
class Restore {
 public:
  Restore(Type& variable, Type value) : variable_(variable), earlier_(std::exchange(variable, std::move(value))) {}
  ~Restore() { variable_ = std::move(earlier_); }
  Restore(const Restore&) = delete;
  Restore& operator=(const Restore&) = delete;

 private:
  Type& variable_;
  Type earlier_;
};

}  // namespace pkgward
