#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A function that was exported under a computed key has no name in the source.
Symbol public_name(Machine& machine, const Function& function) {
  if (function.code->name != nullptr || function.module->holder == nullptr) return function.code->name;
  const Value exports = machine.members.peek(Value::of(function.module->holder), "exports");
  if (!exports.is_object()) return nullptr;
  machine.heap.step(exports.object->properties.size() / 8);
  for (const Property& property : exports.object->properties) {
    if (property.value.as<Function>() == &function) return property.key;
  }
  return nullptr;
}

// A string table's function puts an inner one in its own place. Running it again would bring back the unrotated table.
bool has_replaced_itself(const Function& function) {
  const ir::Function& code = *function.code;
  const Property* variable = code.name != nullptr ? function.scope->find(code.name) : nullptr;
  const Function* now = variable != nullptr ? variable->value.as<Function>() : nullptr;
  return now != nullptr && now->module == function.module && now->code->begin > code.begin &&
         now->code->begin < code.end;
}

}  // namespace

Value Driver::callers_value() { return Value::unknown(machine_.control.mark(label::kCaller, {})); }

Value Driver::sample_instance(Object* type, Site site) {
  if (const auto found = samples_.find(type); found != samples_.end()) return found->second;
  Object* stand_in = machine_.heap.record(type);
  stand_in->open = true;
  samples_[type] = Value::of(stand_in);
  Call arguments{.site = site, .rest = callers_value()};
  const Value made = machine_.classes.construct(Value::of(type), arguments);
  if (made.is_object()) {
    made.object->open = true;
    sampled_.insert(made.object);
  }
  // Its other methods will share it.
  machine_.heap.extend_watch();
  return samples_[type] = made;
}

// A decorator's wrapper is given the arguments of the function that it wraps.
Taint Driver::wrapped_parameter_labels(Function& wrapper, Site site) {
  constexpr size_t kMostVariables = 4;  // a method's holder, key and descriptor, and the method
  Taint labels = 0;
  if (wrapper.scope->outer == nullptr || wrapper.scope->properties.size() > kMostVariables) return labels;
  for (const Property& variable : std::vector(wrapper.scope->properties)) {
    const Function* wrapped = variable.value.as<Function>();
    if (wrapped == nullptr || wrapped == &wrapper) continue;
    wrapped->module->unit->body(*wrapped->code);
    if (wrapped->code->parameters == nullptr) continue;
    for (const ir::Node* parameter : wrapped->code->parameters->operands) {
      if (parameter->op != ir::Op::kName) continue;
      labels = machine_.heap.taints.merge(labels,
                                          machine_.outside().name_labels(Channel::kParameter, *parameter->name, site));
    }
  }
  return labels;
}

void Driver::drive_function(Function& function, Site site, Object* receiver) {
  if (has_replaced_itself(function)) return;
  Control& control = machine_.control;
  const Control::Entered entered(control, function.module, function.scope, site);
  const bool takes_receiver = machine_.language().traits.receiver_is_argument;
  Call arguments{.site = site, .self = callers_value(), .rest = callers_value()};
  arguments.rest = machine_.heap.tainted(arguments.rest, wrapped_parameter_labels(function, site));
  const auto any_instance = [&] {
    Record* instance = machine_.heap.record();
    instance->open = true;
    return Value::of(instance);
  };
  const bool is_bound = receiver != nullptr && receiver->as<Bound>() != nullptr;
  const Value callee =
      is_bound ? machine_.language().bind(Value::of(receiver), any_instance(), false, site) : Value::of(&function);
  if (Object* owner = is_bound ? nullptr : function.owner) {
    const Record* prototype = owner->as<Record>();
    Object* type = prototype != nullptr ? prototype->constructor : static_cast<Object*>(owner->as<Class>());
    if (receiver != nullptr && receiver->as<Class>() != nullptr) type = std::exchange(receiver, nullptr);
    arguments.self = receiver != nullptr ? Value::of(receiver)
                     : type != nullptr   ? sample_instance(type, site)
                                         : Value::of(owner);
    if (takes_receiver && type != nullptr && function.binding != Function::Binding::kStatic)
      arguments.args.push_back(function.binding == Function::Binding::kClass ? Value::of(type) : arguments.self);
  }
  // A minifier takes the parameters' names away, but not the name of an export.
  if (const Symbol name = public_name(machine_, function); name != nullptr && !runs_by_itself(control.phase())) {
    const auto labels = machine_.models.vocabulary().source(Channel::kParameter, *name + "()").labels;
    // Only Python's frameworks know a handler of requests by its name.
    if (!labels.empty() && (takes_receiver || !labels[0]->is(label::kRequest)))
      arguments.args.push_back(
          machine_.heap.tainted(callers_value(), control.mark(labels, site, "argument of " + *name)));
  }
  const Value result = machine_.calls.call_apart(callee, std::move(arguments), 0);
  machine_.calls.run_deferred();
  machine_.outside().note_returned(result, site);
  result_ = result;
}

// Twice, since the host decides the order and one method may store what another uses.
void Driver::drive_class(Class& type, Site site) {
  for (int round = 0; round < 2; ++round) {
    std::vector<Class*> types = {&type};
    for (size_t i = 0; i < types.size(); ++i) {
      machine_.heap.step(types.size());
      for (const Value& base : types[i]->bases) {
        Class* next = base.as<Class>();
        if (next != nullptr && std::ranges::count(types, next) == 0) types.push_back(next);
      }
      for (size_t slot = 0; slot < types[i]->properties.size(); ++slot) {
        const Value method = types[i]->properties[slot].value;
        if (method.as<Class>() == nullptr) drive(method, site);
      }
    }
  }
}

void Driver::drive(const Value& target, Site site) {
  for (const Value& choice : target.alternatives()) {
    if (const Instance* wrapper = choice.instance(); wrapper != nullptr && wrapper->wrapped.is_callable())
      drive(wrapper->wrapped, site);
    if (Function* function = choice.as<Function>()) drive_function(*function, site);
    if (Class* type = choice.as<Class>()) drive_class(*type, site);
    if (choice.as<Bound>() != nullptr) machine_.calls.call_back(choice, {.site = site, .rest = callers_value()}, 0);
  }
}

void Driver::drive_named(const Value& module, std::string_view name, Site site) {
  if (!module.is_object()) return;
  if (name == "*") {
    for (const Property& variable : std::vector(module.object->properties)) drive(variable.value, site);
    return;
  }
  Value target = module;
  for (const std::string_view part : split(name, '.')) target = machine_.members.peek(target, part);
  drive(target, site);
}

}  // namespace pkgward
