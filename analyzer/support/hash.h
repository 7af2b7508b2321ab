#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace pkgward {

// Folds one more value into a running hash. Not for secrets.
constexpr uint64_t mix_hash(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
  return (hash ^ hash >> 29) + 1;
}

// Random for each process.
extern const std::array<uint64_t, 2> kHashKeys;

// The evaluator skips work on a text whose hash it has seen, so an author must not be able to pick a harmless text with
// the hash of a hostile one. The result differs between runs, and nothing may be ordered by it.
inline uint64_t keyed_hash(std::string_view text) {
  const auto fold = [](uint64_t left, uint64_t right) {
    const __uint128_t product = static_cast<__uint128_t>(left) * right;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  const auto load = []<typename Word>(const char* bytes, Word word) -> uint64_t {
    std::memcpy(&word, bytes, sizeof(word));
    return word;
  };
  const char* bytes = text.data();
  size_t left = text.size();
  uint64_t hash = kHashKeys[1];
  for (; left > 16; bytes += 16, left -= 16)
    hash = fold(load(bytes, uint64_t{}) ^ kHashKeys[0], load(bytes + 8, uint64_t{}) ^ hash);
  // The two loads may overlap.
  uint64_t first = 0;
  uint64_t last = 0;
  if (left >= 8) {
    first = load(bytes, uint64_t{});
    last = load(bytes + left - 8, uint64_t{});
  } else if (left >= 4) {
    first = load(bytes, uint32_t{});
    last = load(bytes + left - 4, uint32_t{});
  } else if (left > 0) {
    first = load(bytes, uint8_t{}) << 8 | load(bytes + left / 2, uint8_t{});
    last = load(bytes + left - 1, uint8_t{});
  }
  return mix_hash(fold(first ^ kHashKeys[0], last ^ hash), text.size());
}

}  // namespace pkgward
