// Functions, classes and the scopes that they open.

#include <ranges>
#include <unordered_set>
#include <utility>

#include "analyzer/frontend/python/lowering.h"

namespace pkgward::frontend::python {

Lowering::Ir Lowering::scope_body(Syntax node, Scope& scope) {
  Scope* outer = std::exchange(scope_, &scope);
  const bool is_file = !scope.is_class && scope.function == nullptr;
  Operands steps;
  if (kind(node) != Kind::kBlock && &node != &range_->tree().root()) {
    steps.push_back(make(Op::kReturn, node, {lower(node)}));
  } else {
    if (Ir doc = scope.function == nullptr ? docstring(node) : nullptr) {
      steps.push_back(make(Op::kAssign, node, {bind(node, build_.intern("__doc__")), doc}));
    }
    const SyntaxList statements = named_children(node);
    for (const SyntaxNode* statement : statements) {
      // A literal by itself has no effect, unless it is the value of the text that `eval` was given.
      const bool is_literal = kind(*statement) == Kind::kExpressionStatement && statement->size > 1 &&
                              kind(statement[1]) == Kind::kString && statement[1].size + 1 == statement->size &&
                              !holds(*statement, Kind::kInterpolation);
      if (is_literal && !(is_file && statements.size() == 1)) continue;
      Ir step = lower(statement);
      if (step->op != Op::kNone) steps.push_back(step);
    }
  }
  scope_ = outer;
  if (is_file) return build_.make(Op::kBlock, 0, steps);

  Operands body;
  std::unordered_set<Symbol> settled(scope.outer.begin(), scope.outer.end());
  for (Ir name : scope.bound) {
    if (settled.insert(name->name).second) body.push_back(build_.named(Op::kDeclare, name->offset, *name->name));
  }
  body.insert(body.end(), steps.begin(), steps.end());
  return build_.make(Op::kBlock, scope.function != nullptr ? scope.function->begin : at(node), body);
}

Lowering::Ir Lowering::definition(Syntax node) {
  const SyntaxNode* defined = kind(node) == Kind::kDecorated ? node.child(grammar_.definition) : &node;
  if (defined == nullptr) return opaque(node);
  SyntaxList decorators;
  for (Syntax child : node.named_children()) {
    if (kind(child) == Kind::kDecorator) decorators.push_back(&child);
  }
  const auto descent = descend(node, decorators.size());
  if (!descent) return make(Op::kOpaque, node);

  const Symbol name = symbol(defined->child(grammar_.name));
  Ir value = kind(*defined) == Kind::kClass ? class_value(*defined, name) : function(*defined, name);
  for (const SyntaxNode* decorator : std::views::reverse(decorators)) {
    ir::Node* call = make(Op::kCall, *decorator, {lower(decorator->first_named()), value});
    call->flags |= ir::kDecorating;
    value = call;
  }
  Ir assigned = make(Op::kAssign, node, {bind(*defined, name), value});
  const SyntaxNode* body = defined->child(grammar_.body);
  Ir doc = kind(*defined) == Kind::kFunction && body != nullptr ? docstring(*body) : nullptr;
  if (doc == nullptr) return assigned;
  Ir member = build_.named(Op::kMember, doc->offset, "__doc__", {named(Op::kName, *defined, name)});
  return make(Op::kBlock, node, {assigned, build_.make(Op::kAssign, doc->offset, {member, doc})});
}

Lowering::Ir Lowering::function(Syntax node, Symbol name) {
  const SyntaxNode* body = node.child(grammar_.body);
  if (body == nullptr) return opaque(node);
  Operands prelude;
  Operands parameters;
  if (const SyntaxNode* list = node.child(grammar_.parameters)) {
    for (Syntax entry : list->named_children()) {
      if (kind(entry) != Kind::kPositionalSeparator) parameters.push_back(parameter(entry, prelude));
    }
  }
  keep_effects(node.child(grammar_.return_type), prelude);

  auto* late = build_.create<LateFunction>();
  late->name = name;
  late->is_async = has_token(node, "async");
  late->begin = at(node);
  late->end = end_of(node.subtree().back());
  late->parameters = make(Op::kList, node, parameters);
  late->range = range_;
  late->syntax = body;
  ir::Node* value = make(Op::kFunction, node);
  value->function = late;
  if (prelude.empty()) return value;
  prelude.push_back(value);
  return make(scope_->is_class ? Op::kBlock : Op::kScope, node, prelude);
}

// Defaults and annotations are evaluated by the definition, not by each call, so they go to `prelude`.
Lowering::Ir Lowering::parameter(Syntax node, Operands& prelude) {
  keep_effects(node.child(grammar_.type), prelude);
  switch (kind(node)) {
    case Kind::kKeywordSeparator:
      return make(Op::kSpread, node, {build_.none()});
    case Kind::kTypedParameter:
      return target(node.first_named(), Binding::kDeclaring);
    case Kind::kDefaultParameter: {
      Ir fallback = lower(node.child(grammar_.value));
      const bool is_constant = fallback->op == Op::kNull || fallback->op == Op::kBool || fallback->op == Op::kNumber ||
                               fallback->op == Op::kText || fallback->op == Op::kBytes;
      if (!is_constant) {
        const std::string name = std::string(ir::kDefaultPrefix) + std::to_string(at(node)) + ">";
        Ir place = flagged(build_.named(Op::kName, at(node), name), ir::kDeclaring);
        prelude.push_back(make(Op::kAssign, node, {place, fallback}));
        fallback = build_.named(Op::kName, at(node), name);
      }
      return make(Op::kDefault, node, {target(node.child(grammar_.name), Binding::kDeclaring), fallback});
    }
    default:
      return target(&node, Binding::kDeclaring);
  }
}

Lowering::Ir Lowering::class_value(Syntax node, Symbol name) {
  const SyntaxNode* body = node.child(grammar_.body);
  if (body == nullptr) return opaque(node);
  Operands steps;
  Operands bases;
  if (const SyntaxNode* list = node.child(grammar_.superclasses)) {
    for (Syntax entry : list->named_children()) {
      if (kind(entry) == Kind::kKeywordArgument) {
        const SyntaxNode* keyword = entry.child(grammar_.name);
        const Symbol word = build_.intern(keyword != nullptr ? source(*keyword) : "");
        bases.push_back(named(Op::kKeyword, entry, word, {lower(entry.child(grammar_.value))}));
      } else if (source(entry).starts_with("**")) {
        steps.push_back(lower(entry));
      } else {
        bases.push_back(item(entry));
      }
    }
  }
  Scope members{.is_class = true};
  Ir statements = scope_body(*body, members);
  if (Ir order = field_order(*body))
    statements = make(Op::kBlock, node, {build_.named(Op::kDeclare, at(node), ir::kFieldOrder), order, statements});
  steps.push_back(named(Op::kClass, node, name, {make(Op::kList, node, bases), statements}));
  return sequence(node, steps);
}

// Lists the annotated names, as a data class does for its constructor. Null if there are none.
Lowering::Ir Lowering::field_order(Syntax body) {
  Operands names;
  for (Syntax statement : body.named_children()) {
    const SyntaxNode* field = kind(statement) == Kind::kExpressionStatement ? statement.first_named() : &statement;
    const bool is_annotated =
        field != nullptr && kind(*field) == Kind::kAssignment && field->child(grammar_.type) != nullptr;
    if (const SyntaxNode* left = is_annotated ? field->child(grammar_.left) : nullptr;
        left != nullptr && !contains(source(*field->child(grammar_.type)), "ClassVar"))
      names.push_back(build_.text(at(*left), source(*left)));
  }
  if (names.empty()) return nullptr;
  return make(Op::kAssign, body, {build_.named(Op::kName, at(body), ir::kFieldOrder), make(Op::kList, body, names)});
}

// Read from the text, because a function's body may not be parsed yet. Null if there is none, or no use for one.
Lowering::Ir Lowering::docstring(Syntax block) {
  if (!keeps_docstrings_) return nullptr;
  const std::string_view spelled = leading_literal(source(block));
  if (spelled.empty()) return nullptr;
  const Quoting quoting = quoting_at(spelled);
  StringValue value;
  value.append(spelled.substr(quoting.opening_size(), spelled.size() - quoting.opening_size() - quoting.quote.size()),
               quoting);
  return literal(static_cast<uint32_t>(spelled.data() - text_.data()), value, quoting.bytes);
}

// For annotations and exception types, whose values do not matter.
void Lowering::keep_effects(const SyntaxNode* node, Operands& steps) {
  if (node != nullptr && (holds(*node, Kind::kCall) || holds(*node, Kind::kWalrus))) steps.push_back(lower(*node));
}

}  // namespace pkgward::frontend::python
