// Branches, exits and the guards that they leave behind.

#include <algorithm>

#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

using ir::Op;

void gather_constants(const Value& value, std::string& constants, int depth = 0) {
  constexpr size_t kEnough = 600;
  for (const Value& choice : value.alternatives()) {
    if (constants.size() > kEnough || depth > 2) return;
    const Value& shown =
        choice.is_object() && choice.object->type == Object::Type::kRegex ? choice.object->self : choice;
    if (shown.is_known_string()) constants.append(shortened(shown.text(), kEnough)).append("\n");
    if (shown.is_number()) constants.append(number_text(shown.number)).append("\n");
    if (!shown.is_list()) continue;
    for (const Value& item : shown.object->items) gather_constants(item, constants, depth + 1);
  }
}

}  // namespace

Taint Evaluator::guards() {
  Taint all = 0;
  for (const Taint part : {frame_->inherited, frame_->branch, frame_->left, frame_->loop_left, exited_, thrown_}) {
    all = heap.taints.merge(all, part);
  }
  return all;
}

Taint Evaluator::guard_of(const Value& condition) {
  const Taint shape = condition.is_object() ? condition.object->taint : 0;
  return heap.taints.controls(heap.taints.merge(condition.taint, shape));
}

Taint Evaluator::compare(const Value& left, const Value& right, Site site) {
  Taint all = 0;
  for (const auto& [probed, other] : {std::tie(left, right), std::tie(right, left)}) {
    Taint probes = heap.taints.controls(probed.is_list() ? heap.deep_taint(probed) : guard_of(probed));
    if (probed.is_text() && probed.text() == hole::kPackage)
      probes = heap.taints.merge(probes, mark("probe.path", site));
    if (probes == 0) continue;
    // The time leaks into much of a large library, and each comparison with it would make a new set of marks.
    const bool is_in_library = postpones_imports && frame_->callee != nullptr && phase_ > Phase::kStartup;
    std::string constants;
    if (!is_in_library || (!other.is_number() && heap.taints.without(probes, "probe.date") != 0))
      gather_constants(other, constants);
    probes = heap.taints.compared(probes, constants);
    if (!constants.empty() && !other.is_number() && heap.taints.has(probes, label::kProbe)) {
      emit("probe.compare", site, {{"probe", Value::unknown(probes)}});
    }
    all = heap.taints.merge(all, probes);
  }
  return all;
}

Value Evaluator::fork(Taint guard, const std::function<Value()>& first, const std::function<Value()>& second,
                      bool widen) {
  struct Side {
    Value value;
    Flow flow = Flow::kNormal;
    Symbol label = nullptr;
    std::vector<Heap::Change> changes;
  };
  if (flow_ != Flow::kNormal) return Value::unknown();
  ++uncertainty_;
  const auto run = [&](const std::function<Value()>& body) {
    Side side;
    if (!body) return side;
    const Heap::Branch outer = heap.begin_branch(guard);
    const Taint outer_guards = std::exchange(frame_->branch, heap.taints.merge(frame_->branch, guard));
    side.value = body();
    side.flow = std::exchange(flow_, Flow::kNormal);
    side.label = flow_label_;
    frame_->branch = outer_guards;
    side.changes = heap.end_branch(outer);
    if (side.flow == Flow::kReturn) {
      // The locals of a call that has returned are dead.
      std::erase_if(side.changes, [](const Heap::Change& change) {
        return change.object->type == Object::Type::kScope && !change.object->captured;
      });
    }
    return side;
  };
  Side stays = run(first);
  Side other = run(second);
  if (other.flow < stays.flow) std::swap(stays, other);
  if (stays.flow != other.flow) ++partial_exits_;
  if (stays.flow == Flow::kNormal && other.flow >= Flow::kReturn && !widen) {
    heap.apply(stays.changes);
    heap.merge(other.changes, {}, guard);
  } else {
    heap.merge(stays.changes, other.changes, guard, widen);
  }
  flow_ = stays.flow;
  flow_label_ = stays.label;
  return heap.tainted(other.flow == Flow::kNormal ? heap.join(stays.value, other.value) : stays.value, guard);
}

Value Evaluator::eval_block(const ir::Node& node) {
  Value last;
  for (const ir::Node* statement : node.operands) {
    if (flow_ != Flow::kNormal) break;
    last = eval(*statement);
  }
  return last;
}

Value Evaluator::eval_scoped(const std::function<Value()>& body) {
  Object* outer = frame_->scope;
  Object* scope = frame_->scope = heap.make(Object::Type::kScope, outer);
  const Value value = body();
  frame_->scope = outer;
  heap.release(scope);
  return value;
}

// A function's other branches are covered when it is driven with unknown arguments. Nothing covers those of a file's
// top level, and at install a wrong fold costs most.
void Evaluator::note_branch(const ir::Node& taken, const ir::Node& not_taken) {
  if (frame_->callee != nullptr && phase_ > Phase::kStartup) return;
  if (!taken.operands.empty()) branch_taken_[&taken] = true;
  if (not_taken.operands.empty() || !branch_taken_.try_emplace(&not_taken, false).second) return;
  frame_->scope->capture();
  skipped.push_back({&not_taken, frame_->module, frame_->scope});
}

// The evaluator does not know everything that can throw, so a handler that it did not need is read once afterwards.
void Evaluator::note_handler(const ir::Node& handler) {
  if (handler.operands.empty() || !runs_by_itself(phase_) || !branch_taken_.try_emplace(&handler, false).second) return;
  frame_->scope->capture();
  unneeded_handlers.push_back({&handler, frame_->module, frame_->scope});
}

