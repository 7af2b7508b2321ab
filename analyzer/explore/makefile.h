#pragma once

#include <string>
#include <string_view>

#include "analyzer/world/mentions.h"

namespace pkgward {

// Leaves out the recipes of targets that neither a plain `make`, `make install`, the code nor another target names.
std::string default_lines_of_makefile(std::string_view text, const Mentions& mentions);

// The variables and recipes as one shell script. Lines that are no shell are left out.
std::string script_of_makefile(std::string_view text);

}  // namespace pkgward
