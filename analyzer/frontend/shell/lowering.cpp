// The unit, and compound statements.

#include "analyzer/frontend/shell/lowering.h"

#include "analyzer/frontend/shell/parse.h"
#include "analyzer/frontend/shell/shell.h"

namespace pkgward::frontend {

std::unique_ptr<ir::Unit> lower_shell(std::string_view source, SymbolTable& symbols, const LoweringOptions& options) {
  return std::make_unique<shell::Lowering>(source, symbols, options);
}

namespace shell {

Lowering::Lowering(std::string_view source, SymbolTable& symbols, const LoweringOptions& options)
    : text_(source), build_(symbols), log_(options.max_depth) {
  top_level_ = parse(0, static_cast<uint32_t>(source.size()));
}

const ir::Node& Lowering::body(const ir::Function& function) {
  // Every function of this unit was made by it, as a LateFunction that is not const.
  auto& late = const_cast<LateFunction&>(static_cast<const LateFunction&>(function));
  if (late.lowered == nullptr) {
    Stage parts{.body = late.syntax->child(grammar_.body)};
    if (const SyntaxNode* redirect = late.syntax->child(grammar_.redirect)) parts.redirects.push_back(redirect);
    late.lowered = make(Op::kBlock, *late.syntax, {stage(std::move(parts))});
  }
  return *late.lowered;
}

Lowering::Ir Lowering::parse(uint32_t begin, uint32_t end, bool in_backticks) {
  ParsedScript parsed = parse_script(between(begin, end), begin, in_backticks);
  for (const uint32_t offset : parsed.misread) log_.add(ir::Gap::Kind::kSyntaxError, offset, offset + 1);
  const SyntaxTree& tree = trees_.emplace_back(std::move(parsed.tree));
  for (const SyntaxNode* fault : tree.faults()) log_.add(ir::Gap::Kind::kSyntaxError, fault->begin, fault->end);
  return statements(tree.root());
}

Lowering::Ir Lowering::statement(Syntax node) {
  const auto descent = descend(node);
  if (!descent) return make(Op::kOpaque, node);
  if (node.faulty != 0) return statements(node);
  switch (kind(node)) {
    case Kind::kCompound:
      return source(node).starts_with("((") ? arithmetic(node) : statements(node);
    case Kind::kStatements:
    case Kind::kElif:
    case Kind::kElse:
    case Kind::kCaseItem:
    case Kind::kSubshell:
      return statements(node);
    case Kind::kChain:
    case Kind::kCommand:
    case Kind::kFileRedirect:
    case Kind::kHereString:
    case Kind::kHereDocument:
      return chain(node);
    case Kind::kAssignment:
      // Its status is that of a command inside it, or else success: never the value.
      if (std::ranges::any_of(node.subtree(), [&](Syntax part) { return kind(part) == Kind::kCommand; }))
        return make(Op::kOpaque, node, {assignment(node)});
      return make(Op::kBlock, node, {assignment(node), build_.number(node.begin, 1, Op::kBool)});
    case Kind::kDeclaration:
    case Kind::kUnset:
      return declaration(node);
    case Kind::kTest:
      return test(node);
    case Kind::kIf:
      return if_statement(node);
    case Kind::kFor:
    case Kind::kCountingFor:
    case Kind::kWhile:
      return loop(node);
    case Kind::kCase:
      return case_statement(node);
    case Kind::kFunction:
      return function(node);
    default:
      return word(&node);
  }
}

// The children of `node` that lie between two of its keywords; an empty one stands for that end.
Lowering::Ir Lowering::statements(Syntax node, std::string_view after, std::string_view before) {
  Operands steps;
  const size_t earlier_exits = exits_;
  bool started = after.empty();
  for (Syntax child : node.children()) {
    if (child.named != 0) {
      const bool is_clause = !after.empty() && (kind(child) == Kind::kElif || kind(child) == Kind::kElse ||
                                                kind(child) == Kind::kStatements);
      if (started && !is_clause) steps.push_back(statement(child));
    } else if (!started) {
      started = source(child) == after;
    } else if (!before.empty() && source(child) == before) {
      break;
    } else if (source(child) == "&" && !steps.empty() && steps.back()->op != Op::kBackground) {
      steps.back() = build_.make(Op::kBackground, steps.back()->offset, {contained(steps.back(), earlier_exits)});
    }
  }
  Ir block = make(Op::kBlock, node, steps);
  if (kind(node) != Kind::kSubshell || exits_ == earlier_exits) return block;
  // A stage is a process of its own, so its `exit` holds nothing back in this one.
  return make(Op::kPipeline, node, {contained(block, earlier_exits)});
}

// For what runs in a subshell: an `exit` in it must leave the code after it reachable.
Lowering::Ir Lowering::contained(Ir body, size_t earlier_exits) {
  if (exits_ == earlier_exits) return body;
  Ir unknown = build_.make(Op::kOpaque, body->offset);
  return build_.make(Op::kIf, body->offset, {unknown, body, unknown});
}

Lowering::Ir Lowering::if_statement(Syntax node) {
  SyntaxList clauses = {&node};
  const SyntaxNode* otherwise = nullptr;
  for (Syntax child : node.named_children()) {
    if (kind(child) == Kind::kElif) clauses.push_back(&child);
    if (kind(child) == Kind::kElse) otherwise = &child;
  }
  const auto descent = descend(node, clauses.size());
  if (!descent) return make(Op::kOpaque, node);
  Operands branches;
  for (const SyntaxNode* clause : clauses) {
    branches.push_back(statements(*clause, {}, "then"));
    branches.push_back(statements(*clause, "then"));
  }
  return join_branches(build_, branches, otherwise != nullptr ? statements(*otherwise) : build_.none());
}

Lowering::Ir Lowering::loop(Syntax node) {
  const SyntaxNode* group = node.child(grammar_.body);
  ++open_loops_;
  Ir body = group != nullptr ? statement(*group) : make(Op::kBlock, node);
  --open_loops_;
  if (kind(node) == Kind::kWhile) {
    const std::string_view keyword = source(*node.children());
    Ir condition = statements(node, keyword);
    return make(Op::kLoop, node, {keyword == "until" ? negated(condition) : condition, body, build_.none()});
  }
  const SyntaxNode* name = node.child(grammar_.variable);
  if (name == nullptr) return make(Op::kLoop, node, {arithmetic(node), body, build_.none()});
  SyntaxList values;
  for (Syntax child : node.named_children()) {
    if (child.field == grammar_.value) values.push_back(&child);
  }
  Operands fields;
  add_fields(values, fields);
  if (values.empty()) fields.push_back(make(Op::kFields, node, {build_.named(Op::kName, node.begin, "@")}));
  return make(Op::kForEach, node, {variable(*name), make(Op::kList, node, fields), body});
}

Lowering::Ir Lowering::case_statement(Syntax node) {
  SyntaxList items;
  for (Syntax child : node.named_children()) {
    if (kind(child) == Kind::kCaseItem) items.push_back(&child);
  }
  const auto descent = descend(node, items.size());
  if (!descent) return make(Op::kOpaque, node);
  Ir subject = build_.named(Op::kName, node.begin, "<subject " + std::to_string(node.begin) + ">");
  Operands steps = {make(Op::kAssign, node, {subject, word(node.child(grammar_.value))})};
  Operands branches;
  bool may_fall_in = false;
  for (const SyntaxNode* item : items) {
    Operands tests;
    for (Syntax child : item->named_children()) {
      if (child.field != grammar_.value) continue;
      tests.push_back(build_.operation(Op::kBinary, Operator::kMatches, child.begin, {subject, word(&child)}));
    }
    if (tests.empty() || may_fall_in) tests.push_back(make(Op::kOpaque, *item, {subject}));
    branches.push_back(join_balanced(build_, Op::kOr, Operator::kNone, tests));
    branches.push_back(statements(*item, ")"));
    may_fall_in = item->child(grammar_.fallthrough) != nullptr;
    if (may_fall_in || item == items.back()) {
      steps.push_back(join_branches(build_, branches, build_.none()));
      branches.clear();
    }
  }
  return make(Op::kBlock, node, steps);
}

Lowering::Ir Lowering::function(Syntax node) {
  const SyntaxNode* name = node.child(grammar_.name);
  if (name == nullptr || node.child(grammar_.body) == nullptr) return statements(node);
  auto* late = build_.create<LateFunction>();
  late->name = build_.intern(source(*name));
  late->begin = node.begin;
  late->end = node.end;
  late->parameters = make(Op::kList, node);
  late->syntax = &node;
  ir::Node* value = make(Op::kFunction, node);
  value->function = late;
  return make(Op::kAssign, node,
              {build_.named(Op::kName, node.begin, std::string(ir::kMemberPrefix) + *late->name), value});
}

Lowering::Ir Lowering::declaration(Syntax node) {
  // Without a name it lists the variables.
  bool lists = kind(node) != Kind::kUnset && !source(node).starts_with("local");
  for (Syntax child : node.named_children()) lists = lists && source(child).starts_with('-');
  if (lists) return make(Op::kCommand, node, {build_.text(node.begin, "set")});
  Operands steps;
  for (Syntax child : node.named_children()) {
    if (kind(child) == Kind::kAssignment) {
      steps.push_back(assignment(child));
    } else if (kind(child) == Kind::kVariable) {
      if (kind(node) == Kind::kUnset)
        steps.push_back(make(Op::kAssign, child, {variable(child), build_.text(child.begin, "")}));
    } else if (kind(child) != Kind::kWord) {
      steps.push_back(word(&child));
    }
  }
  // Its status is success, whatever was assigned.
  steps.push_back(build_.number(node.begin, 1, Op::kBool));
  return make(Op::kBlock, node, steps);
}

Lowering::Ir Lowering::assignment(Syntax node) {
  const SyntaxNode* name = node.child(grammar_.name);
  const SyntaxNode* spelled = node.child(grammar_.value);
  Ir value = word(spelled);
  if (name == nullptr) return value;
  Ir place = variable(*name);
  // An array is held as its items with spaces between them.
  if (kind(*name) == Kind::kSubscript) {
    value = make(Op::kOpaque, node, {arithmetic(*name), value});
  } else if (text_.substr(name->end).starts_with('+')) {
    const bool is_array = spelled != nullptr && kind(*spelled) == Kind::kArray;
    value = make(Op::kConcat, node, {place, build_.text(node.begin, is_array ? " " : ""), value});
  }
  return make(Op::kAssign, node, {place, value});
}

}  // namespace shell
}  // namespace pkgward::frontend
