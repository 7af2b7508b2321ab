#pragma once

// Parts of a package's text, escaped for a terminal.

#include <cstdint>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace pkgward {

// What may follow a file's name: ":LINE", ":LINE:COLUMN" or ":FIRST-LAST".
struct LineRange {
  uint64_t first = 0;  // 0 for the whole file
  uint64_t last = 0;   // 0 if one line is named
  uint64_t column = 0;
};

// Takes the range off the end of `file`. Throws Error for one that holds no line.
LineRange take_line_range(std::string& file);
// With their numbers. One line comes marked, among its neighbours. Throws Error if the text ends before the range.
std::string numbered_lines(std::string_view name, std::string_view text, const LineRange& range);
// "name:line:column: text" for each match. A long line is cut to the match's surroundings.
std::string matching_lines(std::string_view name, std::string_view text, const re2::RE2& pattern);

}  // namespace pkgward
