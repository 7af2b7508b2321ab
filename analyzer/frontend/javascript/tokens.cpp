#include "analyzer/frontend/javascript/tokens.h"

#include <algorithm>

#include "analyzer/support/text.h"

namespace pkgward::frontend::js {
namespace {

bool is_line_end(std::string_view text, size_t at) {
  const char c = text[at];
  if (c != '\xE2') return c == '\n' || c == '\r';
  return text.substr(at, 3) == "\u2028" || text.substr(at, 3) == "\u2029";
}

}  // namespace

size_t wide_space_size(std::string_view text, size_t at) {
  // Overlong spellings are no white space.
  if (std::string_view("\xC2\xE1\xE2\xE3\xEF").find(text[at]) == std::string_view::npos) return 0;
  size_t end = at;
  const char32_t c = next_code_point(text, end);
  const bool is_space = c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 ||
                        c == 0x202F || c == 0x205F || c == 0x3000 || c == 0xFEFF;
  return is_space ? end - at : 0;
}

size_t line_end(std::string_view text, size_t at) {
  while (at < text.size() && (static_cast<signed char>(text[at]) > '\r' || !is_line_end(text, at))) ++at;
  return at;
}

size_t word_end(std::string_view text, size_t at) {
  for (;;) {
    while (at < text.size() && is_word_byte(text[at])) ++at;
    if (at == text.size()) return at;
    if (text[at] == '\\') {
      at = text.substr(at, 3) == "\\u{" ? std::min(text.find('}', at), text.size() - 1) + 1 : at + 1;
    } else if (static_cast<signed char>(text[at]) < 0 && wide_space_size(text, at) == 0) {
      ++at;
    } else {
      return at;
    }
  }
}

size_t number_end(std::string_view text, size_t at) {
  bool is_decimal = true;
  for (; at < text.size() && (is_word_byte(text[at]) || text[at] == '.'); ++at) {
    const std::string_view next = text.substr(at + 1, 1);
    if (is_decimal && (text[at] | 0x20) == 'e' && (next == "+" || next == "-")) ++at;
    is_decimal = is_decimal && (is_digit(text[at]) || text[at] == '.' || text[at] == '_');
  }
  return at;
}

size_t string_end(std::string_view text, size_t at) {
  const char quote = text[at];
  for (++at; at < text.size(); ++at) {
    const char c = text[at];
    if (c == quote) return at + 1;
    if (c == '\n' || c == '\r') break;
    if (c == '\\') at += text.substr(at + 1, 2) == "\r\n" ? 2 : 1;
  }
  return kUnclosed;
}

size_t block_comment_end(std::string_view text, size_t at) {
  // Slashes are rarer in comments than stars are.
  for (at = text.find('/', at + 3); at != std::string_view::npos; at = text.find('/', at + 1)) {
    if (text[at - 1] == '*') return at + 1;
  }
  return kUnclosed;
}

size_t regex_end(std::string_view text, size_t at) {
  bool in_class = false;
  bool is_escaped = false;
  for (++at; at < text.size() && !is_line_end(text, at); ++at) {
    const char c = text[at];
    if (!is_escaped && c == '/' && !in_class) return at + 1;
    if (!is_escaped && (c == '[' || c == ']')) in_class = c == '[';
    is_escaped = !is_escaped && c == '\\';
  }
  return kUnclosed;
}

size_t attributes_end(std::string_view text, size_t at) {
  at = text.find_first_not_of(' ', at);
  if (at == std::string_view::npos || text[at] != '{') return kUnclosed;
  for (++at; at < text.size() && text[at] != '}';) {
    const char c = text[at];
    if (c != '"' && c != '\'' && c != ' ' && c != ':' && c != ',' && !is_word_byte(c)) return kUnclosed;
    at = c == '"' || c == '\'' ? string_end(text, at) : at + 1;
  }
  return at < text.size() ? at + 1 : kUnclosed;
}

size_t template_text_end(std::string_view text, size_t at) {
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '`' || (c == '$' && text.substr(at + 1, 1) == "{")) return at;
    if (c == '\\') ++at;
  }
  return kUnclosed;
}

}  // namespace pkgward::frontend::js
