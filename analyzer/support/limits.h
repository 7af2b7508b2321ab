#pragma once

#include <cstdint>

namespace pkgward {

constexpr uint64_t kMiB = uint64_t{1} << 20;

// What one package may cost. Analysis counts steps, never seconds, so that verdicts reproduce.
struct Limits {
  uint64_t unpacked_bytes = 32768 * kMiB;
  uint64_t entries = 250'000;
  uint64_t file_bytes = 64 * kMiB;  // the largest file that is held in memory
  uint64_t held_bytes = 1024 * kMiB;

  uint64_t syntax_depth = 400;
  uint64_t steps = 20'000'000;  // for all the code that runs by itself
  uint64_t value_bytes = 512 * kMiB;
  uint64_t decode_depth = 12;
};

}  // namespace pkgward
