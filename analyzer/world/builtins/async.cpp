// Promises, events, timers and threads. A promise is its value, and callbacks run at once or when the caller ends.

#include <algorithm>

#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

// Longer than a retry or a progress bar waits, and about as long as an analysis sandbox does.
constexpr double kLongDelaySeconds = 30;

Outcome make_promise(World& world, const Call& call) {
  EarlyCalls& early = world.machine.early;
  Settler* resolve = early.make_settler();
  world.calls.call(call[0], {.site = call.site, .args = {Value::of(resolve), Value::of(early.make_settler(true))}});
  const Value given = early.result_of(*resolve);
  const Value result = world.machine.language().await(given, call.site).value_or(given);
  return result.is_nullish() || result.has(Value::kMaybeAbsent) ? world.heap.join(result, Value::unknown(result.taint))
                                                                : result;
}

// The models of APIs give their results as a promise would already.
Outcome promisify(World& world, const Call& call) {
  if (!call[0].is_callable()) return call[0];
  auto* wrapper = world.heap.make<Bound>();
  wrapper->target = world.machine.api_at("promisified()");
  wrapper->arguments = {call[0]};
  return Value::of(wrapper);
}

Outcome call_promisified(World& world, const Call& call) {
  if (call.args.empty()) return std::nullopt;
  Settler* callback = world.machine.early.make_settler();
  callback->takes_error = true;
  Call inner{.site = call.site, .args = {call.args.begin() + 1, call.args.end()}, .self = call.self};
  inner.args.push_back(Value::of(callback));
  world.calls.call(call[0], std::move(inner));
  return world.heap.join(world.machine.early.result_of(*callback), Value::unknown());
}

Outcome reject_promise(World& world, const Call& call) {
  world.control.note_raised(call[0]);
  return Value::unknown(world.heap.deep_taint(call[0]));
}

// With "message", the error is a JavaScript one. A subclass's constructor gives its own instance as the receiver.
Outcome make_error(World& world, const Call& call) {
  world.control.note_unknown();
  const Value error = result_of(world, call, world.calls.argument_taint(call));
  if (call[0].is_text()) error.instance()->text = call[0];
  const Value content = call.model->with == "message" ? call[0] : world.heap.list(call.args, !call.rest.is_undefined());
  for (Object* holder : {error.object, static_cast<Object*>(call.self.as<Record>())}) {
    if (holder != nullptr && !call[0].is_undefined())
      world.heap.store(holder, world.machine.symbol(call.model->with), content);
  }
  return error;
}

// Drives a generator to its end, in place of an async function.
Outcome run_coroutine(World& world, const Call& call) {
  Value steps = role_of(world, call, "function");
  if (std::ranges::none_of(steps.alternatives(), &Value::is_list))
    steps =
        world.calls.call(steps, {.site = call.site, .self = role_of(world, call, "self"), .rest = Value::unknown()});
  return world.machine.language().await(steps, call.site).value_or(Value::unknown(world.heap.deep_taint(steps)));
}

// With "all" the argument is a list of values to wait for, and with "race" the first of them to come counts.
Outcome await_argument(World& world, const Call& call) {
  Semantics& language = world.machine.language();
  if (call.model->with.empty() || !call[0].is_list()) return language.await(call[0], call.site).value_or(call[0]);
  for (const Value& item : std::vector(call[0].object->items)) language.await(item, call.site);
  if (call.model->with == "all") return call[0];
  Value first = world.heap.any_item(*call[0].object);
  const auto is_late = [&](const Value& item) { return world.heap.taints.has(item.taint, label::kDelay); };
  if (!std::ranges::all_of(call[0].object->items, is_late))
    first.taint = world.heap.taints.without(first.taint, label::kDelay);
  return first;
}

