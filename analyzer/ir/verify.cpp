#include <algorithm>
#include <unordered_set>

#include "analyzer/ir/shape.h"
#include "analyzer/ir/unit.h"

namespace pkgward::ir {
namespace {

bool is_target(const Node& node) {
  const auto is_field = [](const Node* field) {
    return field->op == Op::kPair ? field->operands.size() == 2 && is_target((*field)[1])
                                  : field->op == Op::kSpread && is_target(*field);
  };
  switch (node.op) {
    case Op::kNone:
    case Op::kName:
    case Op::kMember:
    case Op::kIndex:
    case Op::kSlice:
      return true;
    case Op::kSpread:
    case Op::kDefault:
      return !node.operands.empty() && is_target(node[0]);
    case Op::kList:
      return std::ranges::all_of(node.operands, [](const Node* item) { return is_target(*item); });
    case Op::kRecord:
      return std::ranges::all_of(node.operands, is_field);
    default:
      return false;
  }
}

bool has_fitting_operands(const Node& node) {
  switch (node.op) {
    case Op::kRecord:
      return std::ranges::all_of(node.operands,
                                 [](const Node* field) { return field->op == Op::kPair || field->op == Op::kSpread; });
    case Op::kSwitch:
      return std::ranges::all_of(node.operands.subspan(1), [](const Node* one) { return one->op == Op::kPair; });
    case Op::kClass:
      return node[0].op == Op::kList;
    case Op::kAssign:
    case Op::kForEach:
      return is_target(node[0]);
    case Op::kTry:
      return is_target(node[1]);
    case Op::kDelete:
      return node[0].op == Op::kName || node[0].op == Op::kMember || node[0].op == Op::kIndex ||
             node[0].op == Op::kSlice;
    default:
      return true;
  }
}

std::string_view fault_of(const Node& node, size_t text_size) {
  const Shape& shape = shape_of(node.op);
  if (node.offset > text_size) return "lies outside the text";
  if (node.operands.size() < shape.fewest_operands || node.operands.size() > shape.most_operands)
    return "has the wrong number of operands";
  if (std::ranges::count(node.operands, nullptr) != 0) return "has a null operand";
  if (shape.needs_name && node.name == nullptr) return "has no name";
  const bool needs_operator = node.op == Op::kUnary || node.op == Op::kBinary || node.op == Op::kRedirect;
  if (needs_operator && node.oper == Operator::kNone) return "has no operator";
  if (!has_fitting_operands(node)) return "has an operand of the wrong kind";
  if (node.op != Op::kFunction) return {};
  if (node.function == nullptr) return "has no function";
  const Function& function = *node.function;
  if (function.begin > function.end || function.end > text_size) return "lies outside the text";
  if (function.binds_name && function.name == nullptr) return "has no name";
  const Node* parameters = function.parameters;
  return parameters == nullptr || (parameters->op == Op::kList && is_target(*parameters))
             ? ""
             : "has a parameter that is no target";
}

}  // namespace

std::string verify(Unit& unit) {
  if (unit.top_level().op != Op::kBlock) return "the top level is no block";
  std::vector<const Node*> pending = {&unit.top_level()};
  std::unordered_set<const Function*> seen;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (const std::string_view fault = fault_of(node, unit.text().size()); !fault.empty()) {
      return std::string(shape_of(node.op).spelling)
          .append(" at byte ")
          .append(std::to_string(node.offset))
          .append(" ")
          .append(fault);
    }
    pending.insert(pending.end(), node.operands.rbegin(), node.operands.rend());
    if (node.op != Op::kFunction || !seen.insert(node.function).second) continue;
    pending.push_back(&unit.body(*node.function));
    if (node.function->parameters != nullptr) pending.push_back(node.function->parameters);
  }
  return {};
}

}  // namespace pkgward::ir
