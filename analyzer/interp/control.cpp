#include "analyzer/interp/control.h"

#include <algorithm>

#include "analyzer/model/labels.h"
#include "analyzer/support/error.h"

namespace pkgward {

Control::Entered::Entered(Control& control, Module* module, Scope* scope, Site site) : control_(control) {
  frame.caller = control.frame_;
  frame.level = frame.caller->level + 1;
  frame.module = module;
  frame.scope = scope;
  frame.site = site;
  frame.entered_at = control.heap_.steps();
  frame.inherited = control.guards();
  frame.route = control.heap_.taints.merge(frame.caller->route, module->concealment);
  frame.branch_id = control.heap_.branch_id();
  frame.first_jump = control.jumps_.size();
  control.frame_ = &frame;
  control.heap_.set_level(frame.level);
}

Control::Entered::~Entered() {
  control_.frame_ = frame.caller;
  control_.heap_.set_level(frame.caller->level);
  if (control_.jumps_.size() <= frame.first_jump) return;
  control_.heap_.stop_keeping(control_.jumps_[frame.first_jump].moment);
  control_.jumps_.resize(frame.first_jump);
}

void Control::begin(const Trigger& trigger, Hop entry, Taint guard, Taint route) {
  root_ = {.site = entry.site,
           .note = std::move(entry.note),
           .is_secondary = entry.is_secondary,
           .inherited = guard,
           .route = route};
  trigger_ = trigger;
  exit_ = {};
  jumps_.clear();
  heap_.stop_keeping(0);
  attempt_ = {};
  is_presumed_ = false;
  exited_ = callee_route_ = depth_ = 0;
}

std::vector<Hop> Control::path() const {
  constexpr size_t kMostHops = 8;
  std::vector<Hop> path;
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller) {
    const Symbol name = frame->callee != nullptr ? frame->callee->code->name : nullptr;
    if (frame->caller != nullptr && (path.size() + 1 >= kMostHops || frame->site == root_.site)) continue;
    if (frame->note.empty() && name == nullptr) continue;
    path.push_back({frame->site,
                    name == nullptr      ? frame->note
                    : *name == "exports" ? "calls the module's export"
                                         : "calls " + *name,
                    frame->entered_at, frame->is_secondary});
  }
  std::ranges::reverse(path);
  return path;
}

Taint Control::guards() {
  Taint all = 0;
  for (const Taint part :
       {frame_->inherited, frame_->branch, frame_->left, frame_->loop_left, exited_, attempt_.thrown}) {
    all = heap_.taints.merge(all, part);
  }
  return all;
}

Taint Control::guard_of(const Value& condition) {
  const Taint shape = condition.is_object() ? condition.object->taint : 0;
  return heap_.taints.decided(heap_.taints.merge(condition.taint, shape));
}

void Control::note_tested(const Value& value) {
  if (const Taint answers = heap_.taints.only(value.taint, label::kResponse); answers != 0) tested_.insert(answers);
}

Value Control::fork(Taint guard, FunctionRef<Value()> first, FunctionRef<Value()> second, bool widen) {
  struct Side {
    Value value;
    Exit exit;
    std::vector<Heap::Change> changes;
  };
  if (!goes_on()) return Value::unknown();
  ++unknowns_;
  std::optional<Heap::Repeating> rounds;
  if (widen) rounds.emplace(heap_);
  guard = heap_.taints.decided(guard);
  // A timer decides when a flag is set, and does not delay the code that tests the flag.
  const Taint stored = heap_.taints.without(guard, label::kDelay);
  const auto run = [&](FunctionRef<Value()> body) {
    Side side;
    if (!body) return side;
    const Heap::Branch outer = heap_.begin_branch(stored);
    const Restore guarded(frame_->branch, heap_.taints.merge(frame_->branch, guard));
    side.value = body();
    side.exit = resume();
    side.changes = heap_.end_branch(outer);
    if (side.exit.flow == Flow::kReturn) {
      // The locals of a call that has returned are dead.
      std::erase_if(side.changes, [](const Heap::Change& change) {
        const Scope* scope = change.object->as<Scope>();
        return scope != nullptr && !scope->captured;
      });
    }
    return side;
  };
  const uint64_t suspensions = suspensions_;
  Side stays = run(first);
  Side other = run(second);
  if (std::tie(other.exit.flow, other.exit.ends_process) < std::tie(stays.exit.flow, stays.exit.ends_process))
    std::swap(stays, other);
  if (stays.exit.flow != other.exit.flow) ++partial_exits_;
  uint32_t split = 0;
  if (stays.exit.flow == Flow::kNormal && other.exit.flow >= Flow::kReturn && !widen) {
    heap_.apply(stays.changes);
    heap_.merge(other.changes, {}, stored);
  } else {
    heap_.merge(stays.changes, other.changes, stored, widen, widen || suspensions_ != suspensions ? nullptr : &split);
  }
  if (other.exit.flow != stays.exit.flow || other.exit.label != stays.exit.label)
    note_jump(other.exit, heap_.taints.merge(frame_->branch, guard));
  exit_ = stays.exit;
  return heap_.tainted(
      other.exit.flow == Flow::kNormal ? heap_.join_sides(stays.value, other.value, split) : stays.value, guard);
}

