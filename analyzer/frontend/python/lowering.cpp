// The unit, and the dispatch on kinds of syntax.

#include "analyzer/frontend/python/lowering.h"

#include "analyzer/frontend/python/python.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend {

std::unique_ptr<ir::Unit> lower_python(std::string_view source, SymbolTable& symbols, const LoweringOptions& options) {
  return std::make_unique<python::Lowering>(source, symbols, options);
}

namespace python {

Lowering::Lowering(std::string_view source, SymbolTable& symbols, const LoweringOptions& options)
    : decoded_(decode_source(source)),
      text_(decoded_.text ? std::string_view(*decoded_.text) : source),
      keeps_docstrings_(contains(text_, "__doc__")),
      build_(symbols),
      log_(options.max_depth) {
  if (decoded_.undecodable) log_.add(ir::Gap::Kind::kUnknownEncoding, 0, static_cast<uint32_t>(text_.size()));
  enter(ParsedRange::file(text_, options.lazy, inert_));
  if (decoded_.text || decoded_.undecodable) inert_.reset();
  Scope file;
  top_level_ = scope_body(range_->tree().root(), file);
}

const ir::Node& Lowering::body(const ir::Function& function) {
  // Every function of this unit was made by it, as a LateFunction that is not const.
  auto& late = const_cast<LateFunction&>(static_cast<const LateFunction&>(function));
  if (late.lowered != nullptr) return *late.lowered;
  range_ = late.range;
  const SyntaxNode* syntax = late.syntax;
  const Cut* cut = range_->body_cut_at(*syntax);
  if (cut != nullptr) {
    enter(ParsedRange::body(text_, *cut));
    Syntax root = range_->tree().root();
    const SyntaxNode* wrapper = root.first_named();
    const bool is_whole = wrapper != nullptr && kind(*wrapper) == Kind::kFunction && wrapper->size + 1 == root.size;
    syntax = is_whole ? wrapper->child(grammar_.body) : nullptr;
    if (syntax == nullptr) syntax = &root;
  }
  Scope scope{.function = &late};
  late.lowered = scope_body(*syntax, scope);
  return *late.lowered;
}

void Lowering::enter(ParsedRange range) {
  range_ = &ranges_.emplace_back(std::move(range));
  for (const SyntaxNode* fault : range_->tree().faults()) {
    log_.add(ir::Gap::Kind::kSyntaxError, at(*fault), end_of(*fault));
  }
}

Lowering::Ir Lowering::lower(Syntax node) {
  const auto descent = descend(node);
  if (!descent) return make(Op::kOpaque, node);
  switch (kind(node)) {
    case Kind::kBlock:
      return block(node);
    case Kind::kExpressionStatement:
      return has_token(node, ",") ? items(Op::kList, node) : lower(node.first_named());
    case Kind::kIgnored:
      return build_.none();
    case Kind::kImport:
      return import_modules(node);
    case Kind::kImportFrom:
      return import_names(node);
    case Kind::kPrint:
    case Kind::kExec:
      return print_or_exec(node);
    case Kind::kAssert: {
      const SyntaxList parts = named_children(node);
      if (parts.empty()) return build_.none();
      Ir failure = make(Op::kThrow, node, {lower(parts.size() > 1 ? parts[1] : nullptr)});
      return make(Op::kIf, node, {lower(parts[0]), make(Op::kBlock, node), failure});
    }
    // Outside a function it is what remains of a broken one, and must not hide the code after it.
    case Kind::kReturn:
      return scope_->function != nullptr ? make(Op::kReturn, node, {lower(node.first_named())}) : opaque(node);
    case Kind::kRaise:
      return make(Op::kThrow, node, {node.child(grammar_.cause) != nullptr ? opaque(node) : lower(node.first_named())});
    case Kind::kDelete:
      return delete_targets(node);
    case Kind::kBreak:
      return named(Op::kBreak, node, scope_->break_label);
    case Kind::kContinue:
      return make(Op::kContinue, node);
    case Kind::kOuterNames:
      for (Syntax name : node.named_children()) {
        scope_->outer.push_back(symbol(&name));
        if (source(node).starts_with("global")) scope_->global.insert(symbol(&name));
      }
      return build_.none();
    case Kind::kIf:
      return if_statement(node);
    case Kind::kFor:
    case Kind::kWhile:
      return loop(node);
    case Kind::kTry:
      return try_statement(node);
    case Kind::kWith:
      return with_statement(node);
    case Kind::kMatch:
      return match_statement(node);
    case Kind::kFunction:
    case Kind::kClass:
    case Kind::kDecorated:
      return definition(node);
    case Kind::kTypeAlias:
    case Kind::kAssignment:
    case Kind::kAugmentedAssignment:
      return assignment(node);
    default:
      return lower_expression(node);
  }
}

Lowering::Ir Lowering::lower_expression(Syntax node) {
  switch (kind(node)) {
    case Kind::kIdentifier:
      return named(Op::kName, node, symbol(&node));
    case Kind::kAttribute:
      return named(Op::kMember, node, symbol(node.child(grammar_.attribute)), {lower(node.child(grammar_.object))});
    case Kind::kSubscript:
      return subscript(node);
    case Kind::kCall:
      return call(node);
    case Kind::kWrapper:
    case Kind::kSplat:  // see item()
      return node.size == 1 ? named(Op::kName, node, symbol(&node)) : lower(node.first_named());
    case Kind::kLambda:
      return function(node, nullptr);
    case Kind::kWalrus:
      return walrus(node);
    case Kind::kAs:
      return make(Op::kAssign, node,
                  {target(node.child(grammar_.alias)), make(Op::kEnter, node, {lower(node.first_named())})});
    case Kind::kYield:
      return yield(node);
    case Kind::kAwait:
      return make(Op::kAwait, node, {lower(node.first_named())});
    case Kind::kNot:
    case Kind::kUnary:
      return unary(node);
    case Kind::kBinary:
    case Kind::kBoolean:
      return operator_chain(node);
    case Kind::kComparison:
      return comparison(node);
    case Kind::kConditional:
      return conditional(node);
    case Kind::kList:
    case Kind::kTuplePattern:
      return items(Op::kList, node);
    case Kind::kDictionary:
      return items(Op::kRecord, node);
    case Kind::kComprehension:
      return comprehension(node);
    case Kind::kString:
    case Kind::kStrings:
      return string(node);
    case Kind::kInteger:
    case Kind::kFloat: {
      const std::string_view digits = source(node);
      if (digits.ends_with('j') || digits.ends_with('J')) return make(Op::kOpaque, node);
      return flagged(build_.number(at(node), number_value(digits)), kind(node) == Kind::kFloat ? ir::kFloat : 0);
    }
    case Kind::kTrue:
      return build_.number(at(node), 1, Op::kBool);
    case Kind::kFalse:
      return build_.number(at(node), 0, Op::kBool);
    case Kind::kNone:
      return make(Op::kNull, node);
    default:
      return opaque(node);
  }
}

Lowering::Ir Lowering::opaque(Syntax node) {
  Operands children;
  for (Syntax child : node.named_children()) children.push_back(lower(child));
  return make(Op::kOpaque, node, children);
}

Lowering::Ir Lowering::sequence(Syntax node, const Operands& steps) {
  return steps.size() == 1 ? steps[0] : make(Op::kBlock, node, steps);
}

Symbol Lowering::symbol(const SyntaxNode* identifier) {
  const std::string_view name = identifier != nullptr ? source(*identifier) : "";
  const bool is_ascii = std::ranges::all_of(name, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; });
  return is_ascii ? build_.intern(name) : build_.intern(normalized_name(name));
}

