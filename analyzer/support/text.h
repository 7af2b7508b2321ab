#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
bool is_ascii(std::string_view text);
std::string_view without_bom(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Gives %41 as A, and leaves a faulty escape as it is.
std::string percent_decoded(std::string_view text);
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
// Unlike find_first_of, it makes no call for each byte.
inline bool contains_any(std::string_view text, std::string_view bytes) {
  return std::ranges::any_of(bytes, [&](char byte) { return text.find(byte) != std::string_view::npos; });
}
// As one word for a POSIX shell.
std::string single_quoted(std::string_view text);

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

// Lone surrogates are encoded too, because JavaScript strings hold them.
void append_utf8(std::string& text, char32_t code_point);
// Reads one code point and moves `position` past it. An invalid byte reads as its own value.
char32_t next_code_point(std::string_view text, size_t& position);

// Spells control, invisible and direction-changing characters and invalid bytes as escapes, so that the result is
// one line of valid UTF-8 that shows what it holds. Applying it twice changes nothing more.
std::string printable(std::string_view text);
// At most `limit` bytes, cut between characters, with an ellipsis where something was cut.
std::string shortened(std::string_view text, size_t limit);

}  // namespace pkgward