Outcome chain_promise(World& world, const Call& call) {
  const bool is_then = call.model->with.empty();
  Value result = call.self;
  const Taint guard = world.machine.early.take_wait(result);
  if (is_then && !call[0].is_nullish()) {
    result = world.calls.call_back(call[0], {.site = call.site, .args = {result}}, guard);
    result = world.machine.language().await(result, call.site).value_or(result);
    result.flags &= ~Value::kMaybeAbsent;
    // A failure further up still reaches a later handler.
    if (result.is_nullish())
      result.taint = world.heap.taints.merge(result.taint, world.heap.taints.only(call.self.taint, label::kResponse));
  }
  const Value handler = call[is_then ? 1 : 0];
  if (!handler.is_callable()) return result;
  // Which promise an error belongs to is not known.
  Value raised = world.control.raised();
  raised.taint = world.heap.taints.possible(world.heap.deep_taint(raised));
  const Value error = world.heap.join(Value::unknown(world.heap.taints.only(call.self.taint, label::kResponse)),
                                      raised.is_text() ? raised : Value::unknown(raised.taint));
  const Value instead = world.calls.call_back(handler, {.site = call.site, .rest = error}, guard);
  return instead.is_nullish() || call.model->with == "finally" ? result : world.heap.join(result, instead);
}

Object* listeners_of(World& world, const Value& emitter) {
  if (!emitter.is_api() && !emitter.is_object()) return nullptr;
  Object*& listeners =
      world.listeners[emitter.is_api() ? static_cast<Object*>(world.members.state_of(emitter)) : emitter.object];
  if (listeners == nullptr) listeners = world.heap.dict();
  return listeners;
}

// With "page", the listener hears every field of a page.
Outcome add_listener(World& world, const Call& call) {
  Heap& heap = world.heap;
  if (call.args.size() < 2) return std::nullopt;
  const std::string_view event = known_text(call[0]);
  const Value& last = call.args.back();
  const bool has_options = last.is_constant() || (last.is_object() && !last.is_callable());
  const Value& given = has_options ? call.args[1] : last;
  const bool is_handler = given.as<Record>() != nullptr && world.members.peek(given, "handleEvent").is_callable();
  const Value listener = is_handler ? world.members.peek(given, "handleEvent") : given;
  const bool is_failure = contains(event, "error") || event == "timeout" || event == "abort";
  // An emitter of the package's own need not hand its fields to a listener.
  const Taint held = is_failure ? 0 : heap.deep_taint(call.self);
  Value awaited = Value::unknown(
      is_failure || !is_own_instance(call.self)
          ? held
          : heap.taints.merge(heap.taints.possible(held), heap.taints.merge(call.self.taint, call.self.object->taint)));
  const Taint guard = world.machine.early.take_wait(awaited);
  Taint taint = awaited.taint;
  if (call.model->with == "page" && world.machine.fits("typing-event", event))
    taint = heap.taints.merge(taint, world.control.mark("page.field", call.site, "the page"));
  const bool gives_stream = (event == "response" || event == "connection") && call.self.is_api();
  const bool is_last = event == "end" || event == "close" || event == "finish" || event == "exit" || event == "load";
  world.calls.call_back(listener,
                        {.site = call.site,
                         .self = is_handler ? given : call.self,
                         .rest = gives_stream ? call.self : Value::unknown(taint)},
                        guard, is_last);
  if (Object* listeners = listeners_of(world, call.self)) {
    const Property* earlier = listeners->find(world.machine.symbol(event));
    listeners->born = UINT32_MAX;
    heap.store(listeners, world.machine.symbol(event),
               earlier != nullptr ? heap.join(earlier->value, listener) : listener);
  }
  return call.self;
}

// With "event", the first argument is the event itself, and not its name.
Outcome emit_event(World& world, const Call& call) {
  Object* listeners = listeners_of(world, call.self);
  if (listeners == nullptr || call.args.empty()) return std::nullopt;
  const bool is_event = call.model->with == "event";
  const Call given{
      .site = call.site, .args = {call.args.begin() + (is_event ? 0 : 1), call.args.end()}, .self = call.self};
  const Value name = is_event ? world.members.peek(call[0], "type") : call[0];
  if (const Property* listener =
          name.is_known_string() ? listeners->find(world.machine.symbol(name.text())) : nullptr) {
    world.calls.call_back(Value(listener->value), given, 0);
    return Value::unknown();
  }
  if (name.is_known_string() || !(is_event || world.heap.taints.has(name.taint, label::kProbe))) return std::nullopt;
  const auto guess = world.control.guessing(is_event && listeners->properties.size() > 1);
  for (const Property& listener : std::vector(listeners->properties))
    world.calls.call_back(listener.value, given, world.machine.compare(name, Heap::literal(*listener.key), call.site));
  return Value::unknown();
}

