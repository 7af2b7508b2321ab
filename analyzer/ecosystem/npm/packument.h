#pragma once

#include "analyzer/ecosystem/draft.h"
#include "analyzer/ecosystem/npm/node_modules.h"

namespace pkgward {

// The registry's copy of package.json, which npm trusts when there is no lock file. Its settings have no place in
// any file, so they are located at the start of package.json. Empty if it was not fetched.
Document read_packument(Draft& draft);

// Observes where the two manifests differ by more than the registry's own normalising.
void compare_manifests(Draft& draft, const NodeModules& modules, const Document& packed, const Document& published);

}  // namespace pkgward
