#pragma once

#include <string_view>
#include <vector>

#include "analyzer/model/api_models.h"

namespace pkgward {

// A set of words that is quick to say no.
class WordSet {
 public:
  bool insert(std::string_view word);
  bool contains(std::string_view word) const { return may_hold_[slot_of(word)] && words_.contains(word); }
  size_t size() const { return words_.size(); }

 private:
  static size_t slot_of(std::string_view word) {
    const auto byte = [&](size_t at) { return static_cast<size_t>(static_cast<unsigned char>(word[at])); };
    return ((byte(0) * 131 + byte(word.size() / 2)) * 131 + byte(word.size() - 1) + word.size() * 7919) % kSlots;
  }

  static constexpr size_t kSlots = 1 << 15;
  std::vector<bool> may_hold_ = std::vector<bool>(kSlots);
  TextSet words_;
};

// What one pass over the bytes of a source file tells, without parsing it.
struct Survey {
  std::vector<uint32_t> hits;                // where the wanted words are, and the marks of hidden names
  std::vector<std::string_view> specifiers;  // what JavaScript seems to import

  bool has_hit_in(uint32_t begin, uint32_t end) const;
};

Survey survey_source(std::string_view text, const WordSet& wanted, const WordSet* more = nullptr);

}  // namespace pkgward