Value Evaluator::eval_if(const ir::Node& node) {
  const Value condition = eval(node[0]);
  if (const auto truth = truth_of(condition, family())) {
    note_branch(node[*truth ? 1 : 2], node[*truth ? 2 : 1]);
    return flow_ == Flow::kNormal ? eval(node[*truth ? 1 : 2]) : Value();
  }
  return fork(
      guard_of(condition), [&] { return eval(node[1]); }, [&] { return eval(node[2]); });
}

Value Evaluator::eval_switch(const ir::Node& node) {
  const Value subject = eval(node[0]);
  const size_t count = node.operands.size();
  std::optional<size_t> start;
  std::vector<size_t> possible;
  Taint guard = 0;
  for (size_t i = 1; i < count && !start; ++i) {
    if (node[i][0].op == Op::kNone) continue;
    const Value test = eval(node[i][0]);
    heap.step(test.is_string() ? test.size / 256 : 0);
    const auto equal = are_equal(subject, test, family());
    if (equal == true) start = i;
    if (equal != false) possible.push_back(i);
    if (!equal) guard = heap.taints.merge(guard, compare(subject, test, site_of(node[i])));
  }
  for (size_t i = 1; i < count && !start; ++i) {
    if (node[i][0].op == Op::kNone) possible.push_back(i);
  }
  const Taint outer_left = frame_->loop_left;
  const auto run_from = [&](size_t first, bool alone) {
    for (size_t i = first; i < count && flow_ == Flow::kNormal; ++i) {
      // When the next case is taken by itself too, falling into it adds nothing.
      if (!alone && i > first && std::ranges::count(possible, i) != 0) break;
      eval(node[i][1]);
    }
    if (flow_ == Flow::kBreak && flow_label_ == nullptr) flow_ = Flow::kNormal;
    return Value();
  };
  if (possible.size() == 1 && (start || node[possible[0]][0].op == Op::kNone)) {
    run_from(possible[0], true);
  } else {
    for (const size_t first : possible) fork(guard, [&] { return run_from(first, false); });
  }
  frame_->loop_left = outer_left;
  return {};
}

// A handler is skipped only when the body was simply computed, for decoders use exceptions as control flow.
Value Evaluator::eval_try(const ir::Node& node) {
  const bool has_handler = node[2].op != Op::kNone;
  const auto outer_began_at = has_handler ? std::exchange(try_began_at_, uncertainty_) : try_began_at_;
  const Taint outer_thrown = thrown_;
  const Taint outer_probed = std::exchange(probed_, 0);
  const Taint outer_answered = std::exchange(answered_, 0);
  const uint64_t began_at = uncertainty_;
  eval(node[0]);
  // A client's error holds the response.
  const Taint answered = std::exchange(answered_, heap.taints.merge(answered_, outer_answered));
  try_began_at_ = outer_began_at;
  const Taint guard = heap.taints.merge(probed_, thrown_ != outer_thrown ? thrown_ : 0);
  probed_ = heap.taints.merge(probed_, outer_probed);

  const auto handle = [&] {
    return eval_scoped([&] {
      assign(node[1], Value::unknown(answered));
      return eval(node[2]);
    });
  };
  const Flow ended = std::exchange(flow_, Flow::kNormal);
  const Symbol label = flow_label_;
  const auto go_on = [&] {
    if (ended == Flow::kNormal) return eval(node[3]);
    flow_ = ended;
    flow_label_ = label;
    return Value();
  };
  if (has_handler) thrown_ = outer_thrown;
  if (has_handler && ended == Flow::kThrow) {
    handle();
  } else if (has_handler && uncertainty_ != began_at) {
    if (ended == Flow::kReturn && frame_->result) frame_->result = heap.tainted(*frame_->result, guard);
    fork(guard, handle, go_on);
  } else {
    if (has_handler) note_handler(node[2]);
    go_on();
  }
  if (node[4].op != Op::kNone) {
    const Flow pending = std::exchange(flow_, Flow::kNormal);
    const Symbol pending_label = flow_label_;
    eval(node[4]);
    if (flow_ == Flow::kNormal) std::tie(flow_, flow_label_) = std::tie(pending, pending_label);
  }
  return {};
}

void Evaluator::leave(const ir::Node& node) {
  if (node.op == Op::kBreak || node.op == Op::kContinue) {
    frame_->loop_left = heap.taints.merge(frame_->loop_left, frame_->branch);
    flow_ = node.op == Op::kBreak ? Flow::kBreak : Flow::kContinue;
    flow_label_ = node.name;
    return;
  }
  const Value value = eval(node[0]);
  if (flow_ != Flow::kNormal) return;
  if (node.op == Op::kThrow) return raise();
  frame_->left = heap.taints.merge(frame_->left, heap.taints.merge(frame_->branch, frame_->loop_left));
  const Value result = heap.tainted(value, frame_->left);
  frame_->result = frame_->result ? heap.join(*frame_->result, result) : result;
  flow_ = Flow::kReturn;
}

void Evaluator::raise() {
  thrown_ = guards();
  flow_ = Flow::kThrow;
}

void Evaluator::exit_process() {
  hold(guards());
  // Only a branch can be left this way. Elsewhere the evaluator might be wrong, and what follows must not go unread.
  if (heap.branch_id() != frame_->branch_id) flow_ = Flow::kReturn;
}

}  // namespace pkgward
