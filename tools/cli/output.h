#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// Writes a command's result to the file `path`, or to standard output. Throws Error if it cannot.
void write_output(std::string_view text, const std::string& path = "");

}  // namespace pkgward
