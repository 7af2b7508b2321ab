#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// The statement around a place in the source, on one line. A very long one is cut at both ends.
struct Statement {
  std::string before;
  std::string rest;  // from the place on
};
Statement statement_at(std::string_view text, size_t offset);

}  // namespace pkgward
