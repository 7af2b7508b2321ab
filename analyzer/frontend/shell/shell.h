#pragma once

#include "analyzer/frontend/frontend.h"

namespace pkgward::frontend {

// POSIX sh and bash.
std::unique_ptr<ir::Unit> lower_shell(std::string_view source, SymbolTable& symbols, const LoweringOptions& options);

}  // namespace pkgward::frontend
