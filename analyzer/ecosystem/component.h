#pragma once

#include <optional>
#include <string>

#include "analyzer/archive/package.h"

namespace pkgward {

// The scripts of a Vue, Svelte or Astro component, each at its own offset, with blanks in place of the markup. Nothing
// for any other file, and for one that starts as JavaScript might.
std::optional<std::string> scripts_of_component(const File& file);

}  // namespace pkgward
