#include <bit>

#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"

namespace pkgward {
namespace {

// A method of text that could not be computed may have made a command of the address.
bool loses_address(const Call& arguments) {
  const auto gives_address = [&](const Value& given) {
    return holds_address(given) || (given.is_object() && given.object->type <= Object::Type::kDict &&
                                    std::ranges::any_of(given.object->properties, holds_address, &Property::value));
  };
  return arguments.self.is_text() &&
         (holds_address(arguments.self) || std::ranges::any_of(arguments.args, gives_address) ||
          std::ranges::any_of(arguments.keywords, [&](const auto& keyword) { return gives_address(keyword.second); }));
}

}  // namespace

Calls::Calls(Machine& machine) : machine_(machine), heap_(machine.heap), control_(machine.control) {}

Value Calls::invoke(const Value& receiver, Symbol name, Call arguments) {
  if (receiver.is_choice()) {
    Heap::Gathering result(heap_);
    for (const Value& choice : receiver.alternatives()) {
      // A probe that picks the object picks its method.
      const Restore picked(
          control_.frame().branch,
          heap_.taints.merge(control_.frame().branch, choice.as<Record>() != nullptr || choice.as<Class>() != nullptr
                                                          ? heap_.taints.telling(receiver.taint)
                                                          : 0));
      Value one;
      const auto run = [&] {
        return one = invoke(heap_.tainted(choice, heap_.taints.controls(receiver.taint)), name, arguments);
      };
      // It changes only the one that it is.
      choice.as<Record>() != nullptr ? control_.fork(0, run) : run();
      // What is computed from a text or a list is of its side. An object's method may give what another side stored.
      result.add(one, choice.is_text() || choice.is_list() ? Heap::sides_of(receiver, choice) : Sides());
    }
    return result.result();
  }
  arguments.self = receiver;
  arguments.method = name;
  if (const Record* record = receiver.as<Record>();
      record != nullptr && record->entries != nullptr && machine_.members.inherited(receiver.object, name) == nullptr)
    return machine_.classes.call_on_entries(std::move(arguments));
  if (const auto method = machine_.members.called_method(receiver, name))
    return call(Value::api(*method), std::move(arguments));
  const Value callee = machine_.members.member(receiver, name, arguments.site);
  return call(callee, std::move(arguments));
}

bool Calls::is_effect(const Value& value) {
  return value.is_api() && value.object == nullptr && touches_host(machine_.apis[value.size]);
}

Value Calls::call(const Value& callee, Call arguments) {
  // Built-in operations that call each other have no summary to stop them.
  constexpr uint32_t kDeepestStack = 2000;
  if (!control_.goes_on()) return Value::unknown();
  heap_.step();
  if (control_.depth() > kDeepestStack) throw BudgetExceeded{"call-depth"};
  control_.forget_distant_throws();
  const auto deeper = control_.deeper();
  if (callee.is_choice()) {
    // Unknown code opens the containers that it is given, and no branch undoes that.
    const auto has_effect = [&](const Value& one) { return one.is_api() && machine_.apis[one.size].leads_to_effect; };
    Value result;
    for (const bool is_first : {true, false}) {
      for (const Value& choice : callee.alternatives()) {
        if (has_effect(choice) == is_first)
          result = heap_.join(result, control_.fork(callee.taint, [&] { return call(choice, arguments); }));
      }
    }
    return result;
  }
  if (callee.is_api()) return call_api(callee, arguments);
  if (callee.is_unknown() && callee.object != nullptr) return call_one_of(callee, arguments);
  // A static method is run on a sample too, where `new this` means the class.
  if (const Record* sample = arguments.constructs ? callee.as<Record>() : nullptr;
      sample != nullptr && machine_.driver.is_sample(*sample) && sample->prototype != nullptr &&
      sample->prototype->as<Class>() != nullptr)
    return machine_.classes.construct(Value::of(sample->prototype), arguments);
  if (!callee.is_callable()) {
    const auto result = machine_.language().intercept_call(callee, arguments);
    return result ? *result : call_unknown(callee, arguments);
  }
  if (const Bound* bound = callee.as<Bound>()) {
    arguments.args.insert(arguments.args.begin(), bound->arguments.begin(), bound->arguments.end());
    for (const auto& keyword : bound->keywords) {
      if (arguments.keyword(*keyword.first).is_undefined()) arguments.keywords.push_back(keyword);
    }
    if (!bound->receiver.is_undefined()) arguments.self = bound->receiver;
    return call(bound->target, std::move(arguments));
  }
  if (auto* settler = callee.as<Settler>()) {
    machine_.early.settle(*settler, arguments[settler->takes_error ? 1 : 0]);
    return {};
  }
  Function* function = callee.as<Function>();
  if (function == nullptr || arguments.constructs) return machine_.classes.construct(callee, arguments);
  // The package's own queue may lose what goes with which function.
  if (std::ranges::any_of(arguments.args, [&](const Value& one) { return is_effect(one); })) {
    const auto guess = control_.guessing();
    offer_later_arguments(arguments);
  }
  if (heap_.taints.controls(callee.taint) == 0) return machine_.effort().call(*function, arguments);
  return control_.fork(callee.taint, [&] { return machine_.effort().call(*function, arguments); });
}

// Tables that lead to much of the heap are searched whole only each time that the count of such calls has doubled.
// What lies deeper in between still escapes.
std::vector<Value> Calls::sinks_in_table(Object* table) {
  const bool is_whole = std::has_single_bit(dear_searches_);
  const uint64_t last_step = heap_.steps() + heap_.precision.table_steps;
  std::vector<Value> sinks = functions_in(Value::of(table), [&](Object& object) {
    // The methods of what the table holds are not entries of it.
    const Record* record = object.as<Record>();
    if (object.type == Object::Type::kClass || (record != nullptr && record->prototype != nullptr)) return false;
    return is_whole || heap_.steps() <= last_step || object.type >= Object::Type::kFunction;
  });
  dear_searches_ += heap_.steps() > last_step ? 1 : 0;
  std::erase_if(sinks, [&](const Value& one) {
    return one.as<Function>() != nullptr && !machine_.effort().names_sink(*one.as<Function>());
  });
  return sinks;
}

// Any of a table's functions may be the one. Those that name a sink get the arguments, and the others escape.
Value Calls::call_one_of(const Value& callee, const Call& arguments) {
  const auto guess = control_.guessing();
  const bool says_something = heap_.taints.sources(argument_taint(arguments)) != 0 ||
                              std::ranges::any_of(arguments.args, [](const Value& one) { return one.is_text(); });
  if (says_something) {
    // An API lies somewhere in many tables, so it only possibly gets the data.
    Call guessed = arguments;
    for (Value& argument : guessed.args) argument.taint = heap_.taints.possible(argument.taint);
    for (const Value& candidate : sinks_in_table(callee.object))
      call_back(candidate, candidate.is_api() ? guessed : arguments, callee.taint);
  }
  escape(callee, arguments.site);
  return call_unknown(Value::unknown(callee.taint), arguments);
}

Value Calls::call_api(const Value& callee, Call& arguments) {
  // What a decorator or a wrapper from outside gave back still leads to the function that it was given.
  const Instance* instance = callee.instance();
  const ApiNode& node = machine_.apis[callee.size];
  if (instance != nullptr && instance->wrapped.is_callable() && node.model == nullptr &&
      (arguments.method == nullptr || node.path.ends_with("()"))) {
    const Value target = arguments.self.as<Record>() != nullptr
                             ? machine_.language().bind(instance->wrapped, arguments.self, false, arguments.site)
                             : instance->wrapped;
    // A method's wrapper may hold more of its arguments.
    if (arguments.method != nullptr && arguments.rest.is_undefined())
      arguments.rest = Value::unknown(heap_.taints.possible(instance->taint));
    return heap_.join(call(target, arguments), Value::unknown());
  }
  return machine_.outside().call_api(callee, arguments);
}

Taint Calls::argument_taint(const Call& call) {
  Taint taint = heap_.deep_taint(call.rest);
  for (const Value& argument : call.args) taint = heap_.taints.merge(taint, heap_.deep_taint(argument));
  for (const auto& [name, argument] : call.keywords) taint = heap_.taints.merge(taint, heap_.deep_taint(argument));
  return heap_.taints.blend(taint, 0);
}

// A library's function that is tested, and is given a probe's result beside constants, compares them.
Taint Calls::probes_compared_by(const Call& call) {
  Taint compared = 0;
  // These take the name of a field, and compare nothing with it.
  if (call.method != nullptr && call[0].is_api() && machine_.fits("field-test", *call.method)) return 0;
  Value constants;
  for (const Value& argument : call.args) {
    if (argument.is_object() || !heap_.taints.has(heap_.taints.sources(argument.taint), label::kProbe)) continue;
    if (constants.is_undefined()) {
      constants = heap_.list({});
      for (const Value& other : call.args) {
        if (other.taint == 0 && other.as<Record>() == nullptr) heap_.push(constants.object, other);
      }
    }
    heap_.step(constants.object->items.size() / 4);
    compared = heap_.taints.merge(compared, machine_.compare(argument, constants, call.site));
  }
  return compared;
}

Value Calls::call_unknown(const Value& callee, const Call& arguments, Taint more) {
  Taints& taints = heap_.taints;
  control_.note_unknown();
  const Taint given = argument_taint(arguments);
  machine_.outside().note_handed(arguments);
  if (!callee.is_api() && arguments.model == nullptr && taints.data(given) != 0)
    machine_.outside().guess_at_call(arguments);
  if (callee.is_unknown() && taints.has(callee.taint, label::kApproximated))
    machine_.outside().note_lost_callee(callee.taint, arguments, given);
  // A library's result most likely holds its arguments. For any other unknown function that is only possible.
  const bool is_library = callee.is_api() || arguments.model != nullptr;
  const Taint returned = is_library ? given : taints.possible(given);
  // An unknown method of the package's own object need not return its fields, so their labels are only possible.
  const Taint held = heap_.deep_taint(arguments.self);
  if (control_.is_careful() && loses_address(arguments)) more = taints.merge(more, heap_.approximated());
  if (callee.is_api() && arguments.is_tested) more = taints.merge(more, probes_compared_by(arguments));
  const bool has_fields = arguments.self.as<Record>() != nullptr && arguments.model == nullptr;
  const Taint taint = taints.blend(taints.merge(taints.merge(returned, more), heap_.deep_taint(callee)),
                                   has_fields ? taints.possible(held) : held);
  offer_methods(arguments, taints.merge(given, held));
  // It may keep what it is given, as a form or an archive does, and may add to the containers that it is given.
  if (Object* kept = arguments.self.is_api() || arguments.self.is_object() ? arguments.self.object : nullptr) {
    if (kept->type != Object::Type::kScope) heap_.absorb(kept, taints.data(returned));
    kept->open = true;
    // An event or a queue from outside may serve as a flag.
    if (arguments.self.is_api() && arguments.method != nullptr) {
      const Taint branch = is_changing_method(*arguments.method) ? control_.frame().branch : 0;
      heap_.absorb(kept, taints.telling(taints.merge(branch, given)));
    }
  }
  for (const Value& argument : arguments.args) {
    if (argument.is_object() && argument.object->type <= Object::Type::kDict) argument.object->open = true;
  }
  if (const Value first = arguments[0]; arguments.args.size() > 1 && is_container(first) && taints.data(given) != 0) {
    first.object->open = true;
    const Taint others = taints.minus(taints.data(given), heap_.deep_taint(first));
    heap_.absorb(first.object, taints.possible(others));
  }
  const Value result =
      callee.is_api() ? machine_.instance(machine_.apis.result(callee.size), taint) : Value::unknown(taint);
  if (result.is_api() && (arguments[0].is_callable() || is_own_instance(arguments[0])))
    result.instance()->wrapped = arguments[0];
  if (result.is_api() && arguments.decorates && arguments[0].instance() != nullptr)
    result.instance()->wrapped = arguments[0].instance()->wrapped;
  const bool wraps =
      !callee.is_api() && arguments.args.size() == 1 && arguments[0].is_callable() && arguments.method == nullptr;
  // The runtime's own functions, and a client that has an answer to give, do call back.
  const bool calls_back = arguments.model != nullptr || taints.has(more, label::kResponse) ||
                          (callee.is_api() && machine_.apis[machine_.apis[callee.size].parent].known &&
                           machine_.language().traits.keys_are_members);
  const Taint made =
      calls_back ? run_callbacks(arguments, Value::unknown(taint)) : offer_callbacks(arguments, Value::unknown(taint));
  // A library may hand on what a factory gives it, as a cache does.
  const Value all = heap_.tainted(result, callee.is_api() ? taints.possible(taints.minus(made, taint)) : 0);
  return wraps ? heap_.join(arguments[0], all) : all;
}

}  // namespace pkgward
