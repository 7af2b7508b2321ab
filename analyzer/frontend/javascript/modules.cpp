// Imports and exports, and TypeScript's enums and namespaces.

#include <algorithm>

#include "analyzer/frontend/javascript/lowering.h"

namespace pkgward::frontend::js {

void Lowering::import_statement(const SyntaxNode& node) {
  if (has_token(node, "type") || has_token(node, "typeof")) return;
  const uint32_t at = node.begin;
  const auto bind = [&](Syntax name, Code value) {
    const Code place = target(name, Binding::kLexical);
    const bool follows = place->op == Op::kName && value->op == Op::kImportName;
    scope_->imports.push_back(
        flagged(build_.make(Op::kAssign, place->offset, {place, value}), follows ? ir::kFollows : 0));
  };
  if (const Syntax clause = child_of_kind(node, Kind::kImportRequire)) {
    const Code require = build_.named(Op::kName, at, "require");
    return bind(clause->first_named(),
                build_.make(Op::kCall, at, {require, expression(clause->child(grammar_.source))}));
  }
  const Code imported = build_.make(Op::kImport, at, {expression(node.child(grammar_.source))});
  const Syntax clause = child_of_kind(node, Kind::kImportClause);
  if (clause == nullptr) return scope_->imports.push_back(imported);
  const Code module = named(Op::kName, at, temporary(*clause, "module"));
  scope_->imports.push_back(declare(at, module->name, imported));
  for (const SyntaxNode& part : clause->named_children()) {
    if (kind(&part) == Kind::kName) bind(&part, build_.named(Op::kImportName, part.begin, "default", {module}));
    if (kind(&part) == Kind::kAllAs) bind(part.first_named(), module);
    if (kind(&part) != Kind::kSpecifiers) continue;
    for (const SyntaxNode& specifier : part.named_children()) {
      const Syntax name = specifier.child(grammar_.name);
      const Syntax alias = specifier.child(grammar_.alias);
      if (name == nullptr || has_token(specifier, "type")) continue;
      bind(alias != nullptr ? alias : name, named(Op::kImportName, specifier.begin, name_of(name), {module}));
    }
  }
}

const ir::Node* Lowering::exported(uint32_t offset, Symbol name, Code value) {
  const Code place = named(Op::kMember, offset, name, {build_.named(Op::kName, offset, ir::kExportsName)});
  const bool follows = value->op == Op::kName || value->op == Op::kImportName;
  return flagged(build_.make(Op::kAssign, offset, {place, value}), follows ? ir::kFollows : 0);
}

const ir::Node* Lowering::export_statement(const SyntaxNode& node) {
  const uint32_t at = node.begin;
  if (has_token(node, "type") || has_token(node, "namespace")) return build_.none();
  if (const Syntax declared = node.child(grammar_.declaration)) return export_declaration(node, *declared);
  if (const Syntax value = node.child(grammar_.value)) {
    const Symbol name = build_.intern("default");
    return exported(at, name, called(name, expression(value)));
  }
  if (has_token(node, "=")) {
    return assign(build_.named(Op::kMember, at, "exports", {build_.named(Op::kName, at, "module")}),
                  expression(node.first_named()));
  }
  const Syntax source = node.child(grammar_.source);
  export_from(node, source == nullptr ? nullptr : build_.make(Op::kImport, at, {expression(source)}));
  return build_.none();
}

const ir::Node* Lowering::export_declaration(const SyntaxNode& node, const SyntaxNode& declared) {
  const uint32_t at = node.begin;
  const size_t bound_before = bound_.size();
  Operands steps = {statement(&declared)};
  const bool is_mutable = kind(&declared) == Kind::kVar || text(declared.child(grammar_.kind)) == "let";
  const Symbol as_default = has_token(node, "default") ? build_.intern("default") : nullptr;
  for (const Symbol name : std::span(bound_).subspan(bound_before)) {
    const Code value = named(Op::kName, at, name);
    const Code store = exported(at, as_default != nullptr ? as_default : name, value);
    (kind(&declared) == Kind::kFunctionDeclaration ? scope_->functions : steps).push_back(store);
    // An export follows its variable.
    if (is_mutable) scope_->late_exports.push_back(store);
  }
  for (const SyntaxNode& decorator : node.named_children()) {
    if (kind(&decorator) != Kind::kDecorator || bound_.size() == bound_before) continue;
    steps.push_back(
        build_.make(Op::kCall, decorator.begin, {expression(&decorator), named(Op::kName, at, bound_.back())}));
  }
  return steps.size() == 1 ? steps[0] : build_.make(Op::kBlock, at, steps);
}

// `module` is null for the file's own variables, which are exported at its end because the list may come before them.
void Lowering::export_from(const SyntaxNode& node, Code module) {
  const uint32_t at = node.begin;
  const Syntax list = child_of_kind(node, Kind::kSpecifiers);
  if (list == nullptr) {
    if (module == nullptr) return;
    const Syntax all = child_of_kind(node, Kind::kAllAs);
    if (all == nullptr) return scope_->imports.push_back(build_.make(Op::kImportAll, at, {module}));
    const Symbol name = all->first_named() != nullptr ? name_of(all->first_named()) : build_.intern("default");
    return scope_->imports.push_back(exported(at, name, module));
  }
  if (module != nullptr) {
    const Symbol loaded = temporary(*list, "module");
    scope_->imports.push_back(declare(at, loaded, module));
    module = named(Op::kName, at, loaded);
  }
  for (const SyntaxNode& specifier : list->named_children()) {
    const Syntax name = specifier.child(grammar_.name);
    const Syntax alias = specifier.child(grammar_.alias);
    if (name == nullptr || has_token(specifier, "type")) continue;
    const Code value = module == nullptr ? named(Op::kName, name->begin, name_of(name))
                                         : named(Op::kImportName, name->begin, name_of(name), {module});
    (module == nullptr ? scope_->late_exports : scope_->imports)
        .push_back(exported(specifier.begin, name_of(alias != nullptr ? alias : name), value));
  }
}

// The object that an enum or a namespace such as A.B adds to. `steps` create it unless an earlier declaration did.
const ir::Node* Lowering::open_object(Syntax name, Operands& steps) {
  std::vector<Syntax> members;
  for (; kind(name) == Kind::kMember && members.size() < kLongestRun; name = name->child(grammar_.object))
    members.push_back(name);
  Code place = target(name, Binding::kVar);
  for (;; members.pop_back()) {
    steps.push_back(
        assign(place, build_.make(Op::kOr, place->offset, {place, build_.make(Op::kRecord, place->offset)})));
    if (members.empty()) return place;
    place = link(*members.back(), place);
  }
}

const ir::Node* Lowering::enumeration(const SyntaxNode& node) {
  const Syntax members = node.child(grammar_.body);
  if (members == nullptr) return build_.none();
  Operands steps;
  const Code object = named(Op::kName, node.begin, temporary(node, "enum"));
  const Code opened = open_object(node.child(grammar_.name), steps);
  Operands stores = {declare(node.begin, object->name, opened)};
  Code next = build_.number(node.begin, 0);
  for (const SyntaxNode& member : members->named_children()) {
    if (member.faulty != 0) continue;
    const uint32_t at = member.begin;
    const bool has_value = kind(&member) == Kind::kEnumAssignment;
    const Symbol name = name_of(has_value ? member.child(grammar_.name) : &member);
    const Code value = has_value ? expression(member.child(grammar_.value)) : next;
    const Code own = named(Op::kName, at, name);
    stores.push_back(assign(named(Op::kMember, at, name, {object}), declare(at, name, value)));
    if (value->op != Op::kText)
      stores.push_back(assign(build_.make(Op::kIndex, at, {object, own}), build_.text(at, *name)));
    next = build_.operation(Op::kBinary, ir::Operator::kAdd, at, {own, build_.number(at, 1)});
  }
  return sequence(node.begin, std::move(steps), build_.make(Op::kScope, node.begin, stores));
}

// The body runs as a function would, with the namespace in place of the file's exports.
const ir::Node* Lowering::name_space(const SyntaxNode& node) {
  const Syntax members = node.child(grammar_.body);
  if (members == nullptr || kind(node.child(grammar_.name)) == Kind::kString) return build_.none();
  Operands steps;
  const Code object = open_object(node.child(grammar_.name), steps);
  ScriptFunction* function = new_function(*members, ScriptFunction::Form::kInitializer);
  const Code exports = flagged(build_.named(Op::kName, node.begin, ir::kExportsName), ir::kDeclaring);
  function->parameters = build_.make(Op::kList, node.begin, {exports});
  return sequence(node.begin, std::move(steps), build_.make(Op::kCall, node.begin, {closure(function), object}));
}

}  // namespace pkgward::frontend::js
