// Loops run for as long as they can simply be computed. After that, widened rounds stand for all the rest, until
// their labels settle.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"

namespace pkgward {
namespace {

// A loop leaves steps for what follows it, and of a large allowance it leaves most.
uint64_t last_step_of_loop(const Heap& heap) {
  constexpr uint64_t kLarge = 4'000'000;
  return heap.steps() + heap.steps_left() / (heap.steps_left() > kLarge ? 8 : 2);
}

bool repeats_unknown_item(const Object& list, size_t index) {
  constexpr size_t kLookBack = 32;
  const Value& item = list.items[index];
  const auto is_twin = [&](const Value& earlier) { return earlier.taint == item.taint && is_same(earlier, item); };
  const std::span<const Value> before = std::span(list.items).first(index);
  return !item.is_constant() && std::ranges::any_of(before.last(std::min(index, kLookBack)), is_twin);
}

constexpr uint64_t kIdleStepsOfList = 5;  // times those of any other loop

// What the rounds of one loop have cost that met something unknown.
class Guesses {
 public:
  explicit Guesses(Machine& machine) : machine_(machine) {}

  void begin_round() {
    began_at_ = machine_.heap.steps();
    unknowns_ = machine_.control.unknowns();
    facts_ = machine_.outside().distinct_facts();
  }
  void end_round(bool counts_anyway = false) {
    if (machine_.control.unknowns() == unknowns_ && !counts_anyway) return;
    const uint64_t spent = machine_.heap.steps() - began_at_;
    ++rounds;
    steps += spent;
    idle_steps = machine_.outside().distinct_facts() == facts_ ? idle_steps + spent : 0;
  }

  uint64_t rounds = 0;
  uint64_t steps = 0;
  uint64_t idle_steps = 0;  // since the last of them that brought a new fact

