#pragma once

#include "analyzer/frontend/frontend.h"

namespace pkgward::frontend {

// JavaScript or TypeScript.
std::unique_ptr<ir::Unit> lower_javascript(Language language, std::string_view source, SymbolTable& symbols,
                                           const LoweringOptions& options);

}  // namespace pkgward::frontend
