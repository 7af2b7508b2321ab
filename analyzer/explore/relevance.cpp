// Which calls in called code matter enough to be followed.

#include "analyzer/explore/arguments.h"
#include "analyzer/explore/summaries.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kSearchedBytes = 256;

// A short function that fills a new object or uses a WeakMap, as in place of a spread or a private field.
bool is_compilers_helper(const Function& function, const Call& call) {
  if (function.code->end - function.code->begin > kLongestHelper || call.args.size() < 2) return false;
  const Record* first = call.args[0].as<Record>();
  return (first != nullptr && first->prototype == nullptr && first->properties.empty()) ||
         std::ranges::any_of(call.args, [](const Value& one) { return one.is_object() && one.object->has_weak_keys; });
}

bool is_mail_address(std::string_view text) {
  const size_t sign = text.find('@');
  return sign != std::string_view::npos && sign > 0 && contains(text.substr(sign), ".") && !contains(text, " ");
}

// What a compiler's helper is given in place of an async function.
bool is_generator(const Value& argument) {
  return std::ranges::any_of(argument.alternatives(), [](const Value& one) {
    const Function* function = one.as<Function>();
    return function != nullptr && (function->code->generator || function->code->is_compiled_generator);
  });
}

// What such a helper gives back.
bool drives_generator(const Function& function) {
  const std::vector<Property>& captured = function.scope->properties;
  return captured.size() == 1 && is_generator(captured[0].value);
}

}  // namespace

bool Summaries::is_made_here(const Value& instance) const {
  const Record* record = instance.as<Record>();
  return record != nullptr && record->prototype != nullptr && record->born >= root_born_ && !record->open;
}

bool Summaries::has_method_with_sink(const Record& instance) {
  heap_.step(instance.prototype->properties.size() / 8);
  return std::ranges::any_of(std::vector(instance.prototype->properties), [&](const Property& member) {
    return member.value.as<Function>() != nullptr &&
           slice_.reach_of(*member.value.as<Function>()).sink <= Reach::kNextTo;
  });
}

bool Summaries::holds_probe(const Value& instance) {
  constexpr size_t kMostFields = 32;
  const Record* record = instance.as<Record>();
  Taints& taints = heap_.taints;
  return record != nullptr && record->properties.size() <= kMostFields &&
         std::ranges::any_of(record->properties, [&](const Property& field) {
           return !taints.has(field.value.taint, label::kDate) &&
                  taints.telling(taints.decided(taints.sources(field.value.taint))) != 0;
         });
}

bool Summaries::may_keep_decision(const Call& call) {
  const Taint deciding = heap_.taints.merge(control_.frame().branch, argument_labels(call));
  return heap_.taints.telling(deciding) != 0;
}

// Whether a value is a sink, or holds a secret or a download.
bool Summaries::is_part_of_chain(const Value& value) {
  const Value& callee = value.as<Bound>() != nullptr ? value.as<Bound>()->target : value;
  if (callee.is_api() && callee.object == nullptr) return touches_host(world_.apis[callee.size]);
  if (Function* function = callee.as<Function>()) return names_sink(*function);
  return heap_.taints.chain_data(value.taint) != 0;
}

void Summaries::note_planted(const Value& value) {
  for_each_part(value, [&](const Value& part) { has_planted_ = has_planted_ || is_part_of_chain(part); });
}

// Whether this run has given such a value to a helper or put it in an older object, or is that of a small function
// which has both ends of a chain. The words of the helper that joins them do not show it.
bool Summaries::has_planted() {
  for (; !has_planted_ && stores_seen_ < heap_.watched_stores().size(); ++stores_seen_) {
    // Copied, since the slice may store too.
    const Heap::Change store = heap_.watched_stores()[stores_seen_];
    if (store.slot == Heap::kWholeObject && store.object->born < root_born_) note_planted(store.value);
  }
  stores_seen_ = std::min(stores_seen_, heap_.watched_stores().size());
  return has_planted_;
}