ir::Node* Lowering::named(Op op, Syntax node, Symbol name, std::initializer_list<Ir> operands) {
  ir::Node* made = make(op, node, operands);
  made->name = name;
  if (op == Op::kName && scope_->global.contains(name)) made->flags |= ir::kGlobal;
  return made;
}

// A variable that no source can name.
ir::Node* Lowering::temporary(Syntax node, std::string_view purpose) {
  return build_.named(Op::kName, at(node), "<" + std::string(purpose) + " " + std::to_string(at(node)) + ">");
}

Lowering::Ir Lowering::store_temporary(Syntax node, std::string_view purpose, Ir value) {
  return make(Op::kAssign, node, {flagged(temporary(node, purpose), ir::kDeclaring), value});
}

// Looks into no `def`, whose body may not be parsed yet.
bool Lowering::holds(Syntax node, Kind wanted) const {
  const std::span<const SyntaxNode> nodes = node.subtree();
  for (size_t i = 0; i < nodes.size(); i += kind(nodes[i]) == Kind::kFunction ? nodes[i].size : 1) {
    if (kind(nodes[i]) == wanted) return true;
  }
  return false;
}

bool Lowering::has_token(Syntax node, std::string_view token) const {
  for (Syntax child : node.children()) {
    if (child.named == 0 && source(child) == token) return true;
  }
  return false;
}

Lowering::SyntaxList Lowering::named_children(Syntax node) {
  SyntaxList children;
  for (Syntax child : node.named_children()) children.push_back(&child);
  return children;
}

}  // namespace python
}  // namespace pkgward::frontend
