#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <cstring>
#include <string_view>
#include <utility>

#include "analyzer/support/symbol.h"

namespace pkgward {

// Maps words to flag bits, with a bit filter in front that rejects most absent words. The words must outlive it.
class WordTable {
 public:
  void add(std::string_view word, uint16_t bits) {
    if (word.empty()) return;
    may_hold_.set(slot_of(word));
    words_[word] |= bits;
  }
  bool may_hold(uint16_t slot) const { return may_hold_[slot]; }
  uint16_t find(std::string_view word) const {
    if (!may_hold(slot_of(word))) return 0;
    const auto found = words_.find(word);
    return found == words_.end() ? 0 : found->second;
  }
  size_t size() const { return words_.size(); }

  static uint16_t slot_of(std::string_view word) {
    const auto byte = [&](size_t at) { return static_cast<uint64_t>(static_cast<unsigned char>(word[at])); };
    const uint64_t sample = byte(0) | byte(word.size() / 4) << 8 | byte(word.size() / 2) << 16 |
                            byte(word.size() - 1) << 24 | word.size() << 32;
    return static_cast<uint16_t>(sample * 0x9E3779B97F4A7C15ULL >> 49);
  }

 private:
  static constexpr size_t kSlots = 1 << 15;
  std::bitset<kSlots> may_hold_;
  FlatTextMap<uint16_t> words_;
};

inline bool is_word_byte(char c) {
  return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
}

// One bit for each of 64 bytes, set where a word may have it.
inline uint64_t word_bytes_at(const char* text) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  constexpr uint64_t kLowBits = 0x0101010101010101;
  constexpr uint64_t kGatherLowBits = 0x0102040810204080;
  uint64_t mask = 0;
  for (size_t at = 0; at < 64; at += sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, text + at, sizeof(bytes));
    const auto fits = ((bytes | 32) - 'a' < 26) | (bytes - '0' < 10) | (bytes == '_') | (bytes == '$');
    const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(fits);
    mask |= ((low & kLowBits) * kGatherLowBits >> 56 | (high & kLowBits) * kGatherLowBits >> 56 << 8) << at;
  }
  return mask;
}

// Calls `visit(begin, end)` for each word of ASCII letters, digits, `_` and `$` in that part of the text, until it
// returns false. Bytes are classified 64 at a time, so that the cost is by word and not by byte.
template <typename Visit>
void for_each_word(std::string_view text, size_t from, size_t to, Visit visit) {
  constexpr size_t kBlock = 64;
  size_t begin = 0;
  uint64_t in_word = 0;
  for (size_t at = from; at <= to; at += kBlock) {
    uint64_t mask = 0;
    if (at + kBlock <= text.size()) {
      mask = word_bytes_at(text.data() + at);
    } else {
      std::array<char, kBlock> last{};
      text.substr(at).copy(last.data(), kBlock);
      mask = word_bytes_at(last.data());
    }
    if (to - at < kBlock) mask &= (uint64_t{1} << (to - at)) - 1;
    const uint64_t after_word = mask << 1 | in_word;
    uint64_t starts = mask & ~after_word;
    for (uint64_t ends = ~mask & after_word; ends != 0; ends &= ends - 1) {
      if (std::exchange(in_word, 0) == 0) {
        begin = at + std::countr_zero(starts);
        starts &= starts - 1;
      }
      if (!visit(begin, at + std::countr_zero(ends))) return;
    }
    if (starts != 0) begin = at + std::countr_zero(starts);
    in_word = mask >> (kBlock - 1);
  }
}

template <typename Visit>
void for_each_word(std::string_view text, Visit visit) {
  for_each_word(text, 0, text.size(), visit);
}

}  // namespace pkgward
