#pragma once

// Where JavaScript's tokens end. Each function takes the position of a token's first byte, unless it says otherwise.

#include <array>
#include <cstddef>
#include <string_view>

namespace pkgward::frontend::js {

constexpr size_t kUnclosed = std::string_view::npos;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// ASCII only.
inline bool is_word_byte(char c) {
  static constexpr auto kTable = [] {
    std::array<bool, 256> table{};
    for (const char byte : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")) {
      table[static_cast<unsigned char>(byte)] = true;
    }
    return table;
  }();
  return kTable[static_cast<unsigned char>(c)];
}

// The size of the white space beyond ASCII at `at`, or 0.
size_t wide_space_size(std::string_view text, size_t at);
// The position of the next line terminator, or the size of the text.
size_t line_end(std::string_view text, size_t at);
size_t word_end(std::string_view text, size_t at);
// Takes in any letters and dots that follow, as in `1..toString`.
size_t number_end(std::string_view text, size_t at);

// These give kUnclosed for a token that does not end.
size_t string_end(std::string_view text, size_t at);
size_t block_comment_end(std::string_view text, size_t at);
// Before its flags.
size_t regex_end(std::string_view text, size_t at);
// From before the braces of an import's attributes, of the usual form only: { type: "json" }.
size_t attributes_end(std::string_view text, size_t at);
// From inside a template, the position of its closing backtick or of the next `${`.
size_t template_text_end(std::string_view text, size_t at);

}  // namespace pkgward::frontend::js
