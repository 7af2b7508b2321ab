#pragma once

#include <string>
#include <string_view>

#include "analyzer/frontend/builder.h"

namespace pkgward::frontend::js {

// The kText for what stands between the quotes of a string or template. It may refer to `raw` without copying it.
ir::Node* cooked_text(Builder& builder, uint32_t offset, std::string_view raw);
// An identifier with its \u escapes resolved.
Symbol identifier_name(Builder& builder, std::string_view raw);
// A numeric literal in any base. A BigInt is rounded.
double number_value(std::string_view raw);

}  // namespace pkgward::frontend::js
