#pragma once

#include "analyzer/value/convert.h"

namespace pkgward {

// Nothing if it is no JSON. Each string goes through `labelled`.
std::optional<Value> parse_json(Heap& heap, std::string_view text, Family family,
                                FunctionRef<Value(const Value&)> labelled);
// Roughly what serialising gives: the known texts and all the labels are in it.
Value json_text(Heap& heap, const Value& value, Family family);

}  // namespace pkgward
