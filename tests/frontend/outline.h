#pragma once

// Short spellings of lowered code, for tests to compare.

#include <string>
#include <string_view>

#include "analyzer/frontend/frontend.h"

namespace pkgward {

// The top level's steps on one line, as op(operands), with function bodies in braces. Names, texts and numbers stand
// for themselves, and _ for an absent operand. Each gap adds " !syntax", " !deep" or " !encoding". A unit that does
// not verify fails the test.
std::string outline(Language language, std::string_view source, const LoweringOptions& options = {});

// The same with every instruction's offset and every function's range.
std::string outline_with_offsets(Language language, std::string_view source, const LoweringOptions& options = {});

std::string repeated(std::string_view text, size_t count);

}  // namespace pkgward
