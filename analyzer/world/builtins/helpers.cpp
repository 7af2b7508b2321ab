// The helpers that compilers import in place of newer syntax. Those that a file holds itself simply run.

#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

// Steps of which the front end has made no generator are each taken twice, the second time with all that any of them
// gave as what the last one waited for.
Outcome run_steps(World& world, const Call& call) {
  Heap& heap = world.heap;
  const Value steps = role_of(world, call, "function");
  if (steps.as<Function>() != nullptr && steps.as<Function>()->code->recovered != nullptr) return Value();
  Value given = Value::unknown();
  for (int round = 0; round < 2; ++round) {
    auto* sent = heap.make<Bound>();
    sent->target = world.machine.api_at("Object");
    sent->arguments = {given};
    Record* state = heap.record();
    state->outside_base = state->unlisted = given;
    heap.store(state, world.machine.symbol("sent"), heap.join(Value::of(sent), given));
    const Value step =
        world.calls.call(steps, {.site = call.site, .args = {Value::of(state)}, .self = role_of(world, call, "self")});
    given = Value::unknown(heap.taints.possible(heap.deep_taint(step)));
    if (heap.taints.data(given.taint) == 0) break;
  }
  return given;
}

// (class, members of its instances, its own members), each a list of descriptors that have a key.
Outcome create_class(World& world, const Call& call) {
  const Value prototype = world.members.member(call[0], world.machine.symbol("prototype"), call.site);
  for (const auto& [holder, members] : {std::pair(prototype, call[1]), std::pair(call[0], call[2])}) {
    if (members.is_nullish()) continue;
    world.machine.walker.for_each(world.members.items_of(members), [&, holder = holder](const Value& member) {
      define_property(world, holder, world.members.peek(member, "key"), member, call.site);
    });
  }
  return call[0];
}

// (instance, class, arguments)
Outcome call_base_constructor(World& world, const Call& call) {
  const Function* type = call[1].as<Function>();
  if (type == nullptr || type->base.is_undefined()) return call[0];
  Call inner{.site = call.site, .self = call[0]};
  const Value arguments = call[2].is_nullish() ? world.heap.list({}) : world.members.items_of(call[2]);
  inner.args = arguments.object->items;
  if (arguments.object->open) inner.rest = world.heap.join(arguments.object->unlisted, Value::unknown());
  world.calls.call(type->base, std::move(inner));
  return call[0];
}

// (decorators, class) or (decorators, holder, key, descriptor). Each may give a replacement, or change the descriptor.
Outcome apply_decorators(World& world, const Call& call) {
  if (!is_closed_list(call[0])) return std::nullopt;
  const bool is_member = call.args.size() > 2;
  Value subject = call[1];
  if (is_member) {
    subject = world.calls.call(world.machine.api_at("Object.getOwnPropertyDescriptor"),
                               {.site = call.site, .args = {call[1], call[2]}});
    subject.flags &= ~Value::kMaybeAbsent;
  }
  for (const Value& decorator : std::vector(call[0].object->items.rbegin(), call[0].object->items.rend())) {
    const Value given = world.calls.call(
        decorator,
        {.site = call.site, .args = is_member ? std::vector{call[1], call[2], subject} : std::vector{subject}});
    if (given.is_object()) subject = given;
  }
  if (is_member && call[3].is_null()) define_property(world, call[1], call[2], subject, call.site);
  return subject;
}

// A private member is kept in a map by its instance. A method, an accessor or a static field comes as "member".
Outcome use_private_member(World& world, const Call& call) {
  const Value self = role_of(world, call, "self");
  const Value member = role_of(world, call, "member");
  const Value value = role_of(world, call, "value");
  const bool stores = call.model->with == "set";
  if (member.is_callable()) {
    if (known_text(role_of(world, call, "kind")) != "a") return member;
    return world.calls.call(member, {.site = call.site, .args = {value}, .self = self});
  }
  const Symbol content = world.machine.symbol("value");
  const Value map = role_of(world, call, "map");
  if (!stores) {
    return member.is_object() ? world.members.member(member, content, call.site)
                              : world.calls.invoke(map, "get", {.site = call.site, .args = {self}});
  }
  if (member.is_object()) world.members.store_member(member, content, value, call.site);
  if (!member.is_object()) world.calls.invoke(map, "set", {.site = call.site, .args = {self, value}});
  return value;
}

// Babel's stand-in for `for…of`, with its methods start, next, error and finish.
Outcome make_loop_helper(World& world, const Call& call) {
  Heap& heap = world.heap;
  auto* next = heap.make<Bound>();
  next->target = world.machine.api_at("list().next");
  next->receiver = world.calls.call(world.machine.api_at("list().@@iterator"), {.site = call.site, .self = call[0]});
  Record* helper = heap.record();
  heap.store(helper, world.machine.symbol("n"), Value::of(next));
  for (const std::string_view name : {"s", "e", "f"})
    heap.store(helper, world.machine.symbol(name), world.machine.api_at("Boolean"));
  return Value::of(helper);
}

}  // namespace

std::span<const NamedBuiltin> helper_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"helper.steps", run_steps, true},
      {"helper.class", create_class, true},
      {"helper.super", call_base_constructor, true},
      {"helper.private", use_private_member, true},
      {"helper.decorate", apply_decorators, true},
      {"helper.loop", make_loop_helper, true},
  };
  return kBuiltins;
}

}  // namespace pkgward
