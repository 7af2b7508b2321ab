#include "tools/cli/source_lines.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/report/escape.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr uint64_t kNeighbourLines = 3;
constexpr size_t kWindowBefore = 80;
constexpr size_t kWindowAfter = 240;

bool is_character_start(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::vector<std::string_view> source_lines_of(std::string_view text) {
  if (text.empty()) return {};
  std::vector<std::string_view> lines = split(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)), '\n');
  for (std::string_view& line : lines) line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  return lines;
}

std::string window_around(std::string_view line, size_t offset) {
  size_t begin = offset - std::min(offset, kWindowBefore);
  while (begin < offset && !is_character_start(line[begin])) ++begin;
  return (begin > 0 ? "…" : "") + shortened(line.substr(begin), offset - begin + kWindowAfter);
}

size_t offset_of_column(std::string_view line, uint64_t column) {
  size_t offset = 0;
  for (; column > 1 && offset < line.size(); --column) next_code_point(line, offset);
  return offset;
}

}  // namespace

LineRange take_line_range(std::string& file) {
  static const RE2 form(R"((?s)(.+?):(\d{1,12})(?:-(\d{1,12})|:(\d{1,12}))?)", RE2::Latin1);
  std::string name;
  std::string last;
  std::string column;
  LineRange range;
  if (!RE2::FullMatch(file, form, &name, &range.first, &last, &column)) return {};
  if (!last.empty()) range.last = std::stoull(last);
  if (!column.empty()) range.column = std::stoull(column);
  if (range.first == 0 || (!last.empty() && range.last < range.first)) {
    throw Error("{} names no line: lines count from 1, and a range is FIRST-LAST", file);
  }
  file = name;
  return range;
}

std::string numbered_lines(std::string_view name, std::string_view text, const LineRange& range) {
  const std::vector<std::string_view> lines = source_lines_of(text);
  if (range.first > lines.size()) throw Error("{} ends at line {}", name, lines.size());
  const bool is_single = range.last == 0;
  const uint64_t first = is_single ? range.first - std::min(range.first - 1, kNeighbourLines) : range.first;
  const uint64_t last = std::min<uint64_t>(is_single ? range.first + kNeighbourLines : range.last, lines.size());
  std::string shown;
  for (uint64_t number = first; number <= last; ++number) {
    const std::string_view line = lines[number - 1];
    const bool is_marked = is_single && number == range.first;
    const bool is_whole = !is_single || (is_marked && range.column == 0);
    const std::string part =
        is_whole ? std::string(line) : window_around(line, is_marked ? offset_of_column(line, range.column) : 0);
    shown += fmt::format("{} {:>{}} │ {}\n", is_marked ? '>' : ' ', number, std::to_string(last).size(),
                         lines_for_terminal(part));
  }
  return shown;
}

std::string matching_lines(std::string_view name, std::string_view text, const RE2& pattern) {
  std::string shown;
  size_t number = 0;
  for (const std::string_view line : source_lines_of(text)) {
    ++number;
    const re2::StringPiece whole(line.data(), line.size());
    size_t column = 1;
    size_t counted_to = 0;
    re2::StringPiece match;
    for (size_t from = 0; from < line.size() && pattern.Match(whole, from, line.size(), RE2::UNANCHORED, &match, 1);) {
      const auto offset = static_cast<size_t>(match.data() - line.data());
      column += std::ranges::count_if(line.substr(counted_to, offset - counted_to), is_character_start);
      counted_to = offset;
      shown +=
          for_terminal(fmt::format("{}:{}:{}: {}", name, number, column, trim(window_around(line, offset)))) + "\n";
      // Skip further matches that the printed excerpt already shows.
      from = offset + std::max(match.size(), kWindowAfter - kWindowBefore);
    }
  }
  return shown;
}

}  // namespace pkgward
