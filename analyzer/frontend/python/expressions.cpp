// Calls, collections and operators.

#include <array>
#include <ranges>

#include "analyzer/frontend/python/lowering.h"

namespace pkgward::frontend::python {
namespace {

struct OperatorRow {
  std::string_view token;
  int precedence;
  Op op;
  Operator oper;
};

constexpr auto kOperatorRows = std::to_array<OperatorRow>({
    {"or", 0, Op::kOr, Operator::kNone},
    {"and", 1, Op::kAnd, Operator::kNone},
    {"==", 2, Op::kBinary, Operator::kEqual},
    {"is", 2, Op::kBinary, Operator::kEqual},
    {"!=", 2, Op::kBinary, Operator::kNotEqual},
    {"<>", 2, Op::kBinary, Operator::kNotEqual},
    {"<", 2, Op::kBinary, Operator::kLess},
    {"<=", 2, Op::kBinary, Operator::kLessEqual},
    {">", 2, Op::kBinary, Operator::kGreater},
    {">=", 2, Op::kBinary, Operator::kGreaterEqual},
    {"in", 2, Op::kBinary, Operator::kIn},
    {"|", 3, Op::kBinary, Operator::kBitOr},
    {"^", 4, Op::kBinary, Operator::kBitXor},
    {"&", 5, Op::kBinary, Operator::kBitAnd},
    {"<<", 6, Op::kBinary, Operator::kShiftLeft},
    {">>", 6, Op::kBinary, Operator::kShiftRight},
    {"+", 7, Op::kBinary, Operator::kAdd},
    {"-", 7, Op::kBinary, Operator::kSubtract},
    {"*", 8, Op::kBinary, Operator::kMultiply},
    {"/", 8, Op::kBinary, Operator::kDivide},
    {"//", 8, Op::kBinary, Operator::kFloorDivide},
    {"%", 8, Op::kBinary, Operator::kModulo},
    {"**", 9, Op::kBinary, Operator::kPower},
    {"@", 8, Op::kOpaque, Operator::kNone},
});

const OperatorRow& operator_row(std::string_view token) {
  const auto* found = std::ranges::find(kOperatorRows, token, &OperatorRow::token);
  return found != kOperatorRows.end() ? *found : kOperatorRows.back();
}

}  // namespace

// The grammar can bind a star too tightly, reading `*a.b()` as `(*a).b()`. So the star is found in the text.
Lowering::Ir Lowering::item(Syntax node) {
  Ir value = lower(node);
  return text_.substr(at(node)).starts_with('*') ? make(Op::kSpread, node, {value}) : value;
}

Lowering::Ir Lowering::items(Op op, Syntax node) {
  Operands operands;
  for (Syntax child : node.named_children()) {
    if (op != Op::kRecord) {
      operands.push_back(item(child));
    } else if (kind(child) == Kind::kPair) {
      operands.push_back(
          make(Op::kPair, child, {lower(child.child(grammar_.key)), lower(child.child(grammar_.value))}));
    } else {
      operands.push_back(make(Op::kSpread, child, {lower(child)}));
    }
  }
  return make(op, node, operands);
}

Lowering::Ir Lowering::call(Syntax node) {
  const SyntaxNode* arguments = node.child(grammar_.arguments);
  if (arguments == nullptr) return opaque(node);
  Operands operands = {lower(node.child(grammar_.function))};
  if (operands[0]->op == Op::kName && *operands[0]->name == "super" && scope_->function != nullptr) {
    // With other arguments it is some other function of that name.
    const SyntaxList given = named_children(*arguments);
    const bool names_instance = given.size() == 2 && kind(*given[1]) == Kind::kIdentifier &&
                                !holds(*given[0], Kind::kCall) && !holds(*given[0], Kind::kString);
    if (given.empty() || names_instance) return make(Op::kSuper, node);
  }
  if (kind(*arguments) == Kind::kComprehension) return make(Op::kCall, node, {operands[0], lower(*arguments)});
  for (Syntax argument : arguments->named_children()) {
    if (kind(argument) == Kind::kKeywordArgument) {
      operands.push_back(named(Op::kKeyword, argument, symbol(argument.child(grammar_.name)),
                               {lower(argument.child(grammar_.value))}));
    } else if (source(argument).starts_with("**")) {
      operands.push_back(flagged(make(Op::kSpread, argument, {lower(argument)}), ir::kKeywords));
    } else {
      operands.push_back(item(argument));
    }
  }
  return make(Op::kCall, node, operands);
}

Lowering::Ir Lowering::subscript(Syntax node) {
  Ir object = lower(node.child(grammar_.value));
  const SyntaxNode* key = node.child(grammar_.subscript);
  if (key == nullptr || has_token(node, ",")) {
    Operands keys;
    for (Syntax child : node.named_children()) {
      if (child.field == grammar_.subscript) keys.push_back(item(child));
    }
    return make(Op::kIndex, node, {object, make(Op::kList, node, keys)});
  }
  if (kind(*key) != Kind::kSlice) return make(Op::kIndex, node, {object, lower(*key)});
  Operands operands = {object, build_.none(), build_.none(), build_.none()};
  size_t slot = 1;
  for (Syntax part : key->children()) {
    if (part.named == 0) {
      slot = std::min(slot + 1, operands.size() - 1);
    } else if (kind(part) != Kind::kNone) {
      operands[slot] = lower(part);
    }
  }
  return make(Op::kSlice, node, operands);
}

Lowering::Ir Lowering::yield(Syntax node) {
  if (scope_->function != nullptr) scope_->function->generator = true;
  Ir value = node.first_named() != nullptr ? lower(node.first_named()) : make(Op::kNull, node);
  return make(Op::kYield, node, {has_token(node, "from") ? make(Op::kSpread, node, {value}) : value});
}

Lowering::Ir Lowering::comprehension(Syntax node) {
  const SyntaxNode* element = node.child(grammar_.body);
  if (element == nullptr) return opaque(node);
  const SyntaxList clauses = named_children(node);
  const auto descent = descend(node, clauses.size());
  if (!descent) return make(Op::kOpaque, node);
  const bool is_keyed = kind(*element) == Kind::kPair;
  Ir value =
      is_keyed ? make(Op::kList, *element, {lower(element->child(grammar_.key)), lower(element->child(grammar_.value))})
               : item(*element);
  Ir body = make(Op::kYield, *element, {value});
  for (const SyntaxNode* clause : std::views::reverse(clauses)) {
    if (kind(*clause) == Kind::kForClause) {
      Operands sources;
      for (Syntax child : clause->named_children()) {
        if (child.field == grammar_.right) sources.push_back(lower(child));
      }
      Ir iterable = sources.size() == 1 ? sources[0] : make(Op::kList, *clause, sources);
      body = make(Op::kForEach, *clause, {target(clause->child(grammar_.left), Binding::kDeclaring), iterable, body});
    } else if (kind(*clause) == Kind::kIfClause) {
      body = make(Op::kIf, *clause, {lower(clause->first_named()), body, build_.none()});
    }
  }
  return flagged(make(Op::kCollect, node, {body}), is_keyed ? ir::kKeyed : 0);
}

Lowering::Ir Lowering::conditional(Syntax node) {
  const SyntaxList parts = named_children(node);
  if (parts.size() != 3) return opaque(node);
  // The grammar reads `x := a if b else c` as `(x := a) if b else c`, and likewise a final `as x`.
  const bool assigns = kind(*parts[0]) == Kind::kWalrus;
  const bool enters = kind(*parts[2]) == Kind::kAs;
  Ir value = make(Op::kIf, node,
                  {lower(parts[1]), lower(assigns ? parts[0]->child(grammar_.value) : parts[0]),
                   lower(enters ? parts[2]->first_named() : parts[2])});
  if (assigns) value = make(Op::kAssign, node, {target(parts[0]->child(grammar_.name)), value});
  if (enters)
    value = make(Op::kAssign, node, {target(parts[2]->child(grammar_.alias)), make(Op::kEnter, node, {value})});
  return value;
}

Lowering::Ir Lowering::unary(Syntax node) {
  const std::string_view spelled = source(node);
  Operator oper = Operator::kNot;
  if (spelled.starts_with('-')) oper = Operator::kNegate;
  if (spelled.starts_with('+')) oper = Operator::kPlus;
  if (spelled.starts_with('~')) oper = Operator::kBitNot;
  return build_.operation(Op::kUnary, oper, at(node), {lower(node.child(grammar_.argument))});
}

// Regroups a whole run of operators, since the grammar ranks ^ above & and nests long sums without bound.
Lowering::Ir Lowering::operator_chain(Syntax node) {
  Chain chain;
  const std::span<const SyntaxNode> nodes = node.subtree();
  for (size_t i = 0; i < nodes.size();) {
    Syntax part = nodes[i];
    if (kind(part) == kind(node)) {
      ++i;
      continue;
    }
    if (part.field == grammar_.oper) {
      chain.operators.push_back(source(part));
    } else if (part.field == grammar_.left || part.field == grammar_.right) {
      chain.operands.push_back(&part);
    }
    i += part.size;
  }
  if (chain.operands.size() != chain.operators.size() + 1) return opaque(node);
  return fold(chain, 0, chain.operators.size());
}

// Lowers the operands from `first` to `last`, inclusive.
Lowering::Ir Lowering::fold(const Chain& chain, size_t first, size_t last) {
  constexpr size_t kLongestLeaningRun = 16;
  Syntax start = *chain.operands[first];
  if (first == last) return lower(start);
  std::vector<size_t> splits;
  int loosest = INT32_MAX;
  for (size_t i = first; i < last; ++i) {
    const int precedence = operator_row(chain.operators[i]).precedence;
    if (precedence < loosest) splits.clear();
    loosest = std::min(loosest, precedence);
    if (precedence == loosest) splits.push_back(i);
  }
  const std::string_view token = chain.operators[splits[0]];
  if (token == "**") splits.resize(1);  // groups to the right
  const bool is_associative =
      token == "+" || token == "|" || token == "^" || token == "&" || token == "and" || token == "or";
  const bool balances = is_associative && splits.size() > kLongestLeaningRun &&
                        std::ranges::all_of(splits, [&](size_t i) { return chain.operators[i] == token; });
  const GapLog::Descent descent(log_, at(start), end_of(*chain.operands[last]),
                                balances ? kLongestLeaningRun : splits.size());
  if (!descent) return make(Op::kOpaque, start);

  Operands terms = {fold(chain, first, splits[0])};
  for (size_t i = 0; i < splits.size(); ++i) {
    terms.push_back(fold(chain, splits[i] + 1, i + 1 < splits.size() ? splits[i + 1] : last));
  }
  if (balances) return join_balanced(build_, operator_row(token).op, operator_row(token).oper, terms);
  Ir value = terms[0];
  for (size_t i = 0; i < splits.size(); ++i) value = binary(start, chain.operators[splits[i]], value, terms[i + 1]);
  return value;
}

Lowering::Ir Lowering::binary(Syntax node, std::string_view token, Ir left, Ir right) {
  if (token.starts_with("not")) {
    return build_.operation(Op::kUnary, Operator::kNot, at(node), {binary(node, "in", left, right)});
  }
  const OperatorRow& row = operator_row(token.ends_with("not") ? "!=" : token);
  return build_.operation(row.op, row.oper, at(node), {left, right});
}

Lowering::Ir Lowering::comparison(Syntax node) {
  Chain chain;
  for (Syntax part : node.children()) {
    if (part.field == grammar_.operators) {
      chain.operators.push_back(source(part));
    } else if (part.named != 0) {
      chain.operands.push_back(&part);
    }
  }
  if (chain.operators.empty() || chain.operands.size() != chain.operators.size() + 1) return opaque(node);
  Operands tests;
  Ir left = lower(chain.operands[0]);
  for (size_t i = 0; i < chain.operators.size(); ++i) {
    Syntax operand = *chain.operands[i + 1];
    Ir right = lower(operand);
    // An operand in the middle is compared twice but evaluated once.
    const bool is_stored = i + 1 < chain.operators.size() && !right->operands.empty();
    tests.push_back(
        binary(node, chain.operators[i], left, is_stored ? store_temporary(operand, "operand", right) : right));
    left = is_stored ? temporary(operand, "operand") : right;
  }
  return join_balanced(build_, Op::kAnd, Operator::kNone, tests);
}

}  // namespace pkgward::frontend::python
