#pragma once

#include <string>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// A step's source line, escaped for a terminal and cut to a window around the column.
struct Excerpt {
  std::string before;
  std::string target;  // the name or literal that the step points at
  std::string after;

  bool empty() const { return before.empty() && target.empty() && after.empty(); }
};

Excerpt excerpt_of(const TraceStep& step, size_t columns);
// "file:line:column"; not escaped.
std::string place_of(const TraceStep& step);
std::string place_of(const Finding& finding);

}  // namespace pkgward
