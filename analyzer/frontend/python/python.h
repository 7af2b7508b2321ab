#pragma once

#include "analyzer/frontend/frontend.h"

namespace pkgward::frontend {

std::unique_ptr<ir::Unit> lower_python(std::string_view source, SymbolTable& symbols, const LoweringOptions& options);

}  // namespace pkgward::frontend
