// Loops run for as long as they can simply be computed. After that, two widened rounds stand for all the rest.

#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"

namespace pkgward {
namespace {

constexpr uint64_t kMostGuessedRounds = 256;
constexpr uint64_t kMostGuessedSteps = 30'000;
constexpr uint64_t kMostPartialExits = 24;
// A known list is finite, and each item may be a path or a command of its own.
constexpr uint64_t kMostGuessedStepsOverList = 400'000;

}  // namespace

// Consumes a break or continue that is meant for this loop.
bool Evaluator::ends_loop(Symbol label) {
  if (flow_ == Flow::kNormal) return false;
  if (flow_ > Flow::kBreak || (flow_label_ != nullptr && flow_label_ != label)) return true;
  return std::exchange(flow_, Flow::kNormal) == Flow::kBreak;
}

void Evaluator::settle(Taint guard, const std::function<Value()>& round) {
  const uint64_t began_at = heap.steps();
  fork(guard, round, {}, true);
  // The second round carries labels from the end of one round to the start of the next. Nested, it would double at
  // each level, so a costly body goes without.
  if (heap.steps() - began_at < kMostGuessedSteps / 8) fork(guard, round, {}, true);
}

void Evaluator::eval_loop(const ir::Node& node) {
  const Taint outer_left = frame_->loop_left;
  const uint64_t last_step = heap.steps() + heap.steps_left() / 2;
  const uint64_t exits_before = partial_exits_;
  uint64_t guessed_rounds = 0;
  uint64_t guessed_steps = 0;
  const auto round = [&] {
    eval(node[1]);
    if (ends_loop(node.name)) return false;
    eval(node[2]);
    return true;
  };
  for (bool unchecked = node.has(ir::kBodyFirst); flow_ == Flow::kNormal; unchecked = false) {
    const uint64_t began_at = heap.steps();
    const uint64_t uncertainty = uncertainty_;
    const Value condition = unchecked || node[0].op == ir::Op::kNone ? Value::boolean(true) : eval(node[0]);
    const auto truth = truth_of(condition, family());
    if (truth == false) break;
    const bool is_unfinished = began_at > last_step;
    if (!truth || is_unfinished || guessed_rounds > kMostGuessedRounds || guessed_steps > kMostGuessedSteps ||
        (partial_exits_ - exits_before > kMostPartialExits && node[0].operands.empty())) {
      const Taint guard = guard_of(condition);
      settle(is_unfinished ? mark(label::kUnfinished, site_of(node)) : guard, [&] {
        if (round()) eval(node[0]);
        return Value();
      });
      break;
    }
    if (!round()) break;
    if (uncertainty_ != uncertainty) {
      ++guessed_rounds;
      guessed_steps += heap.steps() - began_at;
    }
  }
  frame_->loop_left = outer_left;
}

void Evaluator::for_each(const Value& list, const std::function<void(const Value&)>& visit) {
  const Object& items = *list.object;
  const Taint shape = heap.taints.merge(list.taint, items.taint);
  const size_t count = items.items.size();
  uint64_t guessed_steps = 0;
  size_t next = 0;
  for (; next < std::min(count, items.items.size()) && flow_ == Flow::kNormal &&
         guessed_steps < kMostGuessedStepsOverList;
       ++next) {
    const uint64_t began_at = heap.steps();
    const uint64_t uncertainty = uncertainty_;
    visit(heap.tainted(items.items[next], shape));
    if (uncertainty_ != uncertainty) guessed_steps += heap.steps() - began_at;
  }
  if (next == items.items.size() && !items.open) return;
  const Value rest = next < items.items.size()    ? heap.any_item(items)
                     : items.extra.is_undefined() ? Value::unknown()
                                                  : items.extra;
  settle(0, [&] {
    visit(heap.tainted(rest, shape));
    return Value();
  });
}

void Evaluator::eval_for_each(const ir::Node& node) {
  const Taint outer_left = frame_->loop_left;
  bool broke = false;
  const uint32_t branch = heap.branch_id();
  for_each(items_of(eval(node[1]), node.has(ir::kKeyed)), [&](const Value& item) {
    if (broke) return;
    eval_scoped([&] {
      assign(node[0], item);
      return eval(node[2]);
    });
    broke = ends_loop(node.name) && heap.branch_id() == branch;
  });
  frame_->loop_left = outer_left;
}

}  // namespace pkgward
