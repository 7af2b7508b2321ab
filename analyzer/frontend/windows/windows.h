#pragma once

// The two Windows shells lower to the same instructions as sh. Command names are in lower case and environment
// variables in upper case, since neither shell tells cases apart.

#include "analyzer/frontend/frontend.h"

namespace pkgward::frontend {

// A method call is the command "." plus its name, with the receiver piped in. A property read yields its receiver. A
// value that is written to the pipeline is the command `echo`. Other variables than $env: ones are in lower case.
std::unique_ptr<ir::Unit> lower_powershell(std::string_view source, SymbolTable& symbols,
                                           const LoweringOptions& options);

std::unique_ptr<ir::Unit> lower_cmd(std::string_view source, SymbolTable& symbols, const LoweringOptions& options);

}  // namespace pkgward::frontend
