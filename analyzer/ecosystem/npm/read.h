#pragma once

#include "analyzer/ecosystem/draft.h"

namespace pkgward {

// Returns the path of the file that names the package.
std::string read_npm_package(Draft& draft);

}  // namespace pkgward
