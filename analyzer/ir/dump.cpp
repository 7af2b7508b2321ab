#include <array>
#include <charconv>

#include "analyzer/ir/shape.h"
#include "analyzer/support/text.h"

namespace pkgward::ir {
namespace {

constexpr auto kOperatorNames = std::to_array<std::string_view>({"none",        "add",
                                                                 "subtract",    "multiply",
                                                                 "divide",      "floor-divide",
                                                                 "modulo",      "power",
                                                                 "bit-and",     "bit-or",
                                                                 "bit-xor",     "shift-left",
                                                                 "shift-right", "shift-right-unsigned",
                                                                 "equal",       "not-equal",
                                                                 "loose-equal", "loose-not-equal",
                                                                 "less",        "less-equal",
                                                                 "greater",     "greater-equal",
                                                                 "in",          "instance-of",
                                                                 "matches",     "not",
                                                                 "negate",      "plus",
                                                                 "bit-not",     "type-of",
                                                                 "void",        "read-file",
                                                                 "write-file",  "append-file",
                                                                 "feed-text"});
static_assert(kOperatorNames.size() == static_cast<size_t>(Operator::kFeedText) + 1);

// Indexed by the bit number of each Flag.
constexpr auto kFlagNames =
    std::to_array<std::string_view>({"escaped", "declaring", "getter", "keywords", "keyed", "setter", "top-level",
                                     "body-first", "as-file", "float", "decorating", "in-place"});

void append_node(const Node& node, size_t depth, std::string& out) {
  out.append(2 * depth, ' ').append(shape_of(node.op).spelling);
  const auto add = [&](std::string_view word) { out.append(" ").append(word); };
  if (node.oper != Operator::kNone) add(kOperatorNames.at(static_cast<size_t>(node.oper)));
  if (node.op == Op::kText || node.op == Op::kBytes || node.op == Op::kRegex)
    out.append(" \"").append(printable(node.text)).append("\"");
  if (node.op == Op::kBool) add(node.number != 0 ? "true" : "false");
  if (node.op == Op::kNumber) {
    std::array<char, 32> digits{};
    add({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), node.number).ptr});
  }
  const Function* function = node.op == Op::kFunction ? node.function : nullptr;
  if (const Symbol name = function != nullptr ? function->name : node.name; name != nullptr && !name->empty())
    add(printable(*name));
  for (size_t bit = 0; bit < kFlagNames.size(); ++bit) {
    if ((node.flags >> bit & 1) != 0) out.append(" +").append(kFlagNames[bit]);
  }
  if (function != nullptr && function->arrow) add("+arrow");
  if (function != nullptr && function->generator) add("+generator");
  if (function != nullptr && function->binds_name) add("+binds-name");
  out += '\n';
  for (const Node* operand :
       function != nullptr && function->parameters != nullptr ? function->parameters->operands : node.operands) {
    append_node(*operand, depth + 1, out);
  }
}

}  // namespace

std::string dump(const Node& node) {
  std::string out;
  append_node(node, 0, out);
  return out;
}

}  // namespace pkgward::ir
