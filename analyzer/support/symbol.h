#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "analyzer/support/hash.h"

namespace pkgward {

// Lets containers keyed by std::string be searched with a view.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
template <typename Mapped>
using TextMap = std::unordered_map<std::string, Mapped, TextHash, std::equal_to<>>;
using TextSet = std::unordered_set<std::string, TextHash, std::equal_to<>>;

struct KeyedHash {
  size_t operator()(std::string_view text) const { return keyed_hash(text); }
};

// Quicker, but it borrows its keys, an insertion moves the other entries, and their order differs between runs.
template <typename Mapped>
using FlatTextMap = tsl::robin_map<std::string_view, Mapped, KeyedHash, std::equal_to<>,
                                   std::allocator<std::pair<std::string_view, Mapped>>, true>;

struct Name : std::string {
  uint32_t number = 0;  // in the order of interning, so that an array can hold what is known of each
};

// An interned name: equal names of one table are the same pointer.
using Symbol = const Name*;

class SymbolTable {
 public:
  Symbol intern(std::string_view name) {
    if (const Symbol known = find(name)) return known;
    return *symbols_.insert(&names_.emplace_back(Name{std::string(name), static_cast<uint32_t>(names_.size())})).first;
  }

  // Null if nothing has that name.
  Symbol find(std::string_view name) const {
    const auto found = symbols_.find(name);
    return found == symbols_.end() ? nullptr : *found;
  }

 private:
  struct Hash : KeyedHash {
    using KeyedHash::operator();
    size_t operator()(Symbol name) const { return keyed_hash(*name); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Symbol one, Symbol other) const { return one == other; }
    bool operator()(Symbol one, std::string_view other) const { return *one == other; }
  };

  std::deque<Name> names_;
  tsl::robin_set<Symbol, Hash, Equal, std::allocator<Symbol>, true> symbols_;
};

}  // namespace pkgward
