// A test of one variable tells which of its addresses each side of a branch can have. Without this, code that takes a
// last slash off would be seen to cut a letter from an address that has none.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Whether the expression reads no variable but one, and stores nothing.
bool reads_only(const ir::Node& node, Symbol& variable, int& nodes_left) {
  using enum ir::Op;
  constexpr auto kPlain = std::to_array({kNone, kNull, kNumber, kText, kRegex, kMember, kIndex, kSlice, kCall, kUnary,
                                         kBinary, kAnd, kOr});
  if (node.op == kName) return (variable = variable != nullptr ? variable : node.name) == node.name;
  return --nodes_left > 0 && std::ranges::count(kPlain, node.op) != 0 &&
         std::ranges::all_of(node.operands, [&](const ir::Node* part) { return reads_only(*part, variable, nodes_left); });
}

bool is_address(const Value& value) { return value.is_text() && contains(value.text().substr(0, 16), "://"); }

}  // namespace

void Walker::narrow(const ir::Node& condition, bool truth) {
  Symbol name = nullptr;
  int nodes_left = 16;
  if (!reads_only(condition, name, nodes_left) || name == nullptr) return;
  Scope* scope = control_.scope();
  while (scope != nullptr && scope->find(name) == nullptr) scope = scope->outer;
  const Value whole = scope != nullptr ? scope->find(name)->value : Value();
  if (!whole.is_choice() || std::ranges::none_of(whole.alternatives(), is_address)) return;
  std::optional<Value> kept;
  for (const Value& choice : whole.alternatives()) {
    bool is_possible = true;
    if (is_address(choice)) {
      Value sure = choice;
      sure.flags &= ~Value::kMaybeAbsent;
      heap_.store(scope, name, sure);
      is_possible = truth_of(eval(condition), control_.family()) != !truth;
    }
    if (is_possible) kept = kept ? heap_.join(*kept, choice) : choice;
  }
  Value narrowed = heap_.tainted(kept.value_or(whole), whole.taint);
  narrowed.flags |= whole.flags & Value::kMaybeAbsent;
  heap_.store(scope, name, narrowed);
}

}  // namespace pkgward
