// Blocks, branches and exceptions.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"
#include "analyzer/value/operators.h"

namespace pkgward {

using ir::Op;

namespace {

// Whether a handler ends by throwing what it caught.
bool rethrows(const ir::Node& handler, const ir::Node& caught) {
  const auto last_of = [](const ir::Node* node) {
    while ((node->op == Op::kBlock || node->op == Op::kScope) && !node->operands.empty()) node = node->operands.back();
    return node;
  };
  const ir::Node* last = last_of(&handler);
  if (last->op != Op::kThrow) return false;
  const ir::Node* thrown = last_of(&(*last)[0]);
  return thrown->op == Op::kNone || (thrown->op == Op::kName && thrown->name == caught.name);
}

// Whether the statement leaves its block on some paths only, if at all.
bool may_go_on(const ir::Node& statement) {
  constexpr std::array kCompound = {Op::kIf,      Op::kTry,   Op::kSwitch, Op::kLoop,
                                    Op::kForEach, Op::kBlock, Op::kScope,  Op::kLabel};
  return std::ranges::count(kCompound, statement.op) != 0 && !statement.operands.empty();
}

Value without_empty_text(Heap& heap, const Value& value) {
  const auto is_empty = [](const Value& one) { return one.is_text() && one.size == 0; };
  if (!value.is_choice() || std::ranges::none_of(value.alternatives(), is_empty)) return value;
  Heap::Gathering rest(heap);
  for (const Value& one : value.alternatives()) {
    if (!is_empty(one)) rest.add(one, Heap::sides_of(value, one));
  }
  return heap.tainted(rest.result(), value.taint);
}

}  // namespace

Value Walker::eval_block(const ir::Node& node, size_t from) {
  Value last;
  for (size_t i = from; i < node.operands.size() && control_.goes_on(); ++i) {
    last = eval(node[i]);
    if (i + 1 < node.operands.size() && may_go_on(node[i]))
      machine_.effort().note_rest(node, i + 1, control_.goes_on());
  }
  return last;
}

Value Walker::in_new_scope(FunctionRef<Value()> body) {
  Scope* scope = heap_.scope(control_.scope());
  const Restore inner(control_.frame().scope, scope);
  const Value value = body();
  heap_.release(scope);
  return value;
}

Value Walker::eval_condition(const ir::Node& node) {
  const Restore tested(condition_, &node);
  Value value = eval(node);
  control_.note_tested(value);
  if (value.as<Record>() != nullptr) value = heap_.tainted(value, machine_.language().test(value, site_of(node)));
  // An option that a parser took from the command line.
  if (node.op == Op::kMember && heap_.taints.has(value.taint, label::kCommandLine)) command_tests_.insert(&node);
  return value;
}

// Whether the condition has that truth only if the user typed a certain word. It is read from the condition's shape,
// since a label would not tell the two sides apart.
bool Walker::names_command(const ir::Node& condition, bool truth) const {
  if (command_tests_.empty()) return false;
  if (condition.op == Op::kUnary) return condition.oper == ir::Operator::kNot && names_command(condition[0], !truth);
  if (condition.op == Op::kAnd || condition.op == Op::kOr) {
    const bool left = names_command(condition[0], truth);
    const bool right = names_command(condition[1], truth);
    return truth == (condition.op == Op::kAnd) ? left || right : left && right;
  }
  if (!command_tests_.contains(&condition)) return false;
  using enum ir::Operator;
  if (condition.op != Op::kBinary || condition.oper == kEqual || condition.oper == kLooseEqual || condition.oper == kIn)
    return truth;
  return !truth && (condition.oper == kNotEqual || condition.oper == kLooseNotEqual);
}

Value Walker::eval_logical(const ir::Node& node) {
  const Value left = eval_condition(node[0]);
  std::optional<bool> goes_on = truth_of(left, control_.family());
  if (node.op == Op::kOr && goes_on) goes_on = !*goes_on;
  if (node.op == Op::kCoalesce) {
    const bool is_known = left.kind < Value::Kind::kApi && !left.has(Value::kMaybeAbsent);
    goes_on = is_known ? std::optional(left.is_nullish()) : std::nullopt;
  }
  static const ir::Node nothing{};
  if (goes_on && !node[1].operands.empty())
    machine_.effort().note_branch(*goes_on ? node[1] : nothing, *goes_on ? nothing : node[1], &node[0]);
  if (goes_on) return *goes_on ? heap_.tainted(eval(node[1]), control_.guard_of(left)) : left;
  // What `a && b` gives when a fails is falsy, and of no use but as such.
  Value kept = node.op == Op::kAnd ? Value::boolean(false) : left;
  if (node.op == Op::kOr) kept = without_empty_text(heap_, kept);
  if (node.op != Op::kAnd) kept.flags &= ~Value::kMaybeAbsent;
  const auto named = control_.under_command(node.op != Op::kCoalesce && names_command(node[0], node.op == Op::kAnd));
  return control_.fork(
      control_.guard_of(left), [&] { return eval(node[1]); }, [&] { return kept; });
}

Value Walker::eval_if(const ir::Node& node) {
  const Value condition = eval_condition(node[0]);
  if (const auto truth = truth_of(condition, control_.family())) {
    machine_.effort().note_branch(node[*truth ? 1 : 2], node[*truth ? 2 : 1], &node[0]);
    return control_.goes_on() ? eval(node[*truth ? 1 : 2]) : Value();
  }
  const auto side = [&](bool truth) {
    const auto named = control_.under_command(names_command(node[0], truth));
    if (node[truth ? 1 : 2].op != Op::kNone) narrow(node[0], truth);
    return eval(node[truth ? 1 : 2]);
  };
  return control_.fork(
      control_.guard_of(condition), [&] { return side(true); }, [&] { return side(false); });
}

Value Walker::eval_switch(const ir::Node& node) {
  const Value subject = eval(node[0]);
  const size_t count = node.operands.size();
  std::optional<size_t> start;
  std::vector<size_t> possible;
  Taint guard = 0;
  for (size_t i = 1; i < count && !start; ++i) {
    if (node[i][0].op == Op::kNone) continue;
    const Value test = eval(node[i][0]);
    heap_.step(test.is_string() ? test.size / 256 : 0);
    const auto equal = are_equal(subject, test, control_.family());
    if (equal == true) start = i;
    if (equal != false) possible.push_back(i);
    if (!equal) guard = heap_.taints.merge(guard, machine_.compare(subject, test, site_of(node[i])));
  }
  for (size_t i = 1; i < count && !start; ++i) {
    if (node[i][0].op == Op::kNone) possible.push_back(i);
  }
  const auto run_from = [&](size_t first, bool alone) {
    const Control::Target end = control_.open_target(Flow::kBreak);
    for (size_t i = first; i < count && control_.goes_on(); ++i) {
      // When the next case is taken by itself too, falling into it adds nothing.
      if (!alone && i > first && std::ranges::count(possible, i) != 0) break;
      eval(node[i][1]);
    }
    control_.arrive(end);
    return Value();
  };
  if (possible.size() == 1 && (start || node[possible[0]][0].op == Op::kNone)) {
    for (size_t i = 1; i < count; ++i) {
      if (i != possible[0]) machine_.effort().note_branch(node[possible[0]][1], node[i][1], &node[0]);
    }
    run_from(possible[0], true);
  } else {
    const bool is_command_line = heap_.taints.has(subject.taint, label::kCommandLine);
    // The cases of a short switch with a default exclude each other. In a loop, each seeing the last saves rounds.
    constexpr size_t kMostExclusiveCases = 12;
    const bool is_exclusive = !possible.empty() && count <= kMostExclusiveCases &&
                              node[possible.back()][0].op == Op::kNone && !control_.frame().looping_since;
    const auto run_case = [&](size_t first) {
      const auto named = control_.under_command(is_command_line && node[first][0].op == Op::kText);
      return run_from(first, is_exclusive);
    };
    const std::function<Value(size_t)> run_one_of = [&](size_t from) {
      if (from + 1 == possible.size()) return run_case(possible[from]);
      return control_.fork(
          guard, [&] { return run_case(possible[from]); }, [&] { return run_one_of(from + 1); });
    };
    if (is_exclusive) return run_one_of(0);
    for (const size_t first : possible) control_.fork(guard, [&] { return run_case(first); });
  }
  return {};
}

// Any call into the world may throw, so the handler is one side of a branch, and sees each value that a variable had
// on the way. It is skipped only when the body was simply computed, for decoders use exceptions as control flow.
Value Walker::eval_try(const ir::Node& node) {
  const bool has_handler = node[2].op != Op::kNone;
  const bool passes_on = has_handler && rethrows(node[2], node[1]);
  const uint64_t began_at = control_.unknowns();
  const Control::Attempt outer = control_.begin_attempt(has_handler);
  const Heap::Moment beginning = heap_.begin_keeping();
  eval(node[0]);
  const std::vector<Heap::Change> overwritten = heap_.take_all_lost(beginning);
  const Control::Attempt attempt = control_.end_attempt(outer, has_handler && !passes_on);

  const Control::Exit ended = control_.resume();
  const auto handle = [&] {
    return in_new_scope([&] {
      assign(node[1], heap_.join(Value::unknown(attempt.answered), attempt.raised));
      return eval(node[2]);
    });
  };
  const auto go_on = [&] {
    if (ended.flow == Flow::kNormal) return eval(node[3]);
    control_.leave(ended);
    return Value();
  };
  if (has_handler && control_.unknowns() != began_at) {
    const Taint guard = heap_.taints.decided(heap_.taints.merge(attempt.probed, attempt.thrown));
    std::optional<Value>& result = control_.frame().result;
    if (ended.flow == Flow::kReturn && result && !passes_on) result = heap_.tainted(*result, guard);
    const auto interrupt = [&] {
      heap_.join_lost(overwritten);
      return handle();
    };
    // What follows runs just as it would without a handler that passes its exception on, so only that one is guarded.
    if (passes_on) {
      control_.fork(
          0, [&] { return control_.only_under(guard, interrupt); }, go_on);
    } else {
      control_.fork(guard, interrupt, go_on);
    }
  } else if (has_handler && ended.flow == Flow::kThrow) {
    handle();
  } else {
    if (has_handler) machine_.effort().note_unneeded_handler(node[2]);
    go_on();
  }
  if (node[4].op != Op::kNone)
    eval_finalizer(node[4], control_.unknowns() != began_at ? overwritten : decltype(overwritten)());
  return {};
}

void Walker::eval_finalizer(const ir::Node& finalizer, const std::vector<Heap::Change>& overwritten) {
  const Control::Exit pending = control_.resume();
  const auto says_something = [&](const Heap::Change& lost) {
    return may_be_code(lost.value) || heap_.taints.data(lost.value.taint) != 0;
  };
  // After an exception it sees the values on the way, and what follows does not.
  if (std::ranges::any_of(overwritten, says_something)) {
    control_.fork(0, [&] {
      const Heap::Branch outer = heap_.begin_branch(0);
      heap_.join_lost(overwritten);
      eval(finalizer);
      control_.resume();
      heap_.end_branch(outer);
      return Value();
    });
  }
  eval(finalizer);
  if (control_.goes_on()) control_.leave(pending);
}

Value Walker::eval_label(const ir::Node& node) {
  const Control::Target end = control_.open_target(Flow::kBreak, node.name, true);
  eval(node[0]);
  control_.arrive(end);
  return {};
}

void Walker::leave(const ir::Node& node) {
  if (node.op == Op::kBreak || node.op == Op::kContinue)
    return control_.leave_loop({node.op == Op::kBreak ? Flow::kBreak : Flow::kContinue, node.name});
  const Value value = eval(node[0]);
  if (!control_.goes_on()) return;
  node.op == Op::kThrow ? control_.raise(value) : control_.return_value(value);
}

}  // namespace pkgward
