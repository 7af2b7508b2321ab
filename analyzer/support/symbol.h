#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace pkgward {

// Lets containers keyed by std::string be searched with a view.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
template <typename Mapped>
using TextMap = std::unordered_map<std::string, Mapped, TextHash, std::equal_to<>>;
using TextSet = std::unordered_set<std::string, TextHash, std::equal_to<>>;

// An interned name: equal names of one table are the same pointer.
using Symbol = const std::string*;

class SymbolTable {
 public:
  Symbol intern(std::string_view name) {
    const auto found = names_.find(name);
    return found != names_.end() ? &*found : &*names_.emplace(name).first;
  }

 private:
  TextSet names_;
};

}  // namespace pkgward
