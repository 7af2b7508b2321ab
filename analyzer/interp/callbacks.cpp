// Functions that are handed to other code.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"

namespace pkgward {

Value Calls::call_back(const Value& callee, Call arguments, Taint guard, bool later) {
  if (later) {
    heap_.reserve(sizeof(Deferred));
    control_.frame().deferred.push_back(
        {callee, std::move(arguments), heap_.taints.merge(guard, control_.guards()), control_.trigger()});
    return {};
  }
  return machine_.early.run({callee, arguments, guard},
                            [&] { return call_apart(callee, std::move(arguments), guard); });
}

Value Calls::call_apart(const Value& callee, Call arguments, Taint guard) {
  for (Value& argument : arguments.args) argument = machine_.early.settled(argument);
  const Heap::Repeating calls(heap_);
  Value result;
  control_.isolate([&] { result = control_.fork(guard, [&] { return call(callee, std::move(arguments)); }); }, false);
  return result;
}

Value Calls::run_later(Deferred deferred) {
  // No module is current between entry points, and the language of a call is its module's.
  std::optional<Control::Entered> entered;
  const Function* function = deferred.callee.as<Function>();
  if (control_.module() == nullptr && function != nullptr)
    entered.emplace(control_, function->module, function->scope, deferred.call.site);
  const auto triggered = control_.with_trigger(deferred.trigger);
  const Value result = call_apart(deferred.callee, std::move(deferred.call), deferred.guard);
  if (entered) run_deferred();
  return result;
}

void Calls::run_deferred() {
  Frame& frame = control_.frame();
  while (!frame.deferred.empty() || !frame.early.empty()) {
    if (frame.deferred.empty()) machine_.early.run_stale();
    for (Deferred& deferred : std::exchange(frame.deferred, {})) {
      machine_.early.run(deferred, [&] { return run_later(deferred); });
    }
  }
}

Taint Calls::run_callback(const Value& candidate, const Value& argument, Site site, Taint guard) {
  Taint results = 0;
  for (const Value& choice : candidate.alternatives()) {
    const ApiModel* model = choice.is_api() && choice.object == nullptr ? machine_.apis[choice.size].model : nullptr;
    const bool is_function = choice.is_callable() && choice.as<Class>() == nullptr;
    if (!is_function && (model == nullptr || !model->op.starts_with("effect."))) continue;
    // Its first parameter may be an error, and so absent.
    Value first = argument;
    if (!first.is_constant() && !first.is_unknown()) first.flags |= Value::kMaybeAbsent;
    const Value result = call_back(choice, {.site = site, .args = {first}, .rest = argument}, guard);
    for (const std::string_view grave : {std::string_view("credential"), label::kEnvironment, label::kResponse})
      results = heap_.taints.merge(results, heap_.taints.only(result.taint, grave));
  }
  return results;
}

void Calls::offer_direct_callbacks(const Call& arguments, const Value& argument) {
  const auto guess = control_.guessing();
  for (const Value& candidate : arguments.args) run_callback(candidate, argument, arguments.site, 0);
  for (const auto& [name, candidate] : arguments.keywords) run_callback(candidate, argument, arguments.site, 0);
}

Taint Calls::run_callbacks(const Call& arguments, const Value& argument, Taint guard) {
  Taint results = 0;
  const auto run = [&](const Value& candidate) {
    results = heap_.taints.merge(results, run_callback(candidate, argument, arguments.site, guard));
  };
  // Handlers in a record of options get the data too, if there is any.
  const bool has_data = heap_.taints.data(argument.taint) != 0 || control_.phase() == Phase::kInstall;
  const auto is_answer = [&] {
    const Taint answers = heap_.taints.only(argument.taint, label::kResponse);
    return std::ranges::any_of(heap_.taints.marks(answers),
                               [&](const Mark& answer) { return answer.site == arguments.site; });
  };
  const auto hand_over = [&](const Value& candidate) {
    if (candidate.kind < Value::Kind::kObject) return;
    run(candidate);
    const bool is_record = candidate.as<Record>() != nullptr;
    if (is_container(candidate) && !candidate.is_list() &&
        (is_answer() || (is_record && has_data && (arguments.self.is_api() || control_.phase() == Phase::kInstall)))) {
      for (size_t i = 0; i < candidate.object->properties.size(); ++i)
        run(Value(candidate.object->properties[i].value));
    }
    if (!candidate.is_callable() || candidate.as<Class>() != nullptr) escape(candidate, arguments.site);
  };
  std::ranges::for_each(arguments.args, hand_over);
  for (const auto& [name, candidate] : arguments.keywords) hand_over(candidate);
  return results;
}

// Whatever schedules a function takes its arguments right after it, one by one or in a list.
void Calls::offer_later_arguments(const Call& arguments) {
  if (arguments.args.size() + arguments.keywords.size() < 2) return;
  std::vector<Value> given = arguments.args;
  for (const auto& [name, value] : arguments.keywords) given.push_back(value);
  const auto function = std::ranges::find_if(
      given, [](const Value& one) { return one.as<Function>() != nullptr || (one.is_api() && one.object == nullptr); });
  if (function == given.end() || (function->is_api() && !machine_.apis[function->size].leads_to_effect &&
                                  !touches_host(machine_.apis[function->size])))
    return;
  std::vector<Value> later(function + 1, given.end());
  if (!later.empty() && later[0].is_list()) later = std::vector(later[0].object->items);
  const auto is_target = [](const Value& given) {
    return std::ranges::any_of(given.alternatives(), [](const Value& one) {
      return holds_address(one) || (one.is_text() && one.text().starts_with(hole::kHome));
    });
  };
  if (std::ranges::any_of(later, is_target))
    call_back(*function, {.site = arguments.site, .args = std::move(later)}, 0);
}

Taint Calls::offer_callbacks(const Call& arguments, const Value& argument) {
  // A decorator gives a function no data, so nothing is lost by leaving it to its turn among those that escaped.
  if (arguments.decorates) {
    escape(arguments[0], arguments.site);
    return 0;
  }
  const auto guess = control_.guessing();
  offer_later_arguments(arguments);
  return run_callbacks(arguments, argument);
}

void Calls::relay(const Value& listener, Taint data, Site site) {
  if (is_relaying_) return;
  const Restore relaying(is_relaying_, true);
  const auto guess = control_.guessing();
  const Call call{.site = site, .self = listener, .rest = Value::unknown(machine_.relayed(data))};
  Effort& effort = machine_.effort();
  const auto may_have_sink = [&](Function& function) { return !effort.knows_aliases() || effort.names_sink(function); };
  const Record* instance = listener.as<Record>();
  if (listener.as<Function>() != nullptr && may_have_sink(*listener.as<Function>())) call_back(listener, call, 0);
  for (Function* method :
       instance != nullptr ? machine_.classes.methods_of(*instance->prototype) : std::vector<Function*>()) {
    if (may_have_sink(*method)) call_back(machine_.language().bind(Value::of(method), listener, false, site), call, 0);
  }
}

void Calls::offer_methods(const Call& arguments, Taint given) {
  if (heap_.taints.chain_data(given) == 0) return;
  const auto offer = [&](const Value& instance) {
    if (!is_own_instance(instance)) return;
    const Taint beside = heap_.taints.merge(machine_.relayable(arguments), machine_.relayable(arguments.self));
    const Taint data = heap_.taints.minus(beside, heap_.deep_taint(instance));
    if (data != 0) relay(instance, data, arguments.site);
  };
  if (const Record* receiver = arguments.self.as<Record>(); receiver != nullptr && receiver->outside_base.is_api())
    offer(arguments.self);
  if (const Instance* wrapper = arguments.self.instance()) offer(wrapper->wrapped);
  std::ranges::for_each(arguments.args, offer);
  for (const auto& [name, argument] : arguments.keywords) offer(argument);
}

std::vector<Value> Calls::functions_in(const Value& value, FunctionRef<bool(Object&)> enters) {
  std::vector<Value> found;
  std::vector<Value> pending = {value};
  FlatSet<const Object*> seen;
  while (!pending.empty()) {
    const Value next = pending.back();
    pending.pop_back();
    heap_.step();
    if (next.is_choice()) pending.insert(pending.end(), next.choices, next.choices + next.size);
    if (next.is_api() && next.object == nullptr && machine_.apis[next.size].model != nullptr &&
        machine_.apis[next.size].model->op.starts_with("effect."))
      found.push_back(next);
    Object* object = next.is_object() || next.is_unknown() || next.is_api() ? next.object : nullptr;
    if (object == nullptr || !seen.insert(object).second || (enters && !enters(*object))) continue;
    const auto add = [&](const Value& held) {
      if (held.kind >= Value::Kind::kObject && (held.is_api() || held.object != nullptr)) pending.push_back(held);
    };
    if (object->type == Object::Type::kFunction || object->type == Object::Type::kBound) {
      found.push_back(Value::of(object));
      continue;
    }
    // Handing over a module does not make its functions escape. They are run later, as exports.
    if (object->type == Object::Type::kScope) continue;
    if (const auto* accessor = object->as<Accessor>())
      pending.insert(pending.end(), {accessor->getter, accessor->setter});
    if (const auto* instance = object->as<Instance>()) add(instance->wrapped);
    if (const auto* type = object->as<Class>()) std::ranges::for_each(type->bases, add);
    if (const auto* record = object->as<Record>(); record != nullptr && record->prototype != nullptr)
      add(Value::of(record->prototype));
    heap_.step((object->properties.size() + object->items.size()) / 4);
    for (const Property& property : object->properties) add(property.value);
    std::ranges::for_each(object->items, add);
    add(object->unlisted);
  }
  return found;
}

void Calls::escape(const Value& value, Site site) {
  // In later phases the agenda runs every function anyway, so there is nothing to note.
  if (!runs_by_itself(control_.phase())) return;
  // What an earlier escape went through is not searched again, unless it has grown.
  const auto is_new_or_grown = [&](Object& object) {
    const std::pair state(control_.phase(), object.properties.size() + object.items.size());
    const auto [known, is_new] = escaped_.try_emplace(&object, state);
    return is_new || std::exchange(known.value(), state) != state;
  };
  for (const Value& choice : value.alternatives()) {
    if (choice.kind < Value::Kind::kObject || choice.object == nullptr) continue;
    for (Value function : functions_in(choice, is_new_or_grown)) {
      while (const Bound* bound = function.as<Bound>()) function = bound->target;
      if (Function* own = function.as<Function>()) machine_.effort().note_escaped(*own, site);
    }
  }
}

}  // namespace pkgward
