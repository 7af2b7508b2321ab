#pragma once

// tree-sitter-bash misreads some valid scripts, often without reporting an error. So it is given a copy of the same
// length in which those places are spelled in ways that it reads well. Words are always taken from the original.

#include <string_view>
#include <vector>

#include "analyzer/frontend/syntax_tree.h"

namespace pkgward::frontend::shell {

struct ParsedScript {
  SyntaxTree tree;
  std::vector<uint32_t> misread;  // where the tree is still known to be wrong
};

// `base` is where the script starts in a larger text. Inside backticks, escaped ones nest a substitution.
ParsedScript parse_script(std::string_view script, uint32_t base, bool in_backticks);

}  // namespace pkgward::frontend::shell
