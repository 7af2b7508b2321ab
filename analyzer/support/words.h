#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <string_view>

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

// Calls `visit(begin, end)` for each word of ASCII letters, digits, `_` and `$`, until it returns false.
// Bytes are classified 64 at a time, which the compiler vectorises, so that the cost is by word and not by byte.
template <typename Visit>
void for_each_word(std::string_view text, Visit visit) {
  constexpr size_t kBlock = 64;
  constexpr uint64_t kGatherLowBits = 0x0102040810204080;
  size_t begin = 0;
  uint64_t in_word = 0;
  for (size_t at = 0; at <= text.size(); at += kBlock) {
    std::array<char, kBlock> bytes{};
    text.substr(at).copy(bytes.data(), kBlock);
    for (char& c : bytes) {
      const auto is_letter = static_cast<uint8_t>(static_cast<uint8_t>((c | 32) - 'a') < 26);
      const auto is_digit = static_cast<uint8_t>(static_cast<uint8_t>(c - '0') < 10);
      c = static_cast<char>(is_letter | is_digit | static_cast<uint8_t>(c == '_') | static_cast<uint8_t>(c == '$'));
    }
    uint64_t mask = 0;
    for (const uint64_t eight : std::bit_cast<std::array<uint64_t, kBlock / 8>>(bytes)) {
      mask = mask >> 8 | (eight * kGatherLowBits & uint64_t{0xFF} << 56);
    }
    for (uint64_t edges = mask ^ (mask << 1 | in_word); edges != 0; edges &= edges - 1) {
      const size_t edge = at + std::countr_zero(edges);
      if ((in_word ^= 1) != 0) {
        begin = edge;
      } else if (!visit(begin, edge)) {
        return;
      }
    }
  }
}

}  // namespace pkgward