// A function that is left out here and reaches a sink is still run by itself. If its result comes to matter, the
// caller is run again with it.
bool Summaries::matters(Function& function, const Call& call) {
  const Frame& frame = control_.frame();
  const bool is_helper = function.code->end - function.code->begin <= kLongestHelper;
  // Tests and examples call all over a library, which has been read already.
  if (control_.phase() == Phase::kUnreached && function.module->phase < Phase::kUnreached)
    return slice_.names_sink(function);
  if (is_helper && (frame.callee == root_ || (frame.caller != nullptr && frame.caller->callee == root_)))
    for_each_argument(call, [&](const Value& argument) { note_planted(argument); });
  if (frame.callee == nullptr || frame.computing_since == control_.unknowns()) return true;
  // The words of an inner function are the root's too, so the root may be near a source for its sake.
  if (function.born >= root_born_ &&
      (function.code->name == nullptr || (root_ != nullptr && slice_.reach_of(*root_).is_next_to_chain())))
    return true;
  if (is_table_lookup(call) || is_compilers_helper(function, call)) return true;
  if (std::ranges::any_of(call.args, is_generator) || drives_generator(function)) return true;
  // A summary would call the function, but not on the receiver that is handed over with it.
  if (frame.self.is_object() && !call.args.empty() && call.args[0].is_object() &&
      call.args[0].object == frame.self.object && control_.family() == Family::kJavaScript &&
      std::ranges::any_of(call.args, &Value::is_callable))
    return true;
  const Reach reach = slice_.reach_of(function);
  // A function this near to a sink or a source may return a network client or a secret.
  if (reach.sink <= Reach::kNextTo || reach.source <= Reach::kNextTo || insisted_.contains(beginning_of(function)))
    return true;
  const bool is_near_sink = reach.sink < Reach::kGuess;
  const bool may_reach_sink = reach.sink < 2 * Reach::kGuess;
  const bool constructs = call.self.is_object() && call.self.object->properties.empty();
  // A variant is run for what its receiver holds.
  const Value receiver = control_.family() == Family::kPython ? call[0] : call.self;
  if (is_in_variant() && may_reach_sink && receiver.is_object() && is_same(receiver, frame.self)) return true;
  // An instance that this run has made brings methods and fields that the callee's words do not show.
  const auto has_sink = [&](const Value& value) {
    return is_made_here(value) && has_method_with_sink(*value.as<Record>());
  };
  // A summary would not show what a short method adds to it, as a builder's do.
  const bool is_short = function.code->end - function.code->begin <= kLongestSetter;
  if ((may_reach_sink || is_short) && is_made_here(call.self) &&
      (!constructs || call.self.as<Record>()->entries != nullptr))
    return true;
  if (is_short && !call.args.empty() && control_.family() == Family::kPython && is_made_here(call.args[0]) &&
      function.owner != nullptr)
    return true;
  // It may test what the constructor found out about the machine.
  if (is_short && holds_probe(receiver)) return true;
  if ((may_reach_sink || constructs) && (has_sink(call.self) || std::ranges::any_of(call.args, has_sink))) return true;
  if ((is_helper && has_planted()) || (is_short && captured_data(heap_, function) != 0)) return true;
  if (is_short && is_near_sink && reach.source < Reach::kGuess) return true;
  // It may look a job up by its name.
  if (is_short && may_reach_sink && call.args.size() == 1 && call[0].is_known_string()) return true;
  bool is_told = false;
  for_each_argument(call, [&](const Value& argument) {
    for_each_part(argument, [&](const Value& part) {
      const std::string_view text = part.is_text() ? part.text().substr(0, kSearchedBytes) : "";
      const bool is_target = holds_address(part) || is_mail_address(text) ||
                             (text.starts_with(hole::kHome) && text.size() > hole::kSize) ||
                             ((may_reach_sink || constructs) && contains_any(text, "/."));
      is_told = is_told || is_target || is_telling_api(world_.apis, part) || (may_reach_sink && part.is_callable()) ||
                (part.as<Function>() != nullptr && slice_.reach_of(*part.as<Function>()).source == 0);
    });
  });
  if (is_told) return true;
  Taints& taints = heap_.taints;
  const Taint given = argument_labels(call);
  // The words of a dispatcher or a store do not show where its data goes.
  if (is_short && taints.chain_data(given) != 0) return true;
  if (reach.sink != Reach::kNever && taints.data(taints.without(taints.without(given, "host"), "packaged")) != 0)
    return true;
  const bool is_guarded = taints.has(control_.guards(), label::kProbe);
  return is_near_sink
             ? is_guarded || taints.sources(given) != 0 || taints.has(given, label::kApproximated)
             : taints.has(taints.sources(given), label::kProbe) || (may_reach_sink && taints.data(given) != 0) ||
                   (is_guarded && may_reach_sink && function.owner != nullptr &&
                    reach.sink < Reach::kGuess + Reach::kNextTo);
}

}  // namespace pkgward
