#pragma once

#include <string_view>

#include "analyzer/frontend/builder.h"

namespace pkgward::frontend::js {

// Lowers the array or object that opens at `begin` and ends with `text`, exactly as parsing it would. Null unless it
// holds only strings, plain numbers, truth values, null and more of the same.
const ir::Node* read_data_literal(std::string_view text, uint32_t begin, Builder& builder);

}  // namespace pkgward::frontend::js
