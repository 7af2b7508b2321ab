#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// Leaves out the recipes of targets that neither a plain `make`, `make install` nor another target leads to.
std::string default_lines_of_makefile(std::string_view text);

// The variables and recipes as one shell script. Lines that are no shell are left out.
std::string script_of_makefile(std::string_view text);

}  // namespace pkgward
