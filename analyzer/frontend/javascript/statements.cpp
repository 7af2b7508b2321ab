// Statements, scopes and hoisting.

#include "analyzer/frontend/javascript/lowering.h"

namespace pkgward::frontend::js {

const ir::Node* Lowering::file() {
  const SyntaxNode& program = source_.program();
  context_.strict =
      child_of_kind(program, Kind::kImport) != nullptr || child_of_kind(program, Kind::kExport) != nullptr;
  // `await` is a keyword at the top level, until the file uses it as a name and so shows that it is a script.
  context_.awaits = true;
  return outermost(0, program, {});
}

// The statements of a file or a function, after those that are given.
const ir::Node* Lowering::outermost(uint32_t offset, const SyntaxNode& list, Operands out) {
  for (const SyntaxNode& child : list.named_children()) {
    if (text(&child).starts_with("#!")) continue;
    if (kind(&child) != Kind::kExpressionStatement || kind(child.first_named()) != Kind::kString) break;
    const std::string_view directive = text(child.first_named());
    context_.strict = context_.strict || directive == "'use strict'" || directive == "\"use strict\"";
  }
  statements(list, out);
  return close_scope(Op::kBlock, offset, function_scope_, out);
}

const ir::Node* Lowering::close_scope(Op op, uint32_t offset, const Scope& scope, const Operands& statements) {
  Operands all;
  for (const Operands* part :
       {&scope.declarations, &scope.functions, &scope.late_exports, &scope.imports, &statements, &scope.late_exports}) {
    all.insert(all.end(), part->begin(), part->end());
  }
  return build_.make(op, offset, all);
}

void Lowering::statements(const SyntaxNode& list, Operands& out) {
  out.reserve(kUsualOperands);
  for (const SyntaxNode& child : list.named_children()) {
    if (kind(&list) == Kind::kCase && child.field == grammar_.value) continue;
    const Code code = statement(&child);
    if (!source_.gaps().empty() && child.faulty == 0) salvage_within(child, out);
    if (code->op != Op::kNone) out.push_back(code);
  }
}

const ir::Node* Lowering::statement(Syntax node) {
  if (node == nullptr) return build_.none();
  const Descent descent(*this);
  const uint32_t at = node->begin;
  if (is_too_deep(*node)) return build_.make(Op::kOpaque, at);
  switch (kind(node)) {
    case Kind::kExpressionStatement:
      check_leading_brace(*node);
      return effect(node->first_named());
    case Kind::kBlock:
      return scoped(at, [&](Operands& out) { statements(source_.statements_of(*node), out); });
    case Kind::kVar:
    case Kind::kLexical:
      return declaration(*node);
    case Kind::kFunctionDeclaration:
      hoist_function(*node);
      return build_.none();
    case Kind::kClassDeclaration: {
      const Code name = target(node->child(grammar_.name), Binding::kLexical);
      return assign(name, class_value(*node));
    }
    case Kind::kIf:
      return branches(*node);
    case Kind::kFor:
    case Kind::kForIn:
    case Kind::kWhile:
    case Kind::kDo:
      return loop(*node, nullptr);
    case Kind::kSwitch:
      return switch_statement(*node);
    case Kind::kTry:
      return try_statement(*node);
    case Kind::kWith:
      return with_statement(*node);
    case Kind::kLabeled:
      return labeled(*node);
    case Kind::kReturn:
      return build_.make(Op::kReturn, at, {expression(node->first_named())});
    case Kind::kThrow:
      return build_.make(Op::kThrow, at, {expression(node->first_named())});
    case Kind::kBreak:
    case Kind::kContinue:
      return jump(*node);
    case Kind::kImport:
      import_statement(*node);
      return build_.none();
    case Kind::kImportAlias: {
      const Syntax name = node->first_named();
      Syntax value = nullptr;
      for (const SyntaxNode& child : node->named_children()) value = &child;
      return assign(target(name, Binding::kVar), expression(value));
    }
    case Kind::kExport:
      return export_statement(*node);
    case Kind::kEnum:
      return enumeration(*node);
    default:
      return effect(node);
  }
}

// The grammar reads some blocks as objects. That only matters where a call before a block becomes a method.
void Lowering::check_leading_brace(const SyntaxNode& node) {
  if (!text(&node).starts_with('{')) return;
  for (const SyntaxNode& part : node.subtree()) {
    if (kind(&part) == Kind::kMethod) return source_.add_gap(ir::Gap::Kind::kSyntaxError, part);
  }
}

// An expression whose value nothing reads, unless it ends a text given to `eval`.
const ir::Node* Lowering::effect(Syntax node) {
  return kind(node) == Kind::kUpdate ? update(*node, false) : expression(node);
}

const ir::Node* Lowering::loop(const SyntaxNode& node, Symbol label) {
  if (kind(&node) == Kind::kForIn) return for_each(node, label);
  const auto rounds = [&] {
    const Syntax condition = node.child(grammar_.condition);
    ir::Node* code =
        named(Op::kLoop, node.begin, label,
              {never_absent(kind(condition) == Kind::kExpressionStatement ? condition->first_named() : condition),
               statement(node.child(grammar_.body)), effect(node.child(grammar_.increment))});
    return flagged(code, kind(&node) == Kind::kDo ? ir::kBodyFirst : 0);
  };
  const Syntax start = node.child(grammar_.initializer);
  if (kind(start) == Kind::kInert) return rounds();
  return scoped(node.begin, [&](Operands& out) { out = {statement(start), rounds()}; });
}

const ir::Node* Lowering::for_each(const SyntaxNode& node, Symbol label) {
  const Syntax keyword = node.child(grammar_.kind);
  const Syntax left = node.child(grammar_.left);
  const Binding declared = text(keyword) == "var" ? Binding::kVar : Binding::kParameter;
  const Code place = target(left, keyword == nullptr ? Binding::kNone : declared);
  Operands steps;
  if (const Syntax first_value = node.child(grammar_.value)) steps.push_back(assign(place, expression(first_value)));
  ir::Node* code = named(Op::kForEach, node.begin, label,
                         {place, expression(node.child(grammar_.right)), statement(node.child(grammar_.body))});
  return sequence(node.begin, std::move(steps),
                  flagged(code, text(node.child(grammar_.oper)) == "in" ? ir::kKeyed : 0));
}

// Several labels on one statement all stand for the first.
const ir::Node* Lowering::labeled(const SyntaxNode& node) {
  const Symbol label = name_of(node.child(grammar_.label));
  const size_t outer_aliases = label_aliases_.size();
  Syntax body = node.child(grammar_.body);
  for (; kind(body) == Kind::kLabeled && label_aliases_.size() < kLongestRun; body = body->child(grammar_.body)) {
    label_aliases_.emplace_back(name_of(body->child(grammar_.label)), label);
  }
  const Kind is = kind(body);
  const bool is_loop = is == Kind::kFor || is == Kind::kForIn || is == Kind::kWhile || is == Kind::kDo;
  const Code code = is_loop ? loop(*body, label) : named(Op::kLabel, node.begin, label, {statement(body)});
  label_aliases_.resize(outer_aliases);
  return code;
}

const ir::Node* Lowering::jump(const SyntaxNode& node) {
  const Syntax written = node.child(grammar_.label);
  Symbol label = written == nullptr ? nullptr : name_of(written);
  for (const auto& [alias, first] : label_aliases_) {
    if (alias == label) label = first;
  }
  return named(kind(&node) == Kind::kBreak ? Op::kBreak : Op::kContinue, node.begin, label);
}

const ir::Node* Lowering::switch_statement(const SyntaxNode& node) {
  const Syntax cases = node.child(grammar_.body);
  Operands operands = {expression(node.child(grammar_.value))};
  if (cases == nullptr) return operands[0];
  Code subject = operands[0];
  Operands steps;
  const Code code = scoped(node.begin, [&](Operands& out) {
    for (const SyntaxNode& one : cases->named_children()) {
      if (kind(&one) != Kind::kCase) continue;
      const Code test = never_absent(one.child(grammar_.value));
      Operands body;
      statements(one, body);
      operands.push_back(build_.make(Op::kPair, one.begin, {test, build_.make(Op::kBlock, one.begin, body)}));
    }
    // What the cases declare does not hide a name in the subject.
    if (!scope_->declarations.empty()) {
      operands[0] = named(Op::kName, node.begin, temporary(node, "subject"));
      steps.push_back(declare(node.begin, operands[0]->name, subject));
    }
    out.push_back(build_.make(Op::kSwitch, node.begin, operands));
  });
  return sequence(node.begin, std::move(steps), code->operands.size() == 1 ? code->operands[0] : code);
}

const ir::Node* Lowering::try_statement(const SyntaxNode& node) {
  const auto part = [](Syntax clause, uint16_t field) { return clause == nullptr ? nullptr : clause->child(field); };
  const Syntax handler = node.child(grammar_.handler);
  return build_.make(
      Op::kTry, node.begin,
      {statement(node.child(grammar_.body)), target(part(handler, grammar_.parameter), Binding::kParameter),
       statement(part(handler, grammar_.body)), build_.none(),
       statement(part(node.child(grammar_.finalizer), grammar_.body))});
}

const ir::Node* Lowering::with_statement(const SyntaxNode& node) {
  auto* with = build_.create<WithObject>();
  *with = {temporary(node, "with"), with_};
  const Code object = declare(node.begin, with->temporary, expression(node.child(grammar_.object)));
  with_ = with;
  const Code body = statement(node.child(grammar_.body));
  with_ = with->outer;
  return build_.make(Op::kBlock, node.begin, {object, body});
}

}  // namespace pkgward::frontend::js
