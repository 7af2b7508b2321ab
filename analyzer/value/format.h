#pragma once

#include <functional>

#include "analyzer/value/convert.h"

namespace pkgward {

// Python's `%`, printf and util.format. `arguments` is a list, a dict or a single value.
Value percent_format(Heap& heap, const Value& format, const Value& arguments);
// Python's str.format; `field` gives the argument for a name or position.
Value brace_format(Heap& heap, const Value& format, const std::function<Value(std::string_view)>& field);
// The digits of a whole number in a base from 2 to 36.
std::string digits_in_base(int64_t number, int64_t base);

size_t percent_fields(std::string_view format);

}  // namespace pkgward
