#pragma once

#include <string>
#include <string_view>

#include "analyzer/support/error.h"
#include "analyzer/support/limits.h"

namespace pkgward {

class LimitError : public Error {
 public:
  // `what` completes the message "past the limit of N ...", as "entries" does.
  LimitError(const Limits& limits, uint64_t Limits::*limit, std::string_view what);
};

// "64 MiB", or plain bytes where no unit divides the size.
std::string size_text(uint64_t bytes);

// Whether the name alone says that an interpreter would load the file.
bool has_source_extension(std::string_view path);

// What is kept of a file that is streamed past.
constexpr size_t kHeadBytes = 4096;

// Counts what reading one package costs, and throws LimitError once that is too much.
class ReadBudget {
 public:
  explicit ReadBudget(const Limits& limits) : limits_(limits) {}

  const Limits& limits() const { return limits_; }
  void check_entries(uint64_t count) const;
  // Both arguments are running totals, not increments.
  void check_unpacked(uint64_t unpacked, uint64_t packed) const;
  bool holds(std::string_view path, uint64_t size, std::string_view head) const;
  // Decides from a file's first bytes how many of its bytes to hold, and counts those and its name.
  uint64_t bytes_to_hold(std::string_view path, uint64_t size, std::string_view head);
  void hold(uint64_t bytes);

 private:
  Limits limits_;
  uint64_t held_ = 0;
};

}  // namespace pkgward