Taint delay_of(World& world, const Call& call) {
  const double unit = world.control.family() == Family::kJavaScript && call.launch == nullptr ? 1000 : 1;
  const Value given = role_of(world, call, "delay");
  double seconds = to_number(given).value_or(0) / unit;
  if (const std::string_view text = known_text(given); text.size() > 1 && contains("mhd", text.substr(text.size() - 1)))
    seconds = 60;
  if (call.model->with == "at")
    return world.machine.is_fixed_date(given) ? world.machine.wait_until(given, call.site) : 0;
  // The time that is left until a day.
  if (const Taint day = world.heap.taints.only(world.heap.taints.decisions(given.taint), label::kDate); day != 0)
    return day;
  if (world.heap.taints.has(given.taint, "host.random"))
    return world.control.mark(label::kDelay, call.site, "a random length");
  return seconds >= kLongDelaySeconds ? world.control.mark(label::kDelay, call.site, number_text(seconds) + " seconds")
                                      : 0;
}

Outcome sleep_for(World& world, const Call& call) {
  const Taint delay = delay_of(world, call);
  if (call.model->with != "promise") world.control.hold(delay);
  return Value::unknown(delay);
}

// Runs the role "function" on the role "arguments". With "spread", that is one list of them, and with "at"
// the delay is a date besides.
Outcome run_later(World& world, const Call& call) {
  const Value function = role_of(world, call, "function");
  const Taint delay = delay_of(world, call);
  Call inner{.site = call.site, .args = role_values(world, call, "arguments")};
  if ((call.model->with == "spread" || call.model->with == "at") && !inner.args.empty()) {
    const Value items = world.members.items_of(inner.args[0]);
    inner.args = items.object->items;
    if (items.object->open) inner.rest = Value::unknown(world.heap.deep_taint(items));
  }
  if (call.model->with == "each" && !inner.args.empty())
    inner.args = {world.heap.any_item(*world.members.items_of(inner.args[0]).object)};
  if (const Value keywords = role_of(world, call, "keywords"); keywords.is_object()) {
    for (const Property& keyword : keywords.object->properties) inner.keywords.emplace_back(keyword.key, keyword.value);
  }
  if (call.model->with.empty() || call.model->with == "last") inner.keywords = call.keywords;
  Value result;
  if (function.is_text()) {
    const Heap::Repeating ticks(world.heap);
    world.control.fork(delay,
                       [&] { return world.layers.evaluate(function, Language::kJavaScript, {.site = call.site}); });
  } else if (!function.is_undefined()) {
    const Call again = inner;
    const bool is_timer = world.control.family() == Family::kJavaScript || call.model->with == "last";
    world.control.isolate([&] { result = world.calls.call_back(function, std::move(inner), delay, is_timer); });
    if (call.model->with == "repeat" && world.control.is_careful()) world.calls.call_back(function, again, delay, true);
    // A thread also sees what is put on its queue after it has started.
    if (call.model->with == "spread" && function.is_callable() && world.control.is_careful())
      world.calls.call_back(function, again, delay, true);
  }
  return result_of(world, call, world.heap.deep_taint(result));
}

Value dotted_member(World& world, Value object, const Value& name, Site site) {
  if (!name.is_known_string()) return Value::unknown(world.heap.deep_taint(object));
  world.heap.step(name.size);
  for (const std::string_view part : split(name.text(), '.'))
    object = world.members.member(object, world.machine.symbol(part), site);
  return object;
}

// `operator.methodcaller(name)(object)`, and with "get" `attrgetter`.
Outcome call_named_method(World& world, const Call& call) {
  const Value name = remembered_role(world, call.self, "name");
  const Value rest = remembered_role(world, call.self, "arguments");
  if (!name.is_known_string() || !rest.is_list()) return std::nullopt;
  if (call.model->with != "get")
    return world.calls.invoke(call[0], world.machine.symbol(name.text()),
                              {.site = call.site, .args = rest.object->items});
  std::vector<Value> members = {dotted_member(world, call[0], name, call.site)};
  for (const Value& other : rest.object->items) members.push_back(dotted_member(world, call[0], other, call.site));
  return members.size() == 1 ? members[0] : world.heap.list(std::move(members));
}

