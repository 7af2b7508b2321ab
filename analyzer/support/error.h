#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace pkgward {

// Bad input or a refused operation. The text is for users: it names the file and the cause.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace pkgward
