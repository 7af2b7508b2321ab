#pragma once

#include "analyzer/value/convert.h"

namespace pkgward {

// Folded where the operands are known; otherwise unknown, with the operands' labels.
Value apply_unary(Heap& heap, ir::Operator oper, const Value& operand, Family family);
Value apply_binary(Heap& heap, ir::Operator oper, const Value& left, const Value& right, Family family);
Value apply_slice(Heap& heap, const Value& subject, const Value& start, const Value& stop, const Value& stride,
                  Family family);
// Nothing if it could be either.
std::optional<bool> are_equal(const Value& left, const Value& right, Family family);

constexpr bool is_comparison(ir::Operator oper) {
  return oper >= ir::Operator::kEqual && oper <= ir::Operator::kMatches;
}

// JavaScript lists the whole-number keys of a record first, in ascending order.
std::vector<Property> ordered_properties(Heap& heap, const Object& object, Family family);
// Where `part` is in `text`, or npos. It takes linear time, and counts steps.
size_t find_part(Heap& heap, std::string_view text, std::string_view part, size_t from = 0);
// In JavaScript.
bool is_member_of_every_object(std::string_view name);

}  // namespace pkgward
