#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pkgward {

constexpr uint64_t kMiB = uint64_t{1} << 20;

// What one package may cost. Analysis counts steps, never seconds, so that verdicts reproduce.
struct Limits {
  uint64_t unpacked_bytes = 32768 * kMiB;
  uint64_t expansion = 100;  // unpacked bytes for each packed one, once there are many
  uint64_t entries = 250'000;
  uint64_t file_bytes = 64 * kMiB;  // the largest file that is held in memory
  uint64_t held_bytes = 1024 * kMiB;

  uint64_t syntax_depth = 400;
  uint64_t steps = 120'000'000;  // for all the code that runs by itself
  uint64_t value_bytes = 512 * kMiB;
  uint64_t decode_depth = 12;

  // Backstops for a worker process. Passing one is an error, never a verdict.
  uint64_t memory_bytes = 4096 * kMiB;
  uint64_t seconds = 300;
};

struct LimitFlag {
  uint64_t Limits::*limit;
  std::string_view flag;
  bool in_bytes;
  std::string_view bounds;
};

inline constexpr auto kLimitFlags = std::to_array<LimitFlag>({
    {&Limits::unpacked_bytes, "--max-unpacked", true, "Unpacked size of a package"},
    {&Limits::expansion, "--max-expansion", false, "Unpacked bytes for each packed byte, past the first 256 MiB"},
    {&Limits::entries, "--max-entries", false, "Entries in a package"},
    {&Limits::file_bytes, "--max-file", true, "Size of a file that is analysed"},
    {&Limits::held_bytes, "--max-held", true, "Size of all the files of a package that are held in memory"},
    {&Limits::syntax_depth, "--max-syntax-depth", false, "Nesting of source code"},
    {&Limits::steps, "--max-steps", false, "Evaluation steps for the code that runs by itself"},
    {&Limits::value_bytes, "--max-values", true, "Size of the values that evaluation builds"},
    {&Limits::decode_depth, "--max-decode-depth", false, "Layers of code hidden in code"},
    {&Limits::memory_bytes, "--max-memory", true, "Memory of a worker process"},
    {&Limits::seconds, "--max-seconds", false, "Processor seconds for one package"},
});

constexpr std::string_view flag_of(uint64_t Limits::*limit) {
  for (const LimitFlag& row : kLimitFlags) {
    if (row.limit == limit) return row.flag;
  }
  return {};
}

}  // namespace pkgward
