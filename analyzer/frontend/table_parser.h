#pragma once

#include <string_view>
#include <vector>

#include "analyzer/frontend/syntax_tree.h"

namespace pkgward::frontend {

// The nodes that tree-sitter's runtime would give, straight from the grammar's tables. Most of the runtime's time goes
// into what only editing and repairing need. Empty unless the text has no fault and one best reading.
std::vector<SyntaxNode> parse_by_tables(const TSLanguage* grammar, std::string_view text, uint32_t base);

}  // namespace pkgward::frontend
