// It goes by brackets and line ends alone, which serves all the languages and needs no tree.

#include "analyzer/match/statement.h"

#include <algorithm>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMostBefore = 200;
constexpr size_t kMostAfter = 320;
constexpr size_t kShortLine = 160;
constexpr std::string_view kBlanks = " \t\r\n";

char last_mark(std::string_view text) {
  const size_t at = text.find_last_not_of(kBlanks);
  return at == std::string_view::npos ? ';' : text[at];
}

bool is_one_of(char c, std::string_view marks) { return marks.find(c) != std::string_view::npos; }

// Whether what follows `text` belongs to the same expression.
bool goes_on(std::string_view text) {
  const char last = last_mark(text);
  if (last != '{') return is_one_of(last, ",([=+&|?\\");
  return is_one_of(last_mark(text.substr(0, text.rfind('{'))), ",([=:?");
}

bool starts_with_member(std::string_view text) {
  const size_t at = text.find_first_not_of(kBlanks);
  return at != std::string_view::npos && text[at] == '.' && !text.substr(at).starts_with("./");
}

size_t start_of(std::string_view text, size_t offset, bool joins_lines) {
  const size_t least = offset - std::min(offset, kMostBefore);
  const std::string_view window = text.substr(least, offset - least);
  size_t begin = window.rfind('\n') + 1;
  if (window.size() - begin > kShortLine) {
    // Minified code has no lines.
    const size_t end = window.rfind(';');
    begin = end != std::string_view::npos && end >= begin ? end + 1 : window.size() - kShortLine / 2;
    while (begin < window.size() && (window[begin] & 0xC0) == 0x80) ++begin;
    return least + begin;
  }
  const size_t own_line = begin;
  while (joins_lines && begin > 0 &&
         (goes_on(window.substr(0, begin)) || starts_with_member(text.substr(least + begin, kShortLine)))) {
    const size_t earlier = window.substr(0, begin - 1).rfind('\n') + 1;
    if (earlier == 0 && least > 0) return least + own_line;
    begin = earlier;
  }
  return least + begin;
}

size_t end_of(std::string_view text, size_t begin, size_t offset, bool joins_lines) {
  const size_t most = std::min(text.size(), offset + kMostAfter + 1);
  const bool is_minified =
      text.substr(offset, most - offset).find('\n') == std::string_view::npos && most < text.size();
  int depth = 0;
  for (size_t at = begin; at < most; ++at) {
    depth += is_one_of(text[at], "([{") ? 1 : is_one_of(text[at], ")]}") && depth > 0 ? -1 : 0;
    if (at < offset) continue;
    if (is_minified && text[at] == ';' && depth == 0) return at + 1;
    if (text[at] != '\n' && text[at] != '\r') continue;
    const std::string_view done = text.substr(begin, at - begin);
    const bool opens_block = last_mark(done) == '{' && !goes_on(done);
    if (!joins_lines || opens_block || (depth == 0 && last_mark(done) != '\\')) return at;
  }
  return most;
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (size_t at = text.find_first_of("\r\n"); at != std::string_view::npos; at = text.find_first_of("\r\n")) {
    line.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks, at), text.size()));
  }
  return line.append(text);
}

}  // namespace

Statement statement_at(std::string_view text, size_t offset, bool joins_lines) {
  offset = std::min(offset, text.size());
  const size_t begin = start_of(text, offset, joins_lines);
  return {on_one_line(text.substr(begin, offset - begin)),
          on_one_line(shortened(text.substr(offset, end_of(text, begin, offset, joins_lines) - offset), kMostAfter))};
}

}  // namespace pkgward
