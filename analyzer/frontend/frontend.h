#pragma once

#include <memory>
#include <string_view>

#include "analyzer/ir/unit.h"
#include "analyzer/support/limits.h"
#include "analyzer/support/terms.h"

namespace pkgward {

struct LoweringOptions {
  bool lazy = false;                           // leave function bodies unparsed until they are asked for
  bool jsx = false;                            // TypeScript only: a .tsx file
  uint64_t max_depth = Limits().syntax_depth;  // levels of nesting in the source; what lies below is a gap
};

// Never fails: what does not parse is a gap, and the rest is lowered. `source` and `symbols` must outlive the unit.
std::unique_ptr<ir::Unit> lower(Language language, std::string_view source, SymbolTable& symbols,
                                const LoweringOptions& options = {});

// Whether it parses as JavaScript, Python or shell in one way and without a fault. It gives up at the first fault.
bool is_faultless(Language language, std::string_view source);

}  // namespace pkgward
