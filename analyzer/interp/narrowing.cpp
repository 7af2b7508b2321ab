// A test of one variable or field tells which of its texts each side of a branch can have. Without this, code that
// takes a last slash off would be seen to cut a letter from an address that has none.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A variable, or a field of an instance.
struct Place {
  Object* holder = nullptr;
  Symbol name = nullptr;

  const Value& value() const { return holder->find(name)->value; }
  bool operator==(const Place&) const = default;
};

Place place_of(const ir::Node& node, const Frame& frame) {
  if (node.op == ir::Op::kName) {
    Scope* scope = frame.scope;
    while (scope != nullptr && scope->find(node.name) == nullptr) scope = scope->outer;
    return {scope, node.name};
  }
  if (node.op != ir::Op::kMember) return {};
  const Place base = node[0].op == ir::Op::kName ? place_of(node[0], frame) : Place();
  const Value owner = node[0].op == ir::Op::kThis ? frame.self : base.holder != nullptr ? base.value() : Value();
  Object* holder = owner.is_api() || owner.as<Record>() != nullptr ? owner.object : nullptr;
  return {holder != nullptr && holder->find(node.name) != nullptr ? holder : nullptr, node.name};
}

// Whether the expression is small, stores nothing, and reads only constants and one place, which holds a choice.
bool find_tested(const ir::Node& node, const Frame& frame, Place& tested, int& nodes_left) {
  using enum ir::Op;
  constexpr auto kPlain =
      std::to_array({kNone, kNull, kNumber, kText, kRegex, kMember, kIndex, kSlice, kCall, kUnary, kBinary, kAnd, kOr});
  if (const Place place = place_of(node, frame); place.holder != nullptr) {
    if (place.value().is_constant()) return true;
    if (tested.holder == nullptr) tested = place;
    return place.value().is_choice() && tested == place;
  }
  return --nodes_left > 0 && std::ranges::count(kPlain, node.op) != 0 &&
         std::ranges::all_of(node.operands,
                             [&](const ir::Node* part) { return find_tested(*part, frame, tested, nodes_left); });
}

bool is_decidable(const Value& value) {
  return value.is_text() && (!value.has(Value::kPartial) || contains(value.text().substr(0, 16), "://"));
}

}  // namespace

void Walker::narrow(const ir::Node& condition, bool truth) {
  Place tested;
  int nodes_left = 16;
  if (!find_tested(condition, control_.frame(), tested, nodes_left) || tested.holder == nullptr) return;
  const Value whole = tested.value();
  if (std::ranges::none_of(whole.alternatives(), is_decidable)) return;
  std::optional<Value> kept;
  for (const Value& choice : whole.alternatives()) {
    bool is_possible = true;
    if (is_decidable(choice)) {
      Value sure = choice;
      sure.flags &= ~Value::kMaybeAbsent;
      heap_.store(tested.holder, tested.name, sure);
      is_possible = truth_of(eval(condition), control_.family()) != !truth;
    }
    if (is_possible) kept = kept ? heap_.join(*kept, choice) : choice;
  }
  Value narrowed = heap_.tainted(kept.value_or(whole), whole.taint);
  narrowed.flags |= whole.flags & Value::kMaybeAbsent;
  heap_.store(tested.holder, tested.name, narrowed);
}

}  // namespace pkgward
