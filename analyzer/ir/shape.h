#pragma once

#include <cstddef>
#include <string_view>

#include "analyzer/ir/ir.h"

namespace pkgward::ir {

// What the dump and the verifier know about an instruction.
struct Shape {
  std::string_view spelling;
  size_t fewest_operands;
  size_t most_operands;
  bool needs_name;
};

const Shape& shape_of(Op op);

}  // namespace pkgward::ir
