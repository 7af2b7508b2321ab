// Declarations, assignments and the patterns on their left.

#include <algorithm>

#include "analyzer/frontend/javascript/lowering.h"

namespace pkgward::frontend::js {
namespace {

// Whether evaluating it again, after assignments to `written`, gives the same and does nothing more.
bool is_repeatable(const ir::Node& node, std::span<const Symbol> written) {
  constexpr size_t kMostSearched = 64;
  switch (node.op) {
    case ir::Op::kName:
      return written.size() <= kMostSearched && std::ranges::count(written, node.name) == 0;
    case ir::Op::kNone:
    case ir::Op::kNumber:
    case ir::Op::kText:
    case ir::Op::kThis:
    case ir::Op::kSuper:
      return true;
    case ir::Op::kMember:
    case ir::Op::kIndex:
    case ir::Op::kUnary:
    case ir::Op::kBinary:
      return std::ranges::all_of(node.operands, [&](const ir::Node* part) { return is_repeatable(*part, written); });
    default:
      return false;
  }
}

}  // namespace

const ir::Node* Lowering::bound_name(const SyntaxNode& node, Binding binding) {
  const Symbol name = name_of(&node);
  (binding == Binding::kNone ? written_ : bound_).push_back(name);
  if (binding != Binding::kNone && binding != Binding::kParameter && *name == "undefined")
    context_.binds_undefined = true;
  if (*name == "await") context_.awaits = false;
  if (binding == Binding::kLexical) scope_->declarations.push_back(named(Op::kDeclare, node.begin, name));
  if (binding == Binding::kVar && variables_.insert(name).second) {
    function_scope_.declarations.push_back(named(Op::kDeclare, node.begin, name));
  }
  const bool declares = binding == Binding::kLexical || binding == Binding::kParameter;
  return flagged(named(Op::kName, node.begin, name), declares ? ir::kDeclaring : 0);
}

const ir::Node* Lowering::target(Syntax node, Binding binding) {
  node = unwrapped(node);
  const Descent descent(*this);
  if (node == nullptr || is_too_deep(*node)) return build_.none();
  const auto with_default = [&](Syntax pattern, Syntax fallback) -> Code {
    const Code place = target(pattern, binding);
    if (fallback == nullptr) return place;
    return build_.make(Op::kDefault, node->begin, {place, called(place->name, expression(fallback))});
  };
  switch (kind(node)) {
    case Kind::kName:
    case Kind::kUndefined:
      return bound_name(*node, binding);
    case Kind::kMember:
    case Kind::kSubscript:
      return link(*node, expression(chain_operand(*node)));
    case Kind::kArray:
      return list_pattern(*node, binding);
    case Kind::kObject:
      return record_pattern(*node, binding);
    case Kind::kSpread:
      return build_.make(Op::kSpread, node->begin, {target(node->first_named(), binding)});
    case Kind::kDefault:
      return with_default(node->child(grammar_.left), node->child(grammar_.right));
    case Kind::kParameter:
      return with_default(node->child(grammar_.pattern), node->child(grammar_.value));
    default:
      return build_.none();
  }
}

const ir::Node* Lowering::list_pattern(const SyntaxNode& node, Binding binding) {
  Operands items;
  bool awaits_item = true;
  for (const SyntaxNode& child : node.children()) {
    if (child.named != 0 || (awaits_item && text(&child) == ",")) items.push_back(target(&child, binding));
    awaits_item = child.named == 0;
  }
  return build_.make(Op::kList, node.begin, items);
}

const ir::Node* Lowering::record_pattern(const SyntaxNode& node, Binding binding) {
  Operands fields;
  for (const SyntaxNode& field : node.named_children()) {
    const auto add = [&](Syntax name, Syntax place) {
      fields.push_back(build_.make(Op::kPair, field.begin, {key(name), target(place, binding)}));
    };
    if (kind(&field) == Kind::kPair) add(field.child(grammar_.key), field.child(grammar_.value));
    if (kind(&field) == Kind::kName) add(&field, &field);
    if (kind(&field) == Kind::kDefault) add(field.child(grammar_.left), &field);
    if (kind(&field) == Kind::kSpread) fields.push_back(target(&field, binding));
  }
  return build_.make(Op::kRecord, node.begin, fields);
}

// JavaScript evaluates a target's object and key once, before the value; kAssign does so after it. Where that could
// show, `steps` put them in temporaries. `first_write` is the size of written_ from before the target was lowered.
const ir::Node* Lowering::pinned(Code place, const SyntaxNode& node, size_t first_write, Operands& steps) {
  if (place->op != Op::kMember && place->op != Op::kIndex) return place;
  Operands parts(place->operands.begin(), place->operands.end());
  const size_t steps_before = steps.size();
  for (size_t i = 0; i < parts.size(); ++i) {
    if (is_repeatable(*parts[i], std::span(written_).subspan(first_write))) continue;
    const Symbol name = temporary(node, i == 0 ? "object" : "key");
    steps.push_back(declare(place->offset, name, parts[i]));
    parts[i] = named(Op::kName, place->offset, name);
  }
  if (steps.size() == steps_before) return place;
  ir::Node* copy = flagged(build_.make(place->op, place->offset, parts), place->flags);
  copy->name = place->name;
  return copy;
}

const ir::Node* Lowering::assignment(const SyntaxNode& node) {
  const size_t first_write = written_.size();
  std::vector<std::pair<Syntax, Code>> places;
  Syntax rest = &node;
  for (; kind(rest) == Kind::kAssignment; rest = unwrapped(rest->child(grammar_.right))) {
    places.emplace_back(rest, target(rest->child(grammar_.left), Binding::kNone));
  }
  const Descent descent(*this, std::min(places.size() - 1, kLongestRun));
  Code value = called(places.back().second->name, expression(rest));
  Operands steps;
  for (auto& [syntax, place] : places) place = pinned(place, *syntax, first_write, steps);
  for (size_t run = 0; !places.empty(); places.pop_back(), ++run) {
    if (run == kLongestRun) {
      const Symbol so_far = temporary(node, "chain");
      steps.push_back(declare(node.begin, so_far, value));
      value = named(Op::kName, node.begin, so_far);
      run = 0;
    }
    value = build_.make(Op::kAssign, places.back().first->begin, {places.back().second, value});
  }
  return sequence(node.begin, std::move(steps), value);
}

const ir::Node* Lowering::compound_assignment(const SyntaxNode& node) {
  const size_t first_write = written_.size();
  Code place = target(node.child(grammar_.left), Binding::kNone);
  const Code value = expression(node.child(grammar_.right));
  Operands steps;
  place = pinned(place, node, first_write, steps);
  std::string_view token = text(node.child(grammar_.oper));
  token = token.substr(0, token.size() - 1);
  const bool is_logical = token == "&&" || token == "||" || token == "??";
  const Code result = is_logical ? binary(token, node.begin, place, assign(place, called(place->name, value)))
                                 : assign(place, binary(token, node.begin, place, value));
  return sequence(node.begin, std::move(steps), result);
}

const ir::Node* Lowering::update(const SyntaxNode& node, bool is_used) {
  const uint32_t at = node.begin;
  const size_t first_write = written_.size();
  const Syntax token = node.child(grammar_.oper);
  Operands steps;
  const Code place = pinned(target(node.child(grammar_.argument), Binding::kNone), node, first_write, steps);
  // Unlike addition, subtraction turns text into a number.
  const auto minus = [&](Code value, double amount) {
    return build_.operation(Op::kBinary, ir::Operator::kSubtract, at, {value, build_.number(at, amount)});
  };
  const double change = text(token) == "++" ? 1 : -1;
  const Code stored = assign(place, minus(place, -change));
  const bool yields_old_value = is_used && token != &node + 1;
  return sequence(at, std::move(steps), yields_old_value ? minus(stored, change) : stored);
}

// A var, let, const or using declaration, or a declarator that a syntax error cut off from one.
const ir::Node* Lowering::declaration(const SyntaxNode& node) {
  const Binding binding = kind(&node) == Kind::kLexical ? Binding::kLexical : Binding::kVar;
  Operands steps;
  const auto add = [&](const SyntaxNode& declarator) {
    const Code place = target(declarator.child(grammar_.name), binding);
    const Syntax value = declarator.child(grammar_.value);
    if (value != nullptr) steps.push_back(assign(place, called(place->name, expression(value))));
  };
  if (kind(&node) == Kind::kDeclarator) add(node);
  for (const SyntaxNode& child : node.named_children()) {
    if (kind(&child) == Kind::kDeclarator) add(child);
  }
  if (steps.empty()) return build_.none();
  return steps.size() == 1 ? steps[0] : build_.make(Op::kBlock, node.begin, steps);
}

}  // namespace pkgward::frontend::js
