#include "analyzer/report/excerpt.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "analyzer/report/escape.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kLongestTarget = 48;
constexpr size_t kLeastBefore = 24;

size_t target_size(std::string_view text) {
  if (text.empty()) return 0;
  size_t size = 0;
  if (text[0] == '"' || text[0] == '\'') {
    size = text.find(text[0], 1) + 1;
  } else {
    const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '.'; };
    size = static_cast<size_t>(std::ranges::find_if_not(text, in_name) - text.begin());
  }
  if (size > 0 && size <= kLongestTarget) return size;
  size = 0;
  next_code_point(text, size);
  return size;
}

std::string last_bytes(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  size_t start = text.size() - limit;
  while (start < text.size() && (static_cast<unsigned char>(text[start]) & 0xC0) == 0x80) ++start;
  return "…" + std::string(text.substr(start));
}

std::string file_place(const std::string& file, uint32_t line, uint32_t column) {
  return file.empty() ? "" : fmt::format("{}:{}:{}", shortened(file, 300), line, column);
}

}  // namespace

Excerpt excerpt_of(const TraceStep& step, size_t columns) {
  // The line is escaped whole, since a CI command could be split over the parts.
  const std::string raw = replace_all(step.excerpt, "\t", " ");
  const std::string line = for_terminal(raw);
  size_t offset = std::min(for_terminal(std::string_view(raw).substr(0, step.excerpt_offset)).size(), line.size());
  while (offset > 0 && (static_cast<unsigned char>(line[offset]) & 0xC0) == 0x80) --offset;

  std::string_view before = std::string_view(line).substr(0, offset);
  before.remove_prefix(std::min(before.find_first_not_of(' '), before.size()));
  const std::string_view rest = std::string_view(line).substr(offset);
  const size_t size = target_size(rest);
  Excerpt excerpt{.before = last_bytes(before, std::max(kLeastBefore, columns - std::min(columns, rest.size()))),
                  .target = std::string(rest.substr(0, size))};
  excerpt.after = shortened(rest.substr(size), columns - std::min(columns, excerpt.before.size() + size));
  return excerpt;
}

std::string place_of(const TraceStep& step) { return file_place(step.file, step.line, step.column); }
std::string place_of(const Finding& finding) { return file_place(finding.file, finding.line, finding.column); }

}  // namespace pkgward
