#include <ranges>

#include "analyzer/interp/machine.h"

namespace pkgward {
namespace {

// The class and its ancestors in the package, nearest first.
std::vector<Class*> lineage_of(Heap& heap, Class& type) {
  std::vector<Class*> lineage = {&type};
  for (size_t i = 0; i < lineage.size(); ++i) {
    heap.step(lineage.size());
    for (const Value& base : lineage[i]->bases) {
      Class* next = base.as<Class>();
      if (next != nullptr && std::ranges::count(lineage, next) == 0) lineage.push_back(next);
    }
  }
  return lineage;
}

// Python's order for a class with several bases: each comes after all that derive from it.
void order_ancestors(Heap& heap, Class& type) {
  std::vector<Class*> all;
  size_t bases = 0;
  bool has_ordered_base = false;
  for (const Value& base : type.bases) {
    bases += base.as<Class>() != nullptr ? 1 : 0;
    has_ordered_base = has_ordered_base || (base.as<Class>() != nullptr && !base.as<Class>()->ancestors.empty());
  }
  if (bases < 2 && !has_ordered_base) return;
  for (const Value& base : type.bases) {
    Class* parent = base.as<Class>();
    if (parent == nullptr) continue;
    std::vector<Class*> line = parent->ancestors.empty() ? lineage_of(heap, *parent) : parent->ancestors;
    if (!parent->ancestors.empty()) line.insert(line.begin(), parent);
    heap.step(all.size() * line.size() / 8);
    std::erase_if(all, [&](const Class* earlier) { return std::ranges::count(line, earlier) != 0; });
    all.insert(all.end(), line.begin(), line.end());
  }
  heap.reserve(all.size() * sizeof(void*));
  type.ancestors = std::move(all);
}

// The classes that `super` leads to from a method of `owner`, where the instance's class has an order of its own.
std::optional<std::span<Class* const>> classes_after(const Class* owner, const Value& self) {
  const Record* instance = self.as<Record>();
  const Class* type =
      instance != nullptr && instance->prototype != nullptr ? instance->prototype->as<Class>() : nullptr;
  if (type == nullptr || type->ancestors.empty()) return std::nullopt;
  if (type == owner) return type->ancestors;
  const auto place = std::ranges::find(type->ancestors, owner);
  return place == type->ancestors.end() ? std::nullopt : std::optional(std::span(place + 1, type->ancestors.end()));
}

Class* class_of_method(const Frame& frame) {
  return frame.callee != nullptr && frame.callee->owner != nullptr ? frame.callee->owner->as<Class>() : nullptr;
}

// A constructor may give another object in place of the new one.
Value made_by(Heap& heap, const Value& self, const Value& result) {
  const auto is_other = [&](const Value& one) {
    return (one.is_object() || one.is_api()) && one.object != self.object;
  };
  if (std::ranges::none_of(result.alternatives(), is_other)) return self;
  if (!result.is_choice() && !result.has(Value::kMaybeAbsent)) return result;
  Value made = self;
  for (const Value& one : result.alternatives()) {
    if (is_other(one)) made = heap.join(made, one);
  }
  made.flags &= ~Value::kMaybeAbsent;
  return made;
}

Value outside_instance(Machine& machine, const Value& type) {
  const ApiNode& node = machine.apis[type.size];
  const bool has_type = node.model != nullptr && !node.model->returns.empty();
  return machine.instance(has_type ? machine.apis.at(node.family, node.model->returns) : machine.apis.result(type.size),
                          0);
}

}  // namespace

Classes::Classes(Machine& machine) : machine_(machine), heap_(machine.heap), control_(machine.control) {}

Value Classes::eval_class(const ir::Node& node) {
  Walker& walker = machine_.walker;
  auto* type = heap_.make<Class>();
  Call statement{.site = walker.site_of(node)};
  for (const ir::Node* base : node[0].operands) {
    const bool is_plain = base->op != ir::Op::kKeyword && base->op != ir::Op::kSpread;
    const Value value = walker.eval(is_plain ? *base : (*base)[0]);
    if (is_plain) type->bases.push_back(value);
    if (base->op == ir::Op::kSpread) type->bases.push_back(heap_.any_item(*machine_.members.items_of(value).object));
    if (base->op == ir::Op::kKeyword && *base->name == "metaclass") type->metaclass = value.as<Class>();
    if (base->op == ir::Op::kKeyword && *base->name != "metaclass") statement.keywords.emplace_back(base->name, value);
    if (const Class* parent = value.as<Class>(); is_plain && parent != nullptr && type->metaclass == nullptr)
      type->metaclass = parent->metaclass;
  }
  order_ancestors(heap_, *type);
  {
    const Restore self(control_.frame().self, control_.frame().self);
    Scope* around = control_.scope();
    while (around->type == Object::Type::kClass) around = around->outer;
    const Restore outside(control_.frame().scope, around);
    walker.in_new_scope([&] {
      machine_.language().open_class(*type, node.name);
      type->outer = control_.scope();
      type->capture();
      control_.frame().scope = type;
      return walker.eval(node[1]);
    });
  }
  machine_.language().finish_class(*type, statement);
  return Value::of(type);
}

// The instance of the class from outside that a chain of prototypes ends in.
Value Classes::outside_part(Object* prototype) {
  for (const Record* record = prototype->as<Record>(); record != nullptr;
       record = record->prototype != nullptr ? record->prototype->as<Record>() : nullptr) {
    heap_.step();
    const Value& base = record->outside_base;
    if (base.is_unknown()) return base;
    if (!base.is_api()) continue;
    if (base.object != nullptr) return machine_.instance(base.size, 0);
    const ApiNode& node = machine_.apis[base.size];
    if (node.path.ends_with(".prototype")) return outside_instance(machine_, Value::api(node.parent));
    if (node.model != nullptr) return outside_instance(machine_, base);
  }
  return {};
}

bool Classes::derives_from(const Value& instance, const Value& outside_class) {
  const Record* record = instance.as<Record>();
  return record != nullptr && record->outside_base.instance() != nullptr && outside_class.is_api() &&
         record->outside_base.size == outside_instance(machine_, outside_class).size;
}

Value Classes::construct(const Value& callee, Call& arguments) {
  arguments.constructs = false;
  if (Function* function = callee.as<Function>()) {
    Record* made = heap_.record(machine_.members.prototype_of(function));
    made->outside_base = outside_part(made->prototype);
    arguments.self = Value::of(made);
    escape_hooks(made->prototype, arguments.site);
    return made_by(heap_, Value::of(made), machine_.effort().call(*function, arguments));
  }
  Class& type = *callee.as<Class>();
  Record* self = heap_.record(&type);
  for (Class* ancestor : lineage_of(heap_, type)) {
    escape_hooks(ancestor, arguments.site);
    for (const Value& base : ancestor->bases) {
      if (!self->outside_base.is_undefined() || base.kind < Value::Kind::kApi) continue;
      self->outside_base = base.is_api() ? outside_instance(machine_, base) : Value::unknown();
      self->entries = machine_.language().entries_for(base);
    }
  }
  const Restore allocated(allocated_, Value::of(self));
  const Value chosen = machine_.language().allocate(type, Value::of(self), arguments);
  const Value result = initialize(type, Value::of(self), arguments);
  return made_by(heap_, Value::of(self), machine_.language().traits.receiver_is_argument ? chosen : result);
}

// The rest of the language does not know that the instance is a container, so it takes in the labels as well.
Value Classes::call_on_entries(Call arguments) {
  const Value self = arguments.self;
  Object* entries = self.as<Record>()->entries;
  heap_.absorb(self.object, heap_.taints.data(machine_.calls.argument_taint(arguments)));
  // What is stored at an index goes to the instance.
  const Taint held = entries->type == Object::Type::kList ? heap_.deep_taint(self) : self.object->taint;
  const Symbol name = arguments.method;
  const Value result = machine_.calls.invoke(heap_.tainted(Value::of(entries), held), name, std::move(arguments));
  return result.is_object() && result.object == entries ? self : result;
}

std::vector<Function*> Classes::methods_of(Object& prototype) {
  const auto is_type = [&](Object& object) {
    const Record* record = object.as<Record>();
    return &object == &prototype || object.type == Object::Type::kClass || object.type == Object::Type::kFunction ||
           object.type == Object::Type::kAccessor || (record != nullptr && record->constructor != nullptr);
  };
  std::vector<Function*> methods;
  for (const Value& member : machine_.calls.functions_in(Value::of(&prototype), is_type)) {
    Function* method = member.as<Function>();
    if (method == nullptr || method->owner == nullptr || method->binding == Function::Binding::kStatic) continue;
    const Symbol name = method->code->name;
    if (name != nullptr && (*name == "constructor" || *name == "__init__" || *name == ir::kFieldsMember)) continue;
    const Property* chosen = name != nullptr ? machine_.members.inherited(&prototype, name) : nullptr;
    if (chosen == nullptr || chosen->value.as<Accessor>() != nullptr || chosen->value.as<Function>() == method)
      methods.push_back(method);
  }
  return methods;
}

void Classes::escape_hooks(Object* object, Site site) {
  if (!runs_by_itself(control_.phase()) || !hooks_escaped_.insert(object).second) return;
  for (size_t i = 0; i < object->properties.size(); ++i) {
    const Property member = object->properties[i];
    if (member.value.is_callable() && machine_.language().is_hook(*member.key))
      machine_.calls.escape(member.value, site);
  }
}

// A container's constructor takes its first entries, and adds them by methods that a subclass may have replaced.
void Classes::fill_entries(const Call& arguments) {
  const Record* self = arguments.self.as<Record>();
  if (self == nullptr || self->entries == nullptr) return;
  const Taint given = machine_.calls.argument_taint(arguments);
  machine_.calls.offer_methods(arguments, given);
  if (given != 0) heap_.store_unknown(self->entries, Value::unknown(given));
}

void Classes::set_fields(Class& type, const Value& self, Site site) {
  if (const Property* fields = type.find(machine_.symbol(ir::kFieldsMember)))
    machine_.calls.call(Value(fields->value), {.site = site, .self = self});
}

Value Classes::initialize(Class& first, const Value& self, const Call& arguments) {
  const Semantics::Traits& traits = machine_.language().traits;
  Calls& calls = machine_.calls;
  Call own = arguments;
  own.self = self;
  Class* type = &first;
  // A class's fields are set when its base's constructor has returned.
  std::vector<Class*> derived;
  const auto set_derived_fields = [&] {
    for (Class* one : std::views::reverse(derived)) set_fields(*one, self, arguments.site);
  };
  for (;;) {
    heap_.step();
    const auto base = std::ranges::find_if(type->bases, [](const Value& one) { return one.as<Class>() != nullptr; });
    Class* parent = base != type->bases.end() ? base->as<Class>() : nullptr;
    if (parent == nullptr) set_fields(*type, self, own.site);
    const Symbol name = machine_.symbol(traits.constructor);
    if (const Property* constructor =
            type->ancestors.empty() ? type->find(name) : machine_.members.inherited(type, name)) {
      if (traits.receiver_is_argument) own.args.insert(own.args.begin(), self);
      const Value result = calls.call(Value(constructor->value), std::move(own));
      set_derived_fields();
      return result;
    }
    if (parent == nullptr) break;
    derived.push_back(std::exchange(type, parent));
  }
  set_derived_fields();
  const Value base = type->bases.empty() ? Value() : type->bases[0];
  if (base.is_callable()) return calls.call(base, std::move(own));
  if (base.is_api()) fill_entries(own);
  // With no constructor of the package's own, as in a data class, the arguments become fields.
  for (const Property& field : std::vector(type->properties)) {
    if (traits.receiver_is_argument && !field.value.is_callable() && heap_.deep_taint(field.value) != 0)
      heap_.store(self.object, field.key, field.value);
  }
  for (const auto& [name, value] : own.keywords) heap_.store(self.object, name, value);
  // A base class's fields would come first.
  const Value order = type == &first ? machine_.members.peek(Value::of(type), ir::kFieldOrder) : Value();
  for (size_t i = 0; order.is_list() && i < std::min(order.object->items.size(), own.args.size()); ++i) {
    if (const Value field = order.object->items[i]; field.is_known_string())
      heap_.store(self.object, machine_.symbol(field.text()), own.args[i]);
  }
  if (!own.args.empty() || !own.rest.is_undefined())
    heap_.store_unknown(self.object, heap_.tainted(heap_.any_item(*heap_.list(own.args, true).object), own.rest.taint));
  if (base.is_api() && machine_.apis[base.size].model != nullptr) {
    own.self = {};
    calls.call(base, std::move(own));
  }
  if (machine_.members.peek(self, "__post_init__").is_callable())
    calls.invoke(self, "__post_init__",
                 {.site = arguments.site, .rest = heap_.join(self.object->unlisted, Value::unknown())});
  return {};
}

Value Classes::super_member(Symbol name, Site site) {
  const Frame& frame = control_.frame();
  Members& members = machine_.members;
  const Class* type = class_of_method(frame);
  for (const Value& base : type != nullptr ? type->bases : std::vector<Value>()) {
    if (const Property* found =
            base.is_callable() ? members.inherited(members.prototype_of(base.object), name) : nullptr)
      return machine_.language().bind(Value(found->value), frame.self, false, site);
  }
  return Value::unknown();
}

Value Classes::call_super(const ir::Node& target, Call& arguments) {
  const Frame& frame = control_.frame();
  Members& members = machine_.members;
  arguments.self = frame.self;
  Class* type = class_of_method(frame);
  const bool is_member = target.op == ir::Op::kMember;
  const bool constructs = target.op == ir::Op::kSuper || (is_member && *target.name == "__init__");
  if (is_member && *target.name == "__new__" && !allocated_.is_undefined()) {
    const bool is_inherited = type != nullptr && std::ranges::any_of(type->bases, [&](const Value& base) {
                                return members.peek(base, "__new__").is_callable();
                              });
    if (!is_inherited) return allocated_;
  }
  if (const auto later = is_member ? classes_after(type, frame.self) : std::nullopt) {
    for (Class* next : *later) {
      heap_.step();
      const Property* method = next->find(target.name);
      if (method == nullptr || method->value.is_undefined()) continue;
      const Value callee = machine_.language().bind(Value(method->value), arguments.self, false, arguments.site);
      return machine_.calls.call(callee, std::move(arguments));
    }
  }
  for (const Value& base : type != nullptr ? type->bases : std::vector<Value>()) {
    if (constructs && base.as<Class>() != nullptr && arguments.self.is_object()) {
      initialize(*base.as<Class>(), arguments.self, arguments);
      set_fields(*type, arguments.self, arguments.site);
      return {};
    }
    if (constructs && base.is_api()) fill_entries(arguments);
    if (constructs && (base.is_callable() || base.is_api())) return machine_.calls.call(base, std::move(arguments));
    const Property* method =
        is_member && base.is_callable() ? members.inherited(members.prototype_of(base.object), target.name) : nullptr;
    if (method != nullptr) {
      const Value callee = machine_.language().bind(Value(method->value), arguments.self, false, arguments.site);
      return machine_.calls.call(callee, std::move(arguments));
    }
  }
  if (const Record* self = arguments.self.as<Record>(); is_member && self != nullptr && self->entries != nullptr) {
    arguments.method = target.name;
    return call_on_entries(std::move(arguments));
  }
  return machine_.calls.call_unknown(Value::unknown(), arguments);
}

}  // namespace pkgward
