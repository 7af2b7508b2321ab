// What binds names: assignments, their targets, and the patterns of `match`.

#include <array>

#include "analyzer/frontend/python/lowering.h"

namespace pkgward::frontend::python {

Lowering::Ir Lowering::bind(Syntax node, Symbol name, Binding binding) {
  ir::Node* variable = named(Op::kName, node, name);
  if (binding == Binding::kDeclaring) return flagged(variable, ir::kDeclaring);
  scope_->bound.push_back(variable);
  return variable;
}

Lowering::Ir Lowering::target(const SyntaxNode* node, Binding binding) {
  if (node == nullptr) return build_.none();
  const auto descent = descend(*node);
  if (!descent) return build_.none();
  switch (kind(*node)) {
    case Kind::kIdentifier:
      return bind(*node, symbol(node), binding);
    case Kind::kWrapper:
      return node->size == 1 ? bind(*node, symbol(node), binding) : target(node->first_named(), binding);
    case Kind::kSplat:
      return flagged(make(Op::kSpread, *node, {target(node->first_named(), binding)}),
                     source(*node).starts_with("**") ? ir::kKeywords : 0);
    case Kind::kTuplePattern:
      if (!has_token(*node, ",")) return target(node->first_named(), binding);
      [[fallthrough]];
    case Kind::kList: {
      Operands targets;
      for (Syntax child : node->named_children()) targets.push_back(target(&child, binding));
      return make(Op::kList, *node, targets);
    }
    default: {
      Ir place = lower(*node);
      if (place->op == Op::kMember || place->op == Op::kIndex || place->op == Op::kSlice) return place;
      return make(Op::kIndex, *node, {place, make(Op::kOpaque, *node)});
    }
  }
}

Lowering::Ir Lowering::assignment(Syntax node) {
  const SyntaxNode* left = node.child(grammar_.left);
  const SyntaxNode* right = node.child(grammar_.right);
  Operands steps;
  keep_effects(node.child(grammar_.type), steps);
  if (left == nullptr) return opaque(node);
  if (right == nullptr) {
    keep_effects(left, steps);
    return steps.empty() ? build_.none() : sequence(node, steps);
  }
  Ir value = kind(*right) == Kind::kLambda && kind(*left) == Kind::kIdentifier ? function(*right, symbol(left))
                                                                               : lower(*right);
  Ir place = target(left);
  if (const SyntaxNode* oper = node.child(grammar_.oper)) {
    const std::string_view token = source(*oper);
    Ir current = place->op == Op::kList || place->op == Op::kSpread ? make(Op::kOpaque, node) : place;
    value = token == "+=" || token == "|="
                ? flagged(build_.operation(Op::kBinary, token == "+=" ? Operator::kAdd : Operator::kBitOr, at(node),
                                           {current, value}),
                          ir::kInPlace)
                : binary(node, token.substr(0, token.size() - 1), current, value);
  }
  if (place->op == Op::kSpread) place = make(Op::kList, node, {place});
  steps.push_back(make(Op::kAssign, node, {place, value}));
  return sequence(node, steps);
}

Lowering::Ir Lowering::walrus(Syntax node) {
  return make(Op::kAssign, node, {target(node.child(grammar_.name)), lower(node.child(grammar_.value))});
}

Lowering::Ir Lowering::match_statement(Syntax node) {
  const SyntaxNode* body = node.child(grammar_.body);
  if (body == nullptr) return opaque(node);
  const SyntaxList clauses = named_children(*body);
  const auto descent = descend(node, clauses.size());
  if (!descent) return make(Op::kOpaque, node);

  Operands subjects;
  for (Syntax child : node.named_children()) {
    if (child.field == grammar_.subject) subjects.push_back(item(child));
  }
  const bool is_single = subjects.size() == 1 && subjects[0]->op != Op::kSpread && !has_token(node, ",");
  Ir stored = store_temporary(node, "subject", is_single ? subjects[0] : make(Op::kList, node, subjects));
  Ir subject = temporary(node, "subject");
  Operands branches;
  for (const SyntaxNode* clause : clauses) {
    const SyntaxNode* first = clause->first_named();
    Ir test = first == nullptr || has_token(*clause, ",") ? pattern_parts(*clause, subject) : pattern(*first, subject);
    if (const SyntaxNode* guard = clause->child(grammar_.guard)) {
      test = make(Op::kAnd, *clause, {test, lower(guard->first_named())});
    }
    branches.push_back(test);
    branches.push_back(clause->faulty != 0 ? opaque(*clause) : lower(clause->child(grammar_.consequence)));
  }
  return make(Op::kBlock, node, {stored, join_branches(build_, branches, build_.none())});
}

// The test of whether the subject matches, which also binds the pattern's names.
Lowering::Ir Lowering::pattern(Syntax node, Ir subject) {
  const auto descent = descend(node, 2);
  if (!descent) return make(Op::kOpaque, node, {subject});
  const SyntaxList parts = named_children(node);
  switch (kind(node)) {
    case Kind::kCasePattern:
      if (parts.empty()) return build_.number(at(node), 1, Op::kBool);
      return has_token(node, "-") ? make(Op::kOpaque, node, {subject}) : pattern(*parts[0], subject);
    case Kind::kAs:
      if (parts.size() != 2) break;
      return make(Op::kAnd, node, {pattern(*parts[0], subject), capture(*parts[1], subject)});
    case Kind::kDottedName:
      if (parts.size() != 1) break;
      return capture(*parts[0], subject);
    case Kind::kUnionPattern: {
      if (parts.empty() || has_token(node, "-") || has_token(node, "_")) break;
      Operands choices;
      for (const SyntaxNode* part : parts) choices.push_back(pattern(*part, subject));
      return join_balanced(build_, Op::kOr, Operator::kNone, choices);
    }
    case Kind::kSplatPattern:
      return parts.empty() ? build_.number(at(node), 1, Op::kBool) : capture(*parts[0], subject);
    case Kind::kTuplePattern:
      if (parts.size() == 1 && !has_token(node, ",")) return pattern(*parts[0], subject);
      return pattern_parts(node, subject);
    case Kind::kList:
    case Kind::kDictPattern:
    case Kind::kClassPattern:
      return pattern_parts(node, subject);
    case Kind::kString:
    case Kind::kStrings:
    case Kind::kInteger:
    case Kind::kFloat:
    case Kind::kTrue:
    case Kind::kFalse:
    case Kind::kNone:
      return build_.operation(Op::kBinary, Operator::kEqual, at(node), {subject, lower(node)});
    default:
      break;
  }
  return make(Op::kOpaque, node, {subject});
}

// Whether a sequence, mapping or class pattern matches is left open; its names get the subject's parts.
Lowering::Ir Lowering::pattern_parts(Syntax node, Ir subject) {
  Operands tests = {subject};
  double position = 0;
  double count = 0;
  for (Syntax child : node.named_children()) count += kind(child) == Kind::kCasePattern ? 1 : 0;
  constexpr auto kSelfMatching = std::to_array<std::string_view>(
      {"str", "bytes", "bytearray", "int", "float", "bool", "list", "tuple", "dict", "set", "frozenset"});
  const bool is_class = kind(node) == Kind::kClassPattern && node.first_named() != nullptr;
  const bool takes_whole = is_class && std::ranges::count(kSelfMatching, source(*node.first_named())) != 0;
  Ir key = nullptr;
  for (Syntax child : node.named_children()) {
    if (child.field == grammar_.key) key = lower(child);
    if (kind(child) == Kind::kSplatPattern) tests.push_back(pattern(child, subject));
    if (kind(child) != Kind::kCasePattern) continue;
    const SyntaxNode* inner = child.first_named();
    if (inner != nullptr && kind(*inner) == Kind::kKeywordPattern) {
      const SyntaxList sides = named_children(*inner);
      if (sides.size() == 2)
        tests.push_back(pattern(*sides[1], named(Op::kMember, child, symbol(sides[0]), {subject})));
      continue;
    }
    Ir index = key != nullptr ? key : build_.number(at(child), position++);
    if (source(child).starts_with('*')) {
      // What follows the star counts from the end.
      position -= count;
      Ir stop = position < 0 ? build_.number(at(child), position) : build_.none();
      tests.push_back(pattern(child, make(Op::kSlice, child, {subject, index, stop, build_.none()})));
      continue;
    }
    if (is_class)
      index = make(Op::kIndex, child, {build_.named(Op::kMember, at(child), ir::kFieldOrder, {subject}), index});
    tests.push_back(pattern(child, takes_whole ? subject : make(Op::kIndex, child, {subject, index})));
  }
  return make(Op::kOpaque, node, tests);
}

Lowering::Ir Lowering::capture(Syntax identifier, Ir subject) {
  Ir assigned = make(Op::kAssign, identifier, {bind(identifier, symbol(&identifier)), subject});
  return make(Op::kBlock, identifier, {assigned, build_.number(at(identifier), 1, Op::kBool)});
}

}  // namespace pkgward::frontend::python