Value Control::only_under(Taint guard, FunctionRef<Value()> body) {
  const Restore guarded(frame_->branch, heap_.taints.merge(frame_->branch, guard));
  const Restore thrown(attempt_.thrown, attempt_.thrown);
  const Restore depth(attempt_.thrown_depth, attempt_.thrown_depth);
  return body();
}

void Control::leave_loop(Exit exit) {
  frame_->loop_left = heap_.taints.merge(frame_->loop_left, frame_->branch);
  exit_ = exit;
}

void Control::return_value(const Value& value) {
  frame_->left = heap_.taints.merge(frame_->left, heap_.taints.merge(frame_->branch, frame_->loop_left));
  const Value result = heap_.tainted(value, frame_->left);
  frame_->result = frame_->result ? heap_.join(*frame_->result, result) : result;
  exit_ = {Flow::kReturn};
}

void Control::raise(const Value& error) {
  note_raised(error);
  if (guards() != attempt_.thrown)
    attempt_.thrown_depth = attempt_.thrown == 0 ? frame_->level : std::min(frame_->level, attempt_.thrown_depth);
  attempt_.thrown = guards();
  exit_ = {Flow::kThrow};
}

void Control::exit_process() {
  // A timer that ends the process is a time limit, which holds nothing back.
  hold(heap_.taints.without(guards(), label::kDelay));
  // Only a branch can be left this way. Elsewhere the evaluator might be wrong, and what follows must not go unread.
  if (heap_.branch_id() != frame_->branch_id) exit_ = {.flow = Flow::kReturn, .ends_process = true};
}

void Control::isolate(FunctionRef<void()> body, bool is_process) {
  const Taint exited = exited_;
  const Taint thrown = attempt_.thrown;
  body();
  // A callback may still end the whole process, but its own waiting holds nothing else back.
  exited_ = is_process ? exited : heap_.taints.merge(exited, heap_.taints.without(exited_, label::kDelay));
  attempt_.thrown = thrown;
}

Control::Attempt Control::begin_attempt(bool has_handler) {
  return std::exchange(attempt_, {.thrown = attempt_.thrown,
                                  .thrown_depth = attempt_.thrown_depth,
                                  .began_at = has_handler ? unknowns_ : attempt_.began_at});
}

Control::Attempt Control::end_attempt(const Attempt& outer, bool has_handler) {
  Attempt inner = attempt_;
  attempt_ = {.probed = heap_.taints.merge(outer.probed, inner.probed),
              .answered = heap_.taints.merge(outer.answered, inner.answered),
              .raised = outer.raised,
              .thrown = has_handler ? outer.thrown : inner.thrown,
              .thrown_depth = has_handler ? outer.thrown_depth : inner.thrown_depth,
              .began_at = outer.began_at};
  if (inner.thrown == outer.thrown) inner.thrown = 0;
  // Python's handlers take only some types, so an outer one may still get the error.
  if (!inner.raised.is_undefined() && (!has_handler || family() == Family::kPython)) note_raised(inner.raised);
  return inner;
}

const Label* Control::label(std::string_view name) const {
  const Label* declared = vocabulary_.label(name);
  if (declared == nullptr) throw Error("the models do not declare the label {}", name);
  return declared;
}

Taint Control::mark(std::string_view name, Site site, std::string_view detail, Certainty certainty) {
  const Label* declared = label(name);
  return mark(std::span(&declared, 1), site, detail, certainty);
}

Taint Control::mark(std::span<const Label* const> labels, Site site, std::string_view detail, Certainty certainty) {
  Taints& taints = heap_.taints;
  Taint taint = 0;
  for (const Label* label : labels) taint = taints.merge(taint, taints.mark(label, site, detail, heap_.steps()));
  if (certainty == Certainty::kPossible) taint = taints.possible(taint);
  // Reading a clock never throws.
  const Taint probes = taints.without(taints.without(taints.controls(taint), label::kDate), label::kTiming);
  attempt_.probed = taints.merge(attempt_.probed, taints.without(probes, label::kDelay));
  attempt_.answered = taints.merge(attempt_.answered, taints.only(taint, label::kResponse));
  return taint;
}

}  // namespace pkgward
