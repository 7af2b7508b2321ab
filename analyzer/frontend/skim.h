#pragma once

#include <string_view>

#include "analyzer/ir/unit.h"
#include "analyzer/support/terms.h"

namespace pkgward {

// The comments and the insides of strings, in order, found without parsing. Empty when that cannot be done for certain.
// Python's short strings are left out.
ir::Ranges inert_ranges(Language language, std::string_view source);

}  // namespace pkgward
