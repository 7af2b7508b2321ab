// Paths that have left by a break, a continue or a return, until they come to their target.

#include <algorithm>

#include "analyzer/interp/control.h"
#include "analyzer/model/labels.h"

namespace pkgward {
namespace {

bool leads_to(const Control::Exit& exit, const Control::Target& target) {
  return exit.flow == target.flow && (exit.label == nullptr ? !target.needs_label : exit.label == target.label);
}

bool lies_within(const Object* object, const Scope* outermost) {
  if (object->type != Object::Type::kScope) return false;
  const auto* scope = static_cast<const Scope*>(object);
  while (scope != nullptr && scope != outermost) scope = scope->outer;
  return scope != nullptr;
}

}  // namespace

// A handler is read whenever something may throw, so an exception needs no note.
void Control::note_jump(const Exit& exit, Taint guard) {
  if (exit.flow == Flow::kNormal || exit.flow == Flow::kThrow || exit.ends_process) return;
  jumps_.push_back({exit, guard, heap_.begin_keeping()});
}

Taint Control::arrive(const Target& target) {
  Taints& taints = heap_.taints;
  // How a function ends is its caller's business.
  const bool is_end = target.flow == Flow::kReturn;
  if (!is_end && leads_to(exit_, target)) exit_ = {};
  Taint left = target.outer_left;
  Taint guard = 0;
  if (jumps_.size() > target.first_jump) {
    std::vector<Heap::Moment> moments;
    const auto arrives = [&](const Jump& jump) {
      const bool is_here = leads_to(jump.exit, target);
      if (is_here) moments.push_back(jump.moment);
      if (is_here) guard = taints.merge(guard, jump.guard);
      if (!is_here && jump.exit.flow != Flow::kReturn) left = taints.merge(left, jump.guard);
      return is_here;
    };
    const size_t waiting = jumps_.size() - target.first_jump;
    jumps_.erase(std::remove_if(jumps_.end() - static_cast<ptrdiff_t>(waiting), jumps_.end(), arrives), jumps_.end());
    heap_.step(waiting / 8);
    if (!moments.empty()) rejoin(target, moments, guard);
    if (!moments.empty() && !is_end && !goes_on()) {
      left = taints.merge(left, guard);
      note_jump(resume(), guard);
    }
  }
  if (exit_.flow != Flow::kBreak && exit_.flow != Flow::kContinue) frame_->loop_left = left;
  return guard;
}

void Control::rejoin(const Target& target, std::span<const Heap::Moment> moments, Taint guard) {
  std::vector<Heap::Change> lost = heap_.take_lost(moments);
  std::erase_if(lost, [&](const Heap::Change& change) {
    // An object that is made only now is not taken for a flag, or every later use of it would be a branch.
    if (change.value.is_undefined() && change.object->properties[change.slot].value.kind >= Value::Kind::kObject &&
        !heap_.taints.has(guard, label::kProbe))
      return true;
    const Scope* scope = change.object->as<Scope>();
    if (target.flow != Flow::kReturn || scope == nullptr) return false;
    // A call's locals are dead, and no closure was made for those that had no value yet.
    return !scope->captured || (change.value.is_undefined() && lies_within(scope, frame_->scope));
  });
  // A timer decides when a flag is set, and does not delay the code that tests the flag.
  heap_.join_lost(lost, heap_.taints.without(guard, label::kDelay));
}

}  // namespace pkgward
