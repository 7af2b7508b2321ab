#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// The statement around a place in the source, on one line. A very long one is cut at both ends.
struct Statement {
  std::string before;
  std::string rest;  // from the place on
};
// A manifest has no statements, so there `joins_lines` is false.
Statement statement_at(std::string_view text, size_t offset, bool joins_lines);

}  // namespace pkgward
