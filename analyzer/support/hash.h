#pragma once

#include <cstdint>

namespace pkgward {

// Folds one more value into a running hash. Not for secrets.
constexpr uint64_t mix_hash(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
  return (hash ^ hash >> 29) + 1;
}

}  // namespace pkgward
