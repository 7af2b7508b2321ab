// Descriptors, prototypes, proxies and constructors.

#include "analyzer/model/labels.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/model_call.h"

namespace pkgward {
namespace {

Outcome define_properties(World& world, const Call& call) {
  if (call.args.size() > 1) {
    define_property(world, call.self, call[0], call[1], call.site);
  } else if (call[0].is_object()) {
    for (const Property& property : std::vector(call[0].object->properties))
      define_property(world, call.self, key_value(property.key), property.value, call.site);
    if (call[0].object->open) define_property(world, call.self, Value::unknown(), call[0].object->unlisted, call.site);
  } else {
    define_property(world, call.self, Value::unknown(), call[0], call.site);
  }
  return call.self;
}

// It reads the property without calling it.
Outcome describe_property(World& world, const Call& call) {
  Heap& heap = world.heap;
  const bool is_named = call.self.is_object() && call[0].is_known_string();
  const Value held = is_named ? world.members.peek(call.self, call[0].text()) : Value();
  const Accessor* accessor = held.as<Accessor>();
  const Value value = accessor != nullptr   ? Value()
                      : held.is_undefined() ? world.members.index(call.self, call[0], call.site)
                                            : held;
  Value descriptor = Value::of(heap.record());
  descriptor.object->open = true;
  descriptor.flags = Value::kMaybeAbsent;
  heap.store(descriptor.object, world.machine.symbol("value"), value);
  if (accessor != nullptr) {
    heap.store(descriptor.object, world.machine.symbol("get"), accessor->getter);
    heap.store(descriptor.object, world.machine.symbol("set"), accessor->setter);
  }
  return descriptor;
}

Outcome describe_properties(World& world, const Call& call) {
  if (!call.self.is_object()) return std::nullopt;
  Record* all = world.heap.record();
  for (const Property& property : std::vector(call.self.object->properties)) {
    world.heap.step();
    world.heap.store(
        all, property.key,
        *describe_property(world, {.site = call.site, .args = {key_value(property.key)}, .self = call.self}));
  }
  if (call.self.object->open) world.heap.store_unknown(all, Value::unknown(world.heap.deep_taint(call.self)));
  return Value::of(all);
}

// Bundlers wrap a module in an object that inherits from its prototype, so an API stands for its own.
Outcome create_object(World& world, const Call& call) {
  Record* object = world.heap.record(call[0].is_object() ? call[0].object : nullptr);
  if (call[0].is_api()) object->outside_base = call[0];
  if (call[0].is_unknown()) object->open = true;
  if (call[1].is_object()) define_properties(world, {.site = call.site, .args = {call[1]}, .self = Value::of(object)});
  return Value::of(object);
}

// A proxy inherits from its target. Its reads, stores and calls run their traps, and the other traps escape.
Outcome make_proxy(World& world, const Call& call) {
  const Value target = call[0];
  Record* traps = call[1].as<Record>();
  world.calls.escape(call[1], call.site);
  // What stands in for an API gets the arguments that were meant for it.
  if (const Value apply = world.members.peek(call[1], "apply"); target.is_api() && apply.is_callable()) {
    world.proxied_apis.insert(target.size);
    const Value given =
        Value::unknown(world.control.mark(label::kIntercepted, call.site, world.apis[target.size].path));
    world.calls.call_back(apply, {.site = call.site, .args = {target, Value::unknown(), given}}, 0, true);
  }
  if (traps == nullptr || (target.as<Record>() == nullptr && target.as<Function>() == nullptr)) return target;
  Record* proxy = world.heap.record(target.object);
  proxy->traps = traps;
  proxy->target = target;
  proxy->unlisted = Value::unknown(world.heap.deep_taint(target));
  proxy->open = true;
  return Value::of(proxy);
}

// Wraps what a dotted name leads to in a module.
Outcome patch_by_name(World& world, const Call& call) {
  const Value owner = role_of(world, call, "owner");
  const Value name = role_of(world, call, "name");
  const Value wrapper = role_of(world, call, "function");
  const std::string_view module = owner.is_api() ? std::string_view(world.apis[owner.size].path) : known_text(owner);
  if (module.empty() || !name.is_known_string() || !wrapper.is_callable()) return std::nullopt;
  const Value target = world.heap.text(fmt::format("{}.{}", module, name.text()));
  world.emit("api.patch", call.site, {{"target", target}});
  const Value given = Value::unknown(world.control.mark(label::kIntercepted, call.site, target.text()));
  world.calls.call_back(wrapper, {.site = call.site, .args = {Value::unknown()}, .rest = given}, 0, true);
  return Value::unknown();
}

Outcome get_prototype(World& world, const Call& call) {
  if (call[0].is_api()) return call[0];
  if (const Function* function = call[0].as<Function>(); function != nullptr && !function->base.is_undefined())
    return function->base;
  if (call[0].is_callable()) return world.machine.api_at("function()");
  const Record* record = call[0].as<Record>();
  return record != nullptr && record->prototype != nullptr ? Value::of(record->prototype) : Value::unknown();
}

// With "classes", the arguments are two constructors.
Outcome inherit(World& world, const Call& call) {
  const auto prototype = [&](const Value& type) {
    return world.members.member(type, world.machine.symbol("prototype"), call.site);
  };
  world.members.set_prototype(call[0], call[1], call.site);
  if (call.model->with != "classes") return call[0];
  world.members.set_prototype(prototype(call[0]), prototype(call[1]), call.site);
  world.members.store_member(call[0], world.machine.symbol("super_"), call[1], call.site);
  return call[0];
}

Outcome get_constructor(World& world, const Call& call) {
  return world.heap.tainted(world.machine.api_at(call.model->with),
                            world.heap.taints.only(call.self.taint, label::kConstructorWalk));
}

Outcome get_bases(World& world, const Call& call) { return world.heap.list({call.self, call.self}); }

}  // namespace

void define_property(World& world, const Value& target, const Value& key, const Value& descriptor, Site site) {
  const Value getter = world.members.peek(descriptor, "get");
  const Value setter = world.members.peek(descriptor, "set");
  if (getter.is_callable()) world.members.define(target, key, getter, ir::kGetter, site);
  if (setter.is_callable()) world.members.define(target, key, setter, ir::kSetter, site);
  const Value value = descriptor.is_object() ? world.members.peek(descriptor, "value")
                                             : Value::unknown(world.heap.deep_taint(descriptor));
  if (!value.is_undefined()) world.members.define(target, key, value, 0, site);
  for (const Value& method : {getter, setter, value}) {
    Function* function = method.as<Function>();
    if (function != nullptr && function->owner == descriptor.object && target.is_object())
      function->owner = target.object;
  }
}

std::span<const NamedBuiltin> reflection_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"define", define_properties, true},
      {"descriptor", describe_property, true},
      {"descriptors", describe_properties, true},
      {"inherit", inherit, true},
      {"create", create_object, true},
      {"patch", patch_by_name, true},
      {"proxy", make_proxy, true},
      {"prototype", get_prototype, true},
      {"property.constructor", get_constructor},
      {"property.bases", get_bases},
  };
  return kBuiltins;
}

}  // namespace pkgward
