#include "analyzer/explore/summaries.h"

#include <algorithm>
#include <bit>

#include "analyzer/explore/arguments.h"
#include "analyzer/model/labels.h"

namespace pkgward {
namespace {

constexpr uint32_t kLevelsInHelper = 2;
constexpr double kMostHandlers = 16;
// A function is always run while this many calls of it cost less than a summary saves.
constexpr uint64_t kCheapCalls = 4;
// Endless mutual recursion also fills the stack, but its functions have been read many times by then.
constexpr uint64_t kOftenRun = 12;
// Multiples of the cost at which summaries begin. Up to these, any call with other arguments is still run.
constexpr uint64_t kCostOfVagueCalls = 4;
constexpr uint64_t kCostOfExactCalls = 40;

uint64_t text_hash(const Value& value) {
  constexpr size_t kHashedBytes = 512;
  // Texts never change, so a long one is told by its address.
  return (value.size <= kHashedBytes ? keyed_hash(value.text()) : mix_hash(0, std::bit_cast<uint64_t>(value.data))) +
         value.size;
}

// Zero unless the call has arguments, and all are constants.
uint64_t constants_of(const Call& call) {
  uint64_t hash = 0;
  if (!call.rest.is_undefined() || !std::ranges::all_of(call.args, &Value::is_constant)) return hash;
  for (const Value& one : call.args)
    hash = mix_hash(hash + 1, one.is_string() ? text_hash(one) : std::bit_cast<uint64_t>(one.number));
  return hash;
}

}  // namespace

void Summaries::begin(Function* root, std::optional<uint64_t> steps) {
  is_thrifty_ = steps.has_value();
  hurry_from_ = steps ? heap_.steps() + *steps : UINT64_MAX;
  was_hurried_ = may_have_lost_guard_ = false;
  has_planted_ = uses_slice_ && root != nullptr && root->code->end - root->code->begin <= kLongestHelper &&
                 slice_.reach_of(*root).is_next_to_chain();
  stores_seen_ = heap_.watched_stores().size();
  if (root != root_) refinement_ = 0;
  root_ = root;
  root_born_ = heap_.clock();
  began_at_ = heap_.steps();
  helper_levels_ = 0;
}

bool Summaries::insist_on(const std::set<Site>& beginnings) {
  const size_t known = insisted_.size();
  insisted_.insert(beginnings.begin(), beginnings.end());
  if (insisted_.size() == known) return false;
  refinement_ = insisted_.size();
  return true;
}

Summaries::Profile& Summaries::profile_of(const Function& function) {
  Profile*& known = by_code_[function.code];
  if (known == nullptr) known = &profiles_.emplace_back();
  return *known;
}

void Summaries::note_call(Profile& profile) {
  constexpr size_t kMostRoots = 8;
  Calls& calls = profile.calls;
  ++calls.count;
  calls.by_command = calls.by_command || control_.trigger().by_command;
  if (control_.trigger().by_command || std::ranges::count(calls.roots, root_) != 0) return;
  if (calls.roots.size() <= kMostRoots) calls.roots.push_back(calls.roots.size() < kMostRoots ? root_ : nullptr);
}

// Searched once for each decision, since arguments may lead to much of the heap.
Taint Summaries::argument_labels(const Call& call) {
  if (!argument_labels_) argument_labels_ = world_.calls.argument_taint(call);
  return *argument_labels_;
}

// Guesses must not use up the steps of the code that does run on import. One that is left out escapes instead.
bool Summaries::is_dear_guess(const Function& function, const Call& call) {
  const Trigger& trigger = control_.trigger();
  if (trigger.phase != Phase::kImport || trigger.certainty == Certainty::kProven || is_thrifty_ ||
      heap_.steps() - began_at_ <= heap_.precision.guessing_steps || slice_.names_sink(function))
    return false;
  Taints& taints = heap_.taints;
  return taints.data(taints.without(taints.without(argument_labels(call), "host"), "packaged")) == 0;
}

bool Summaries::recurs_without_end(const Call& call, const Profile& profile) {
  const Precision& precision = heap_.precision;
  if (profile.active == 0) return false;
  if (profile.active >= precision.computed_recursion && !world_.calls.is_computing(call)) return true;
  if (profile.entered_in == heap_.branch_id()) return false;
  // A bundle's loader calls itself for every module, each time with another constant.
  if (const uint64_t constants = constants_of(call); constants != 0 && constants != profile.constants)
    return profile.active >= 4 * precision.recursion;
  const bool is_idle = is_thrifty() && world_.machine.outside().distinct_facts() == profile.facts_at_entry;
  return profile.active >= precision.recursion ||
         heap_.steps() - profile.entered_at > (is_idle ? precision.idle_steps : precision.recursion_steps);
}

bool Summaries::offers_new_function(const Call& call) {
  bool is_new = false;
  for_each_argument(call, [&](const Value& argument) {
    const Function* function = argument.as<Function>();
    is_new = (function != nullptr && !std::exchange(profile_of(*function).was_offered, true)) || is_new;
  });
  return is_new;
}

// What such a call gives back leads to the API or to the module's functions, as with a bundler's helpers for imports.
// A summary would keep neither.
bool Summaries::may_wrap_module(const Function& function, const Call& call) {
  const bool is_helper = root_ == nullptr && function.code->end - function.code->begin <= kLongestHelper &&
                         std::ranges::none_of(call.args, &Value::is_callable);
  const auto holds_code = [](const Property& property) {
    return property.value.is_callable() || property.value.as<Accessor>() != nullptr;
  };
  const auto is_module = [&](const Value& value) {
    if (value.is_api())
      return value.object == nullptr && world_.apis[value.size].imported && is_telling_api(world_.apis, value);
    return is_helper && value.as<Record>() != nullptr && value.as<Record>()->prototype == nullptr &&
           std::ranges::any_of(value.object->properties, holds_code);
  };
  return std::ranges::any_of(
      call.args, [&](const Value& argument) { return std::ranges::any_of(argument.alternatives(), is_module); });
}

// The labels and texts in the variables of the call that made the function.
uint64_t Summaries::captured_by(const Function& function) {
  uint64_t hash = 0;
  for (const Property& variable : heap_.captured_by(function)) {
    for_each_part(variable.value, [&](const Value& part) {
      hash = mix_hash(hash,
                      heap_.taints.kinds(heap_.taints.sources(part.taint)) + (part.is_string() ? text_hash(part) : 0));
    });
  }
  return mix_hash(hash, function.lexical_this.is_object() ? 1 : 0);
}

Summaries::Signature Summaries::signature_of(const Function& function, const Call& call) {
  Taints& taints = heap_.taints;
  const Trigger& trigger = control_.trigger();
  const Taint given = taints.merge(taints.sources(argument_labels(call)), taints.sources(call.self.taint));
  Signature signature{.is_vague = !call.rest.is_undefined()};
  signature.kinds = mix_hash(taints.kinds(given), taints.kinds(taints.only(control_.guards(), label::kProbe)));
  signature.kinds =
      mix_hash(signature.kinds, static_cast<uint64_t>(trigger.phase) * 4 +
                                    static_cast<uint64_t>(trigger.certainty) * 2 + (trigger.by_command ? 1 : 0));
  signature.texts = given;
  // What a function with effects does also depends on its receiver, and on the call that it is a part of.
  if (profile_of(function).has_effects)
    signature.texts =
        mix_hash(mix_hash(mix_hash(given, variant_), captured_by(function)),
                 4 * refinement_ + (control_.is_read_closely() ? 2 : 0) + (call.self.is_object() ? 1 : 0));
  signature.identity = mix_hash(mix_hash(0, std::bit_cast<uint64_t>(&function)),
                                call.self.is_object() ? std::bit_cast<uint64_t>(call.self.object) : 0);
  for_each_argument(call, [&](const Value& argument) {
    signature.is_vague = signature.is_vague || argument.is_unknown() || argument.is_choice();
    const bool has_address = !argument.is_string() && !argument.is_unknown();
    signature.identity =
        mix_hash(mix_hash(signature.identity, argument.taint * 16U + static_cast<uint64_t>(argument.kind)),
                 has_address ? std::bit_cast<uint64_t>(argument.number) : 0);
    for_each_part(argument, [&](const Value& part) {
      if (part.is_string()) signature.texts = mix_hash(signature.texts, text_hash(part));
      // It may be the place of the next handler in a list.
      if (is_thrifty_ && argument.is_number() && argument.number >= 0 && argument.number < kMostHandlers &&
          profile_of(function).has_effects)
        signature.texts = mix_hash(signature.texts, std::bit_cast<uint64_t>(argument.number));
      if (is_telling_api(world_.apis, part)) signature.kinds = mix_hash(signature.kinds, part.size);
    });
  });
  // A run on unknown arguments does not show what it does with known ones.
  if (is_thrifty_ && profile_of(function).has_effects && !signature.is_vague) ++signature.texts;
  signature.texts = mix_hash(signature.texts, signature.kinds);
  signature.identity = mix_hash(signature.identity, signature.texts);
  return signature;
}

// Whether it has run on such arguments, so that running it again would show nothing new.
bool Summaries::has_seen(const Signature& signature, Profile& profile, uint64_t threshold) {
  const Precision& precision = heap_.precision;
  const bool has_new_kinds = profile.contexts[signature.kinds]++ == 0;
  const uint64_t runs = profile.contexts[signature.texts]++;
  if (has_new_kinds) return false;
  // Its effects are replayed for each new text, and a few times more for the state that may have changed around it.
  if (profile.has_effects) return runs >= (is_thrifty_ ? 1 : precision.replays);
  if (runs == 0 && ++profile.text_contexts <= precision.contexts) return false;
  return profile.cost >= threshold * (signature.is_vague ? kCostOfVagueCalls : kCostOfExactCalls);
}

// Each call would have made objects of its own, so no caller may overwrite what another has stored in them.
Value Summaries::reuse(const Result& earlier) {
  control_.note_unknown();
  heap_.make_many(earlier.value, earlier.began, earlier.ended);
  return earlier.value;
}

Value Summaries::stand_in(Function& function, const Call& call, Profile& profile) {
  Taints& taints = heap_.taints;
  control_.note_unknown();
  const Taint given = taints.possible(taints.merge(argument_labels(call), profile.own_labels));
  world_.calls.offer_direct_callbacks(call, Value::unknown(given));
  ++profile.calls.summarised;
  // A caller's run can be repeated with this function in it. An entry point's cannot, so there the loss is reported.
  if (root_ != nullptr) {
    if (call.args.empty()) world_.recorder.note_getter(beginning_of(function));
    const bool may_be_getter = (function.owner != nullptr || std::ranges::any_of(call.args, &Value::is_object)) &&
                               function.code->end - function.code->begin <= kLongestSetter;
    const bool may_hold_data = taints.data(given) != 0 || may_be_getter ||
                               (uses_slice_ && slice_.reach_of(function).source < 2 * Reach::kGuess);
    const Taint result = taints.merge(
        given, control_.mark(may_hold_data ? label::kLostData : label::kApproximated, beginning_of(function)));
    // It may fill a container that this run has made.
    for_each_argument(call, [&](const Value& argument) {
      if (may_hold_data && argument.is_object() && argument.object->type <= Object::Type::kList &&
          argument.object->born >= root_born_)
        argument.object->taint = taints.merge(argument.object->taint, taints.only(result, label::kLostData));
    });
    return Value::unknown(result);
  }
  const bool loses_text = !is_thrifty_ && std::ranges::any_of(call.args, may_be_code);
  return Value::unknown(taints.merge(given, loses_text ? heap_.approximated() : 0));
}

Value Summaries::call(Function& function, Call& call) {
  argument_labels_.reset();
  Profile& profile = profile_of(function);
  if (control_.depth() > heap_.precision.stack_depth) {
    // Its effects are found later from an empty stack.
    if (profile.active == 0 && !std::exchange(profile.is_postponed, true)) {
      control_.root().deferred.push_back({Value::of(&function), call, control_.guards(), control_.trigger()});
    } else if (slice_.names_sink(function) || (profile.active == 0 && std::ranges::any_of(call.args, holds_address)) ||
               (profile.calls.count < kOftenRun && slice_.reach_of(function).sink != Reach::kNever)) {
      world_.emit("code.unread", call.site, {{"reason", Heap::literal("call-depth")}});
    }
    return heap_.tainted(stand_in(function, call, profile), control_.mark(label::kLostData, beginning_of(function)));
  }
  if (heap_.steps() > hurry_from_ && !slice_.names_sink(function) &&
      control_.frame().computing_since != control_.unknowns()) {
    was_hurried_ = true;
    return stand_in(function, call, profile);
  }
  if (is_dear_guess(function, call)) {
    world_.calls.escape(Value::of(&function), call.site);
    return stand_in(function, call, profile);
  }
  if (uses_slice_ && is_thrifty() && !matters(function, call)) {
    may_have_lost_guard_ = may_have_lost_guard_ || may_keep_decision(call);
    return stand_in(function, call, profile);
  }

  // A helper that runs the function it is given, as compilers emit for `async`, is no repeat while that one is new.
  const bool is_helper = offers_new_function(call);
  const bool is_in_helper = helper_levels_ > 0 && function.code->name == nullptr && control_.scope() != nullptr &&
                            function.born >= control_.scope()->born;
  const Restore levels(helper_levels_, is_helper            ? kLevelsInHelper
                                       : profile.active > 0 ? std::max(helper_levels_, 1U) - 1
                                                            : 0);
  if (is_helper || is_in_helper) return run(function, call, profile, 0);
  if (profile.active >= heap_.precision.computed_recursion && !profile.is_widened && !world_.calls.is_computing(call)) {
    // One more level, with its counters unknown, stands for all the rest and reaches the case that ends them.
    const Restore widened(profile.is_widened, true);
    const Heap::Repeating levels_left(heap_);
    const Taint any = heap_.taints.possible(argument_labels(call));
    for (Value& argument : call.args) {
      argument = heap_.tainted(argument.is_number() ? Value::unknown(argument.taint) : argument, any);
    }
    return run(function, call, profile, 0);
  }
  if (recurs_without_end(call, profile)) return stand_in(function, call, profile);
  const uint64_t threshold = is_thrifty() ? heap_.precision.called_summary_steps : heap_.precision.summary_steps;
  if (profile.cost < threshold || profile.dearest < threshold / kCheapCalls ||
      (&function == root_ && profile.active == 0))
    return run(function, call, profile, 0);

  const Signature signature = signature_of(function, call);
  if (profile.active == 0 && profile.refreshes < heap_.precision.replays &&
      heap_.steps() - began_at_ <= heap_.precision.guessing_steps && world_.machine.early.has_news(profile.reads)) {
    ++profile.refreshes;
    return run(function, call, profile, signature.identity);
  }
  const auto known = profile.results.find(signature.identity);
  const bool is_known = known != profile.results.end();
  const Result earlier = is_known ? known->second : Result();
  if (is_known && !profile.has_effects) {
    const bool is_cheap_maker = earlier.value.is_object() && earlier.value.object->born >= earlier.began &&
                                profile.active == 0 && profile.dearest < kCostOfVagueCalls * threshold;
    return is_cheap_maker ? run(function, call, profile, 0) : reuse(earlier);
  }
  const bool is_wanted = insisted_.contains(beginning_of(function)) || (profile.decodes && is_table_lookup(call)) ||
                         (profile.active == 0 && profile.gives_objects && may_wrap_module(function, call));
  if (!has_seen(signature, profile, threshold) || (!is_known && is_wanted))
    return run(function, call, profile, signature.identity);
  return is_known ? reuse(earlier) : stand_in(function, call, profile);
}

Value Summaries::run_watched(Function& function, const Call& call, Profile& profile) {
  const Heap::Watch watch(heap_);
  const Value result = world_.calls.run(function, call);
  if (watch.reads().size() <= heap_.precision.watched_reads) profile.reads = world_.machine.early.values_read(watch);
  return result;
}

Value Summaries::run(Function& function, const Call& call, Profile& profile, uint64_t identity) {
  // An inner function is parsed only when it is run itself, so a long text is mostly theirs.
  constexpr uint32_t kLongestOwnText = 4000;
  if (profile.calls.count == 0) parsed_bytes_ += std::min(function.code->end - function.code->begin, kLongestOwnText);
  if (profile.calls.count == 0 || &function == root_)
    heap_.note_text(
        function.module->unit->text().substr(function.code->begin, function.code->end - function.code->begin));
  note_call(profile);
  const Restore branch(profile.entered_in, heap_.branch_id());
  const Restore constants(profile.constants, profile.active > 0 ? constants_of(call) : 0);
  const uint64_t began_at = heap_.steps();
  if (profile.active == 0) {
    profile.entered_at = began_at;
    profile.facts_at_entry = world_.machine.outside().distinct_facts();
  }
  const Restore active(profile.active, profile.active + 1);
  const uint64_t unknowns = control_.unknowns();
  const uint64_t effects = world_.recorder.effects();
  const uint64_t outer_callee_steps = std::exchange(callee_steps_, 0);

  const uint32_t first_born = identity != 0 ? heap_.tick() : 0;
  const Value result =
      identity != 0 && profile.active == 1 ? run_watched(function, call, profile) : world_.calls.run(function, call);

  const uint64_t steps = heap_.steps() - began_at;
  profile.dearest = std::max(profile.dearest, steps);
  profile.decodes = profile.decodes || (result.is_text() && heap_.taints.has(result.taint, label::kConcealed));
  profile.gives_objects = profile.gives_objects || std::ranges::any_of(result.alternatives(), [](const Value& one) {
                            return one.is_object() || one.is_api();
                          });
  profile.has_effects = profile.has_effects || world_.recorder.effects() != effects;
  if (control_.unknowns() != unknowns) {
    profile.cost += steps - std::min(steps, callee_steps_);
    if (heap_.taints.data(result.taint) != 0 &&
        heap_.taints.merge(profile.own_labels, heap_.taints.data(result.taint)) != profile.own_labels) {
      const Taint given = heap_.taints.merge(world_.calls.argument_taint(call), heap_.deep_taint(call.self));
      profile.own_labels =
          heap_.taints.merge(profile.own_labels, heap_.taints.minus(heap_.taints.data(result.taint), given));
    }
    if (identity != 0) profile.results[identity] = {result, first_born, heap_.tick()};
  }
  callee_steps_ = outer_callee_steps + steps;
  return result;
}

}  // namespace pkgward