Outcome name_method(World& world, const Call& call) {
  if (call.args.empty()) return std::nullopt;
  const Value named = result_of(world, call, world.calls.argument_taint(call));
  remember_role(world, named, "name", call[0]);
  remember_role(world, named, "arguments", world.heap.list({call.args.begin() + 1, call.args.end()}));
  return named;
}

// The handler of a chat bot or a queue is given what strangers send, whenever they send it.
Outcome handle_messages(World& world, const Call& call) {
  const Value remote = role_of(world, call, "remote");
  const Value message = Value::unknown(world.control.mark(
      label::kSocket, call.site, remote.is_text() ? remote.text() : std::string_view(call.model->with)));
  std::vector<Value> handlers = call.args;
  for (const auto& [name, handler] : call.keywords) handlers.push_back(handler);
  for (const Value& handler : handlers) {
    if (handler.is_callable()) world.calls.call_back(handler, {.site = call.site, .rest = message}, 0, true);
  }
  return call[0].is_callable() ? call[0] : result_of(world, call, 0);
}

Value registrar_of(World& world, const Value& dispatcher) {
  auto* registrar = world.heap.make<Bound>();
  registrar->target = world.machine.api_at("dispatcher().register");
  registrar->arguments = {dispatcher};
  return Value::of(registrar);
}

// A signal or a generic function: calling it may call any function that its method `with` was given.
Outcome make_dispatcher(World& world, const Call& call) {
  auto* dispatcher = world.heap.make<Bound>();
  dispatcher->target = call[0].is_callable() ? call[0] : Value::unknown();
  world.heap.store(dispatcher, world.machine.symbol(call.model->with), registrar_of(world, Value::of(dispatcher)));
  for (const std::string_view name : {"send", "send_robust", "send_async", "asend"})
    world.heap.store(dispatcher, world.machine.symbol(name), Value::of(dispatcher));
  return Value::of(dispatcher);
}

// Given no function yet, it gives a decorator.
Outcome register_receiver(World& world, const Call& call) {
  Bound* dispatcher = call[0].as<Bound>();
  // Joined with nothing, a receiver could become its own target.
  if (dispatcher == nullptr || dispatcher->target.is_constant()) return std::nullopt;
  const Value receiver = call.args.size() > 1 ? call.args.back() : call.keyword("receiver");
  const auto is_function = [&](const Value& one) {
    const ApiModel* model = one.is_api() ? world.apis[one.size].model : nullptr;
    return (one.is_callable() && one.as<Class>() == nullptr) ||
           (model != nullptr && model->op.starts_with("effect.")) ||
           (one.instance() != nullptr && one.instance()->wrapped.is_callable());
  };
  if (std::ranges::any_of(receiver.alternatives(), is_function)) {
    dispatcher->target = world.heap.join(dispatcher->target, receiver);
    world.calls.escape(receiver, call.site);
    return receiver;
  }
  for (const auto& [name, given] : call.keywords) world.calls.escape(given, call.site);
  for (const Value& given : std::span(call.args).subspan(1)) world.calls.escape(given, call.site);
  return registrar_of(world, call[0]);
}

// A thread whose class the package defines runs that class's `run`.
Outcome start_thread(World& world, const Call& call) {
  if (call.self.is_object() && world.members.peek(call.self, "run").is_callable()) {
    world.control.isolate(
        [&] { world.control.fork(0, [&] { return world.calls.invoke(call.self, "run", {.site = call.site}); }); });
  }
  return Value();
}

}  // namespace

std::span<const NamedBuiltin> async_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"coroutine", run_coroutine, true},
      {"promise", make_promise},
      {"promisify", promisify, true},
      {"promisified", call_promisified, true},
      {"reject", reject_promise},
      {"error", make_error},
      {"await", await_argument, true},
      {"then", chain_promise, true},
      {"on", add_listener, true},
      {"emit", emit_event},
      {"sleep", sleep_for},
      {"later", run_later, true},
      {"dispatcher", make_dispatcher, true},
      {"register", register_receiver, true},
      {"start", start_thread},
      {"method-name", name_method, true},
      {"named-method", call_named_method},
      {"messages", handle_messages, true},
  };
  return kBuiltins;
}

}  // namespace pkgward
