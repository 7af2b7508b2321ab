// Imports, control flow and the other statements that define nothing.

#include <utility>

#include "analyzer/frontend/python/lowering.h"

namespace pkgward::frontend::python {

Lowering::Ir Lowering::block(Syntax node) {
  Operands steps;
  for (Syntax statement : node.named_children()) {
    Ir step = lower(statement);
    if (step->op != Op::kNone) steps.push_back(step);
  }
  return make(Op::kBlock, node, steps);
}

std::string Lowering::dotted_name(Syntax node) {
  std::string name;
  for (Syntax part : node.subtree()) {
    if (part.size == 1) name += *symbol(&part);
  }
  return name;
}

Lowering::Ir Lowering::import_modules(Syntax node) {
  Operands steps;
  for (Syntax entry : node.named_children()) {
    const SyntaxNode* alias = entry.child(grammar_.alias);
    const SyntaxNode* path = alias != nullptr ? entry.child(grammar_.name) : &entry;
    if (path == nullptr) continue;
    ir::Node* module = make(Op::kImport, node, {build_.text(at(entry), dotted_name(*path))});
    if (alias == nullptr) module->flags |= ir::kTopLevel;
    Ir variable = bind(entry, symbol(alias != nullptr ? alias : path->first_named()));
    steps.push_back(make(Op::kAssign, node, {variable, module}));
  }
  return sequence(node, steps);
}

Lowering::Ir Lowering::import_names(Syntax node) {
  const SyntaxNode* path = node.child(grammar_.module_name);
  if (path == nullptr) return opaque(node);
  Ir module = make(Op::kImport, node, {build_.text(at(*path), dotted_name(*path))});
  Operands steps;
  for (Syntax entry : node.named_children()) {
    if (kind(entry) == Kind::kWildcardImport) steps.push_back(make(Op::kImportAll, node, {module}));
    if (entry.field != grammar_.name) continue;
    const SyntaxNode* alias = entry.child(grammar_.alias);
    const Symbol name = symbol(entry.first_named());
    Ir variable = bind(entry, alias != nullptr ? symbol(alias) : name);
    steps.push_back(make(Op::kAssign, node, {variable, named(Op::kImportName, entry, name, {module})}));
  }
  return sequence(node, steps);
}

// Python 2's statements become calls. The skimmer presents `exec` to the parser as `print`.
Lowering::Ir Lowering::print_or_exec(Syntax node) {
  const bool is_exec = source(node).starts_with("exec");
  Operands operands = {build_.named(Op::kName, at(node), is_exec ? "exec" : "print")};
  Ir file = nullptr;
  for (Syntax argument : node.named_children()) {
    if (kind(argument) == Kind::kChevron) {
      file = build_.named(Op::kKeyword, at(argument), "file", {lower(argument.first_named())});
    } else if (is_exec && kind(argument) == Kind::kComparison && has_token(argument, "in")) {
      for (Syntax side : argument.named_children()) operands.push_back(lower(side));
    } else {
      operands.push_back(lower(argument));
    }
  }
  if (file != nullptr) operands.push_back(file);
  return make(Op::kCall, node, operands);
}

Lowering::Ir Lowering::delete_targets(Syntax node) {
  Operands steps;
  Operands pending = {target(node.first_named())};
  for (size_t i = 0; i < pending.size(); ++i) {
    Ir place = pending[i];
    if (place->op == Op::kList) {
      pending.insert(pending.end(), place->operands.begin(), place->operands.end());
    } else if (place->op == Op::kName || place->op == Op::kMember || place->op == Op::kIndex) {
      steps.push_back(make(Op::kDelete, node, {place}));
    } else if (place->op == Op::kSlice) {
      steps.push_back(make(Op::kAssign, node, {place, make(Op::kList, node)}));
    }
  }
  return sequence(node, steps);
}

Lowering::Ir Lowering::if_statement(Syntax node) {
  SyntaxList clauses = {&node};
  const SyntaxNode* otherwise = nullptr;
  for (Syntax child : node.named_children()) {
    if (kind(child) == Kind::kElif) clauses.push_back(&child);
    if (kind(child) == Kind::kElse) otherwise = child.child(grammar_.body);
  }
  constexpr size_t kLongestNestedChain = 32;
  const bool nests = clauses.size() <= kLongestNestedChain;
  const auto descent = descend(node, nests ? clauses.size() - 1 : 2);
  if (!descent) return make(Op::kOpaque, node);
  Operands branches;
  for (const SyntaxNode* clause : clauses) {
    branches.push_back(lower(clause->child(grammar_.condition)));
    branches.push_back(lower(clause->child(grammar_.consequence)));
  }
  if (nests) return join_branches(build_, branches, lower(otherwise));
  // A long chain stays flat: each branch leaves it when it is done.
  const Symbol label = temporary(node, "chain")->name;
  Operands steps;
  for (size_t i = 0; i < branches.size(); i += 2) {
    const Ir body = make(Op::kBlock, node, {branches[i + 1], named(Op::kBreak, node, label)});
    steps.push_back(build_.make(Op::kIf, branches[i]->offset, {branches[i], body, build_.none()}));
  }
  steps.push_back(lower(otherwise));
  return named(Op::kLabel, node, label, {make(Op::kBlock, node, steps)});
}

Lowering::Ir Lowering::loop(Syntax node) {
  const SyntaxNode* otherwise = node.child(grammar_.alternative);
  const Symbol label = otherwise != nullptr ? temporary(node, "loop")->name : nullptr;
  const Symbol outer_label = std::exchange(scope_->break_label, label);
  const SyntaxNode* body = node.child(grammar_.body);
  Ir rounds = kind(node) == Kind::kWhile
                  ? make(Op::kLoop, node, {lower(node.child(grammar_.condition)), lower(body), build_.none()})
                  : make(Op::kForEach, node,
                         {target(node.child(grammar_.left)), lower(node.child(grammar_.right)), lower(body)});
  scope_->break_label = outer_label;
  if (otherwise == nullptr) return rounds;
  return named(Op::kLabel, node, label, {make(Op::kBlock, node, {rounds, lower(otherwise->child(grammar_.body))})});
}

Lowering::Ir Lowering::try_statement(Syntax node) {
  SyntaxList clauses;
  const SyntaxNode* otherwise = nullptr;
  const SyntaxNode* cleanup = nullptr;
  for (Syntax child : node.named_children()) {
    if (kind(child) == Kind::kExcept) clauses.push_back(&child);
    if (kind(child) == Kind::kElse) otherwise = child.child(grammar_.body);
    if (kind(child) == Kind::kFinally) cleanup = child.first_named();
  }
  const auto descent = descend(node, clauses.size());
  if (!descent) return make(Op::kOpaque, node);
  Ir body = lower(node.child(grammar_.body));
  Ir error = build_.none();
  Ir handlers = build_.none();
  if (!clauses.empty()) {
    error = flagged(build_.named(Op::kName, at(node), "<error>"), ir::kDeclaring);
    Ir caught = named(Op::kName, node, error->name);
    Operands branches;
    for (const SyntaxNode* clause : std::span(clauses).first(clauses.size() - 1)) {
      branches.push_back(make(Op::kOpaque, *clause));
      branches.push_back(handler(*clause, caught));
    }
    handlers = join_branches(build_, branches, handler(*clauses.back(), caught));
  }
  return make(Op::kTry, node, {body, error, handlers, lower(otherwise), lower(cleanup)});
}

Lowering::Ir Lowering::handler(Syntax clause, Ir error) {
  Operands steps;
  for (Syntax part : clause.named_children()) {
    if (kind(part) == Kind::kBlock) {
      steps.push_back(lower(part));
    } else if (kind(part) == Kind::kAs) {
      keep_effects(part.first_named(), steps);
      steps.push_back(make(Op::kAssign, part, {target(part.child(grammar_.alias)), error}));
    } else if (part.field == grammar_.alias) {
      steps.push_back(make(Op::kAssign, part, {target(&part), error}));
    } else {
      keep_effects(&part, steps);
    }
  }
  return sequence(clause, steps);
}

Lowering::Ir Lowering::with_statement(Syntax node) {
  const SyntaxNode* clause = node.first_named();
  const SyntaxNode* body = node.child(grammar_.body);
  if (clause == nullptr || body == nullptr) return opaque(node);
  Operands steps;
  for (Syntax entry : clause->named_children()) {
    const SyntaxNode* manager = entry.first_named();
    if (manager == nullptr) continue;
    steps.push_back(holds(*manager, Kind::kAs) ? lower(*manager) : make(Op::kEnter, entry, {lower(*manager)}));
  }
  Ir guarded = lower(*body);
  // A context manager may swallow the exception, so the code after the statement can still run.
  if (holds(*body, Kind::kRaise) || source(*clause).find("suppress(") != std::string_view::npos) {
    guarded = make(Op::kTry, node, {guarded, build_.none(), make(Op::kBlock, node), build_.none(), build_.none()});
  }
  steps.push_back(guarded);
  return flagged(make(Op::kBlock, node, steps), ir::kWith);
}

}  // namespace pkgward::frontend::python