 private:
  Machine& machine_;
  uint64_t began_at_ = 0;
  uint64_t unknowns_ = 0;
  size_t facts_ = 0;
};

}  // namespace

Restore<std::optional<uint64_t>> Walker::enter_loop() {
  std::optional<uint64_t>& since = control_.frame().looping_since;
  return {since, since.value_or(heap_.steps())};
}

// Nested loops would multiply their budgets, so those whose course is not known anyway share one.
bool Walker::is_in_dear_loop() const {
  const uint64_t spent = heap_.steps() - control_.frame().looping_since.value_or(heap_.steps());
  return spent > heap_.precision.list_steps;
}

void Walker::settle(Taint guard, FunctionRef<Value()> round, bool was_counting) {
  const Precision& precision = heap_.precision;
  for (uint64_t rounds = 1; rounds < precision.widened_rounds && !is_in_dear_loop(); ++rounds) {
    const uint64_t began_at = heap_.steps();
    const uint64_t growth = heap_.growth();
    control_.fork(guard, round, {}, true);
    // A second round also sees the values that the first one stored. Nested, it would double at each level, so a
    // costly body gets it only for the sake of a label, or of a counter that was known so far.
    const bool is_cheap_first = rounds == 1 && (was_counting || heap_.steps() - began_at < precision.loop_steps / 8);
    if (heap_.growth() == growth && !is_cheap_first) return;
  }
  // However many rounds a label would still need, it can reach no more than what the loop stores.
  const uint64_t growth = heap_.growth();
  const uint64_t effects = machine_.outside().effects();
  const Heap::Moment beginning = heap_.begin_keeping();
  control_.fork(guard, round, {}, true);
  std::vector<Heap::Change> stored = heap_.take_all_lost(beginning);
  if (heap_.growth() == growth && !was_counting) return;
  Taint all = 0;
  for (Heap::Change& change : stored) {
    change.value = change.object->properties[change.slot].value;
    all = heap_.taints.merge(all, heap_.deep_taint(change.value));
  }
  heap_.join_lost(stored, heap_.taints.possible(heap_.taints.data(all)));
  if (!is_in_dear_loop() || machine_.outside().effects() != effects || control_.frame().callee == nullptr ||
      machine_.effort().names_sink(*control_.frame().callee))
    control_.fork(guard, round, {}, true);
}

void Walker::eval_loop(const ir::Node& node) {
  const Precision& precision = heap_.precision;
  const Control::Target end = control_.open_target(Flow::kBreak, node.name);
  const uint64_t last_step = last_step_of_loop(heap_);
  const auto nest = enter_loop();
  const uint64_t exits_before = control_.partial_exits();
  Guesses guesses(machine_);
  bool has_run = false;
  const auto round = [&] {
    const Control::Target next = control_.open_target(Flow::kContinue, node.name);
    eval(node[1]);
    control_.arrive(next);
    if (!control_.goes_on()) return false;
    eval(node[2]);
    return true;
  };
  for (bool unchecked = node.has(ir::kBodyFirst); control_.goes_on(); unchecked = false) {
    const bool is_unfinished = heap_.steps() > last_step;
    guesses.begin_round();
    const Value condition = unchecked || node[0].op == ir::Op::kNone ? Value::boolean(true) : eval_condition(node[0]);
    const auto truth = truth_of(condition, control_.family());
    if (truth == false) {
      static const ir::Node nothing{};
      machine_.effort().note_branch(has_run ? node[1] : nothing, has_run ? nothing : node[1], nullptr);
      break;
    }
    has_run = true;
    if (!truth || is_unfinished || guesses.rounds > precision.loop_rounds || guesses.steps > precision.loop_steps ||
        (guesses.idle_steps > precision.idle_steps && machine_.effort().is_thrifty()) ||
        (control_.partial_exits() - exits_before > (is_in_dear_loop() ? 0 : precision.loop_exits) &&
         node[0].operands.empty())) {
      const Taint guard = control_.guard_of(condition);
      settle(
          is_unfinished && guesses.rounds == 0 ? control_.mark(label::kUnfinished, site_of(node)) : guard,
          [&] {
            narrow(node[0], true);
            if (round()) eval(node[0]);
            return Value();
          },
          truth.has_value() && !node[2].operands.empty());
      // What follows a loop that waits for a day runs only from then on.
      control_.hold(heap_.taints.only(guard, label::kDate));
      break;
    }
    if (!round()) break;
    // A generator that only hands control back computes nothing, however often it does so.
    const Object* yields = control_.frame().yields;
    guesses.end_round(yields != nullptr && !yields->items.empty() && yields->items.back().is_nullish());
  }
  // What follows a loop without a condition runs only where one of its breaks is taken.
  const Taint left_by = control_.arrive(end);
  if (node[0].operands.empty() && node[0].op != ir::Op::kName) control_.hold(heap_.taints.telling(left_by));
}

void Walker::for_each(const Value& list, FunctionRef<void(const Value&)> visit) {
  Object& items = *list.object;
  const Taint shape = heap_.taints.merge(list.taint, items.taint);
  const size_t count = items.items.size();
  Guesses guesses(machine_);
  size_t next = 0;
  const auto nest = enter_loop();
  // A probe that decides whether there are items decides whether the body runs.
  const Restore filled(
      control_.frame().branch,
      heap_.taints.merge(control_.frame().branch,
                         items.open ? heap_.taints.telling(heap_.taints.merge(shape, items.unlisted.taint)) : 0));
  if (items.open && !items.starts_known && is_in_dear_loop()) guesses.steps = UINT64_MAX;
  const uint64_t last_step = last_step_of_loop(heap_);
  const uint64_t most_idle_steps = machine_.effort().is_thrifty() || (items.open && !items.starts_known)
                                       ? kIdleStepsOfList * heap_.precision.idle_steps
                                       : UINT64_MAX;
  for (;
       next < std::min(count, items.items.size()) && control_.goes_on() && guesses.steps < heap_.precision.list_steps &&
       guesses.idle_steps <= most_idle_steps && heap_.steps() < last_step;
       ++next) {
    // A list that was filled in branches and loops holds the same unknown value many times over.
    if (items.open && !items.starts_known && repeats_unknown_item(items, next)) continue;
    guesses.begin_round();
    const auto round = [&] {
      visit(heap_.tainted(items.items[next], shape));
      return Value();
    };
    items.open && !items.starts_known && next >= items.sure_items ? control_.fork(0, round) : round();
    guesses.end_round();
    // An open list need not hold this item, or not in this place, so a widened round stands for the others.
    if (!control_.goes_on() && items.open && !items.starts_known) {
      control_.set_aside();
      guesses.steps = UINT64_MAX;
    }
  }
  if (!control_.goes_on() || (next == items.items.size() && !items.open)) return;
  // What a list of a caller's values may hold besides is the caller's too.
  const auto unseen = [&] { return Value::unknown(heap_.taints.only(heap_.deep_taint(list), label::kCaller)); };
  const Value rest = next < items.items.size()       ? heap_.any_item(items)
                     : items.unlisted.is_undefined() ? unseen()
                                                     : items.unlisted;
  const bool loses_names = next < items.items.size() && items.items[next].is_text() &&
                           items.items.size() >= heap_.precision.choices &&
                           !std::ranges::all_of(rest.alternatives(), &Value::is_known_string);
  const bool is_unfinished = next < items.items.size() && heap_.steps() >= last_step && guesses.steps == 0;
  settle(is_unfinished ? control_.mark(label::kUnfinished, control_.frame().site) : 0, [&] {
    visit(heap_.tainted(loses_names ? heap_.join(rest, Value::unknown(heap_.approximated())) : rest, shape));
    return Value();
  });
}

void Walker::eval_for_each(const ir::Node& node) {
  const Control::Target end = control_.open_target(Flow::kBreak, node.name);
  const Value items = machine_.members.items_of(eval(node[1]), node.has(ir::kKeyed));
  static const ir::Node nothing{};
  const bool runs = items.object->open || !items.object->items.empty();
  machine_.effort().note_branch(runs ? node[2] : nothing, runs ? nothing : node[2], nullptr);
  for_each(items, [&](const Value& item) {
    const Control::Target next = control_.open_target(Flow::kContinue, node.name);
    in_new_scope([&] {
      assign(node[0], item);
      return eval(node[2]);
    });
    control_.arrive(next);
  });
  control_.arrive(end);
}

}  // namespace pkgward
