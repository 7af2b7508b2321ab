// A test of one variable tells which of its addresses each side of a branch can have. Without this, code that takes a
// last slash off would be seen to cut a letter from an address that has none.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Whether the expression is small and stores nothing.
bool gather_names(const ir::Node& node, std::vector<Symbol>& names, int& nodes_left) {
  using enum ir::Op;
  constexpr auto kPlain = std::to_array(
      {kNone, kNull, kNumber, kText, kRegex, kName, kMember, kIndex, kSlice, kCall, kUnary, kBinary, kAnd, kOr});
  if (node.op == kName) names.push_back(node.name);
  return --nodes_left > 0 && std::ranges::count(kPlain, node.op) != 0 &&
         std::ranges::all_of(node.operands,
                             [&](const ir::Node* part) { return gather_names(*part, names, nodes_left); });
}

Scope* scope_with(Scope* scope, Symbol name) {
  while (scope != nullptr && scope->find(name) == nullptr) scope = scope->outer;
  return scope;
}

bool is_address(const Value& value) { return value.is_text() && contains(value.text().substr(0, 16), "://"); }

}  // namespace

void Walker::narrow(const ir::Node& condition, bool truth) {
  tested_names_.clear();
  int nodes_left = 16;
  if (!gather_names(condition, tested_names_, nodes_left)) return;
  Scope* scope = nullptr;
  Symbol name = nullptr;
  for (const Symbol tested : tested_names_) {
    Scope* holder = scope_with(control_.scope(), tested);
    if (holder == nullptr) return;
    const Value& value = holder->find(tested)->value;
    if (value.is_constant()) continue;
    if (!value.is_choice() || (name != nullptr && name != tested)) return;
    scope = holder;
    name = tested;
  }
  if (name == nullptr) return;
  const Value whole = scope->find(name)->value;
  if (std::ranges::none_of(whole.alternatives(), is_address)) return;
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
