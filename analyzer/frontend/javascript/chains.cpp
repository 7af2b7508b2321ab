// Operators, members, calls and branches. Generated code chains thousands of them, so they are walked in a loop.

#include <algorithm>
#include <array>

#include "analyzer/frontend/javascript/lowering.h"

namespace pkgward::frontend::js {
namespace {

using ir::Operator;

constexpr auto kBinaryOperators = std::to_array<std::pair<std::string_view, Operator>>({
    {"===", Operator::kEqual},
    {"+", Operator::kAdd},
    {"!==", Operator::kNotEqual},
    {"==", Operator::kLooseEqual},
    {"!=", Operator::kLooseNotEqual},
    {"-", Operator::kSubtract},
    {"*", Operator::kMultiply},
    {"/", Operator::kDivide},
    {"<", Operator::kLess},
    {">", Operator::kGreater},
    {"<=", Operator::kLessEqual},
    {">=", Operator::kGreaterEqual},
    {"%", Operator::kModulo},
    {"**", Operator::kPower},
    {"&", Operator::kBitAnd},
    {"|", Operator::kBitOr},
    {"^", Operator::kBitXor},
    {"<<", Operator::kShiftLeft},
    {">>", Operator::kShiftRight},
    {">>>", Operator::kShiftRightUnsigned},
    {"in", Operator::kIn},
    {"instanceof", Operator::kInstanceOf},
});

}  // namespace

// What a link of a chain evaluates first.
const SyntaxNode* Lowering::chain_operand(const SyntaxNode& node) const {
  if (kind(&node) == Kind::kBinary) return unwrapped(node.child(grammar_.left));
  return unwrapped(node.child(kind(&node) == Kind::kCall ? grammar_.function : grammar_.object));
}

const ir::Node* Lowering::chain(const SyntaxNode& node) {
  Links links;
  Syntax first = &node;
  for (Kind is = kind(first); is == Kind::kMember || is == Kind::kSubscript || is == Kind::kCall || is == Kind::kBinary;
       is = kind(first)) {
    links.push_back(first);
    first = chain_operand(*first);
  }
  const Descent descent(*this, std::min(links.size() - 1, kLongestRun));
  Code value = chain_start(first, links);
  Operands steps;
  bool is_optional = false;
  for (size_t run = 0; !links.empty(); links.pop_back(), ++run) {
    // A method stays with its call, to which it gives the receiver.
    if (run >= kLongestRun && (kind(links.back()) != Kind::kCall || value->op == Op::kCall)) {
      const Symbol so_far = temporary(node, "chain");
      steps.push_back(declare(node.begin, so_far, value));
      value = named(Op::kName, node.begin, so_far);
      run = 0;
    }
    value = link(*links.back(), value);
    for (const SyntaxNode& part : links.back()->children()) is_optional = is_optional || text(&part) == "?.";
    if (is_optional && (value->op == Op::kMember || value->op == Op::kIndex)) {
      auto* marked = build_.create<ir::Node>();
      *marked = *value;
      value = flagged(marked, ir::kOptional);
    }
  }
  return sequence(node.begin, std::move(steps), value);
}

// Takes the first link too when it belongs to a keyword. The grammar reads `await (x)` as a call.
const ir::Node* Lowering::chain_start(Syntax first, Links& links) {
  const SyntaxNode& next = *links.back();
  const bool is_import = kind(first) == Kind::kImportKeyword;
  const bool is_await =
      context_.awaits && kind(first) == Kind::kName && text(first) == "await" && kind(&next) != Kind::kBinary;
  if (!is_import && !is_await) return expression(first);
  links.pop_back();
  const uint32_t at = first->begin;
  if (kind(&next) == Kind::kMember) return build_.named(Op::kName, at, ir::kImportMetaName);
  const Syntax inside = next.child(kind(&next) == Kind::kCall ? grammar_.arguments : grammar_.index);
  const bool is_list = kind(&next) == Kind::kCall ? kind(inside) != Kind::kTemplate : kind(inside) == Kind::kSequence;
  const Operands values = is_list ? children(inside) : Operands{expression(inside)};
  if (is_await) {
    const bool is_single = kind(&next) == Kind::kCall && values.size() == 1;
    const Op together = kind(&next) == Kind::kCall ? Op::kBlock : Op::kList;
    return build_.make(Op::kAwait, at, {is_single ? values[0] : build_.make(together, at, values)});
  }
  if (values.empty()) return build_.make(Op::kOpaque, at);
  return sequence(at, {values.begin() + 1, values.end()}, build_.make(Op::kImport, at, {values[0]}));
}

const ir::Node* Lowering::link(const SyntaxNode& node, Code operand) {
  const uint32_t at = node.begin;
  switch (kind(&node)) {
    case Kind::kMember:
      return named(Op::kMember, at, name_of(node.child(grammar_.property)), {operand});
    case Kind::kSubscript: {
      const Code index = expression(node.child(grammar_.index));
      // An escaped name stays text, which carries that mark. So does a position, since it is no member.
      const bool is_name = index->op == Op::kText && !index->has(ir::kEscaped) && !index->text.empty() &&
                           static_cast<signed char>(index->text[0]) > '9';
      if (!is_name) return build_.make(Op::kIndex, at, {operand, index});
      return build_.named(Op::kMember, at, index->text, {operand});
    }
    case Kind::kCall: {
      const Syntax arguments = node.child(grammar_.arguments);
      if (kind(arguments) != Kind::kTemplate)
        return with_recovered_generator(build_.make(Op::kCall, at, children(arguments, {operand})));
      Operands operands = {operand};
      template_arguments(*arguments, operands);
      return build_.make(Op::kCall, at, operands);
    }
    default: {
      const Syntax token = node.child(grammar_.oper);
      // The grammar takes this opening of a comment for three operators. Only text that could not be skimmed has it.
      if (token != nullptr && source_.text().substr(token->begin, 4) == "<!--")
        source_.add_gap(ir::Gap::Kind::kSyntaxError, node);
      return binary(text(token), at, operand, expression(node.child(grammar_.right)));
    }
  }
}

const ir::Node* Lowering::binary(std::string_view token, uint32_t offset, Code left, Code right) {
  if (token == "&&") return build_.make(Op::kAnd, offset, {left, right});
  if (token == "||") return build_.make(Op::kOr, offset, {left, right});
  if (token == "??") return build_.make(Op::kCoalesce, offset, {left, right});
  for (const auto& [spelling, oper] : kBinaryOperators) {
    if (spelling == token) return build_.operation(Op::kBinary, oper, offset, {left, right});
  }
  return build_.make(Op::kOpaque, offset, {left, right});
}

// An `if` with its `else if`s, or a conditional expression with those in its last operand.
const ir::Node* Lowering::branches(const SyntaxNode& node) {
  struct Branch {
    uint32_t offset;
    Code condition;
    Code body;
  };
  const bool is_statement = kind(&node) == Kind::kIf;
  const auto lower = [&](Syntax part) {
    if (kind(part) != Kind::kFunctionDeclaration) return is_statement ? statement(part) : expression(part);
    return scoped(part->begin, [&](Operands&) { hoist_function(*part); });
  };
  std::vector<Branch> all;
  Syntax rest = &node;
  while (kind(rest) == kind(&node)) {
    const Descent descent(*this, std::min(all.size(), kLongestRun));
    all.push_back({rest->begin, expression(rest->child(grammar_.condition)), lower(rest->child(grammar_.consequence))});
    rest = rest->child(grammar_.alternative);
    rest = kind(rest) == Kind::kElse ? rest->first_named() : unwrapped(rest);
  }
  const Descent descent(*this, std::min(all.size() - 1, kLongestRun));
  const Code otherwise = lower(rest);
  const auto nest = [&](size_t first, Code last) {
    for (size_t i = std::min(all.size(), first + kLongestRun); i-- > first;) {
      last = build_.make(Op::kIf, all[i].offset, {all[i].condition, all[i].body, last});
    }
    return last;
  };
  if (all.size() <= kLongestRun) return nest(0, otherwise);

  // Each run is entered only if the one before it took no branch.
  const uint32_t at = node.begin;
  const Code pending = named(Op::kName, at, temporary(node, "pending"));
  const Code result = named(Op::kName, at, temporary(node, "result"));
  const auto set_pending = [&](bool value) { return assign(pending, build_.number(at, value ? 1 : 0, Op::kBool)); };
  Operands steps = {declare(at, pending->name, build_.number(at, 1, Op::kBool)),
                    declare(at, result->name, build_.none())};
  for (size_t first = 0; first < all.size(); first += kLongestRun) {
    const Code last = first + kLongestRun < all.size() ? sequence(at, {set_pending(true)}, build_.none()) : otherwise;
    const Code run = sequence(at, {set_pending(false)}, assign(result, nest(first, last)));
    steps.push_back(build_.make(Op::kIf, at, {pending, run, build_.none()}));
  }
  return sequence(at, std::move(steps), result);
}

}  // namespace pkgward::frontend::js
