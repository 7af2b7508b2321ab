#pragma once

#include "analyzer/ecosystem/draft.h"

namespace pkgward {

// Records the dependencies that installing this manifest brings in, and observes those from outside the registry.
// Returns the folders inside the package that are linked as dependencies.
std::vector<std::string> read_npm_dependencies(Draft& draft, const Document& manifest);

// A published npm-shrinkwrap.json dictates where the package's whole subtree comes from.
void read_shrinkwrap(Draft& draft);

}  // namespace pkgward
