#include "analyzer/flow/survey.h"

#include <algorithm>
#include <array>

namespace pkgward {
namespace {

constexpr auto kIsWordByte = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 256; ++c)
    table[c] = (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
  return table;
}();

bool is_word_byte(char c) { return kIsWordByte[static_cast<unsigned char>(c)]; }

// `\x65` or `\u0065` for a letter, which no honest writer needs.
bool escapes_letter(std::string_view word) {
  const std::string_view digits = word.starts_with("u00") ? word.substr(3)
                                  : word.starts_with('x') ? word.substr(1)
                                                          : "";
  return digits.size() >= 2 && (digits[0] == '6' || (digits[0] == '7' && digits[1] <= '9'));
}

std::string_view specifier_after(std::string_view text, size_t at) {
  constexpr size_t kLongest = 512;
  const std::string_view rest = text.substr(at, kLongest);
  const size_t open = rest.find_first_not_of("( \t\r\n");
  if (open == std::string_view::npos || (rest[open] != '"' && rest[open] != '\'' && rest[open] != '`')) return {};
  return rest.substr(open + 1, rest.find(rest[open], open + 1) - open - 1);
}

}  // namespace

bool WordSet::insert(std::string_view word) {
  if (word.empty()) return false;
  may_hold_[slot_of(word)] = true;
  return words_.emplace(word).second;
}

bool Survey::has_hit_in(uint32_t begin, uint32_t end) const {
  const auto first = std::ranges::lower_bound(hits, begin);
  return first != hits.end() && *first < end;
}

Survey survey_source(std::string_view text, const WordSet& wanted, const WordSet* more) {
  Survey survey;
  for (size_t at = 0; at < text.size();) {
    if (!is_word_byte(text[at])) {
      ++at;
      continue;
    }
    const size_t begin = at;
    while (at < text.size() && is_word_byte(text[at])) ++at;
    const std::string_view word = text.substr(begin, at - begin);
    const bool is_escape = begin > 0 && text[begin - 1] == '\\' && escapes_letter(word);
    const bool is_indexed = at < text.size() && text[at] == '[' && wanted.contains(text.substr(begin, word.size() + 1));
    if (is_escape || is_indexed || wanted.contains(word) || (more != nullptr && more->contains(word)))
      survey.hits.push_back(static_cast<uint32_t>(begin));
    if (word == "require" || word == "from" || word == "import") {
      const std::string_view specifier = specifier_after(text, at);
      if (!specifier.empty()) survey.specifiers.push_back(specifier);
      const size_t end = specifier.empty() ? at : specifier.data() + specifier.size() + 1 - text.data();
      const bool is_computed = word != "from" && text.substr(at).starts_with('(') &&
                               !text.substr(std::min(end, text.size())).starts_with(')');
      if (is_computed) survey.hits.push_back(static_cast<uint32_t>(begin));
    }
  }
  return survey;
}

}  // namespace pkgward
