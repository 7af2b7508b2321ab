#include "analyzer/ecosystem/names.h"

#include <algorithm>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

std::string without_any_of(std::string text, std::string_view characters) {
  std::erase_if(text, [&](char c) { return characters.find(c) != std::string_view::npos; });
  return text;
}

bool one_edit_apart(std::string_view one, std::string_view other) {
  while (!one.empty() && !other.empty() && one.front() == other.front()) {
    one.remove_prefix(1);
    other.remove_prefix(1);
  }
  while (!one.empty() && !other.empty() && one.back() == other.back()) {
    one.remove_suffix(1);
    other.remove_suffix(1);
  }
  if (one.size() <= 1 && other.size() <= 1) return true;
  return one.size() == 2 && other.size() == 2 && one[0] == other[1] && one[1] == other[0];
}

}  // namespace

std::string canonical_name(std::string_view name) {
  std::string canonical;
  for (const char c : lowercase(name)) {
    if (c != '-' && c != '_' && c != '.') {
      canonical += c;
    } else if (!canonical.ends_with('-')) {
      canonical += '-';
    }
  }
  return canonical;
}

bool names_look_alike(std::string_view one, std::string_view other) {
  constexpr size_t kShortestName = 5;
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::string_view kSeparators = "-@/";
  if (std::min(one.size(), other.size()) < kShortestName) return false;
  // One publisher owns a whole scope.
  if (one.starts_with('@') && other.starts_with(one.substr(0, one.find('/') + 1))) return false;
  const std::string first = canonical_name(one);
  const std::string second = canonical_name(other);
  if (without_any_of(first, kDigits) == without_any_of(second, kDigits)) return false;
  return one_edit_apart(first, second) || without_any_of(first, kSeparators) == without_any_of(second, kSeparators);
}

}  // namespace pkgward
