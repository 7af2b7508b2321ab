// What all parts of the lowering share: reading syntax, making common nodes, and recovering from errors.

#include "analyzer/frontend/javascript/lowering.h"

#include <algorithm>

#include "analyzer/frontend/javascript/literals.h"

namespace pkgward::frontend::js {

std::string_view Lowering::text(Syntax node) const {
  return node == nullptr ? std::string_view() : source_.text().substr(node->begin, node->end - node->begin);
}

const SyntaxNode* Lowering::child_of_kind(const SyntaxNode& node, Kind wanted) const {
  for (const SyntaxNode& child : node.named_children()) {
    if (kind(&child) == wanted) return &child;
  }
  return nullptr;
}

// The grammar makes one token of `static get` before a line break.
bool Lowering::has_token(const SyntaxNode& node, std::string_view token) const {
  for (const SyntaxNode& child : node.children()) {
    if (child.named != 0) continue;
    const std::string_view spelling = text(&child);
    if (spelling == token) return true;
    if (spelling.starts_with("static") && spelling.ends_with('\n') && (token == "static" || token == "get"))
      return true;
  }
  return false;
}

// Without the parentheses and type assertions around it.
const SyntaxNode* Lowering::unwrapped(Syntax node) const {
  while (kind(node) == Kind::kWrapper) {
    Syntax inner = nullptr;
    for (const SyntaxNode& child : node->named_children()) {
      if (inner == nullptr && child.faulty == 0 && kind(&child) != Kind::kInert) inner = &child;
    }
    node = inner;
  }
  return node;
}

Symbol Lowering::name_of(Syntax node) {
  return kind(node) == Kind::kString ? build_.intern(string(*node)->text) : identifier_name(build_, text(node));
}

bool Lowering::is_too_deep(const SyntaxNode& node) {
  if (depth_ <= source_.max_depth()) return false;
  source_.add_gap(ir::Gap::Kind::kTooDeep, node);
  return true;
}

// Named after its place in the source, so that the name does not depend on the order of lowering.
Symbol Lowering::temporary(const SyntaxNode& node, std::string_view role) {
  std::string name = "<";
  name.append(role).append(" ").append(std::to_string(node.begin));
  name.append("-").append(std::to_string(node.subtree().back().end)).append(">");
  return build_.intern(name);
}

ir::Node* Lowering::named(Op op, uint32_t offset, Symbol name, std::initializer_list<Code> operands) {
  ir::Node* node = build_.make(op, offset, operands);
  node->name = name;
  return node;
}

const ir::Node* Lowering::assign(Code target, Code value) {
  return build_.make(Op::kAssign, target->offset, {target, value});
}

const ir::Node* Lowering::declare(uint32_t offset, Symbol name, Code value) {
  return assign(flagged(named(Op::kName, offset, name), ir::kDeclaring), value);
}

const ir::Node* Lowering::sequence(uint32_t offset, Operands steps, Code last) {
  if (steps.empty()) return last;
  steps.push_back(last);
  return build_.make(Op::kBlock, offset, steps);
}

// An ERROR node holds the pieces that did parse. Each stands alone, so that a stray `return` hides nothing.
const ir::Node* Lowering::salvage(const SyntaxNode& error) {
  salvaged_.insert(&error);
  Operands pieces;
  statements(error, pieces);
  for (Code& piece : pieces) {
    if (piece->op >= Op::kReturn && piece->op <= Op::kContinue)
      piece = build_.make(Op::kOpaque, piece->offset, piece->operands);
  }
  pieces.push_back(build_.make(Op::kOpaque, error.begin));
  return build_.make(Op::kBlock, error.begin, pieces);
}

// Finds the ERROR nodes that lowering by field passed over. Lists of statements see to their own.
void Lowering::salvage_within(const SyntaxNode& statement, Operands& out) {
  for (Syntax node = &statement + 1; node < &statement + statement.size;) {
    if (node->faulty != 0 && node->size > 1 && !salvaged_.contains(node)) out.push_back(expression(node));
    node += node->faulty != 0 || kind(node) == Kind::kBlock || kind(node) == Kind::kCase ? node->size : 1;
  }
}

}  // namespace pkgward::frontend::js
