// Promises, events, timers and threads. A promise is its value, and callbacks run at once or when the caller ends.

#include <algorithm>

#include "analyzer/flow/builtins/builtins.h"
#include "analyzer/flow/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Longer than a retry or a progress bar waits, and about as long as an analysis sandbox does.
constexpr double kLongDelaySeconds = 30;

Taint waits_on(Taints& taints, Taint taint) {
  return taints.merge(taints.only(taint, label::kDelay), taints.only(taint, label::kPrompt));
}

Outcome make_promise(Evaluator& evaluator, const Call& call) {
  Object* resolver = evaluator.heap.make(Object::Type::kResolver);
  evaluator.call(call[0], {.site = call.site,
                           .args = {Value::of(resolver), Value::of(evaluator.heap.make(Object::Type::kResolver))}});
  const Value& result = resolver->extra;
  return result.is_nullish() || result.has(Value::kMaybeAbsent)
             ? evaluator.heap.join(result, Value::unknown(result.taint))
             : result;
}

Outcome chain_promise(Evaluator& evaluator, const Call& call) {
  const bool is_then = call.model->with.empty();
  const Taint guard = waits_on(evaluator.heap.taints, call.self.taint);
  Value result = call.self;
  if (is_then && !call[0].is_nullish()) {
    result = evaluator.call_back(call[0], {.site = call.site, .args = {call.self}}, guard);
    result.flags &= ~Value::kMaybeAbsent;
    // A failure further up still reaches a later handler.
    if (result.is_nullish())
      result.taint =
          evaluator.heap.taints.merge(result.taint, evaluator.heap.taints.only(call.self.taint, label::kResponse));
  }
  if (const Value handler = call[is_then ? 1 : 0]; handler.is_callable())
    evaluator.call_back(
        handler,
        {.site = call.site, .rest = Value::unknown(evaluator.heap.taints.only(call.self.taint, label::kResponse))},
        guard);
  return result;
}

Object* listeners_of(Evaluator& evaluator, const Value& emitter) {
  if (!emitter.is_api() && !emitter.is_object()) return nullptr;
  Object*& listeners = evaluator.listeners[emitter.is_api() ? evaluator.state_of(emitter) : emitter.object];
  if (listeners == nullptr) listeners = evaluator.heap.make(Object::Type::kDict);
  return listeners;
}

Outcome add_listener(Evaluator& evaluator, const Call& call) {
  Heap& heap = evaluator.heap;
  if (call.args.size() < 2) return std::nullopt;
  const std::string_view event = known_text(call[0]);
  const Value& listener =
      call.args.back().is_object() && !call.args.back().is_callable() ? call.args[1] : call.args.back();
  const bool is_failure = contains(event, "error") || event == "timeout" || event == "abort";
  const Taint taint = is_failure ? 0 : heap.deep_taint(call.self);
  const bool gives_stream = (event == "response" || event == "connection") && call.self.is_api();
  const bool is_last = event == "end" || event == "close" || event == "finish" || event == "exit" || event == "load";
  evaluator.call_back(listener,
                      {.site = call.site, .self = call.self, .rest = gives_stream ? call.self : Value::unknown(taint)},
                      waits_on(heap.taints, taint), is_last);
  if (Object* listeners = listeners_of(evaluator, call.self)) {
    const Property* earlier = listeners->find(evaluator.symbol(event));
    listeners->born = UINT32_MAX;
    heap.store(listeners, evaluator.symbol(event), earlier != nullptr ? heap.join(earlier->value, listener) : listener);
  }
  return call.self;
}

Outcome emit_event(Evaluator& evaluator, const Call& call) {
  Object* listeners = listeners_of(evaluator, call.self);
  const Property* listener =
      listeners != nullptr && !call.args.empty() ? listeners->find(evaluator.symbol(known_text(call[0]))) : nullptr;
  if (listener == nullptr) return std::nullopt;
  evaluator.call_back(Value(listener->value),
                      {.site = call.site, .args = {call.args.begin() + 1, call.args.end()}, .self = call.self}, 0);
  return Value::unknown();
}

Taint delay_of(Evaluator& evaluator, const Call& call) {
  const double unit = evaluator.family() == Family::kJavaScript && call.launch == nullptr ? 1000 : 1;
  const Value given = role_of(evaluator, call, "delay");
  double seconds = to_number(given).value_or(0) / unit;
  if (const std::string_view text = known_text(given); text.size() > 1 && contains("mhd", text.substr(text.size() - 1)))
    seconds = 60;
  if (evaluator.heap.taints.has(given.taint, "host.random"))
    return evaluator.mark(label::kDelay, call.site, "a random length");
  return seconds >= kLongDelaySeconds ? evaluator.mark(label::kDelay, call.site, number_text(seconds) + " seconds") : 0;
}

Outcome sleep_for(Evaluator& evaluator, const Call& call) {
  const Taint delay = delay_of(evaluator, call);
  if (call.model->with != "promise") evaluator.hold(delay);
  return Value::unknown(delay);
}

// Runs the role "function" on the role "arguments". With "spread", that is one list of them.
Outcome run_later(Evaluator& evaluator, const Call& call) {
  const Value function = role_of(evaluator, call, "function");
  const Taint delay = delay_of(evaluator, call);
  Call inner{.site = call.site, .args = role_values(evaluator, call, "arguments")};
  if (call.model->with == "spread" && !inner.args.empty()) {
    const Value items = evaluator.items_of(inner.args[0]);
    inner.args = items.object->items;
    if (items.object->open) inner.rest = Value::unknown(evaluator.heap.deep_taint(items));
  }
  if (call.model->with == "each" && !inner.args.empty())
    inner.args = {evaluator.heap.any_item(*evaluator.items_of(inner.args[0]).object)};
  if (const Value keywords = role_of(evaluator, call, "keywords"); keywords.is_object()) {
    for (const Property& keyword : keywords.object->properties) inner.keywords.emplace_back(keyword.key, keyword.value);
  }
  Value result;
  if (function.is_text()) {
    evaluator.fork(delay,
                   [&] { return evaluator.host.evaluate(function, Language::kJavaScript, {.site = call.site}); });
  } else if (!function.is_undefined()) {
    const Call again = inner;
    const bool is_timer = evaluator.family() == Family::kJavaScript || call.model->with == "last";
    evaluator.run_child([&] { result = evaluator.call_back(function, std::move(inner), delay, is_timer); });
    // A thread also sees what is put on its queue after it has started.
    if (call.model->with == "spread" && function.is_callable() && runs_by_itself(evaluator.phase()))
      evaluator.call_back(function, again, delay, true);
  }
  return result_of(evaluator, call, evaluator.heap.deep_taint(result));
}

// `operator.methodcaller(name)(object)`, and with "get" `attrgetter`.
Outcome call_named_method(Evaluator& evaluator, const Call& call) {
  const Value name = role_of(evaluator, call, "name");
  if (!name.is_known_string()) return std::nullopt;
  if (call.model->with == "get") return evaluator.member(call[0], evaluator.symbol(name.text()), call.site);
  return evaluator.invoke(call[0], evaluator.symbol(name.text()),
                          {.site = call.site, .args = role_values(evaluator, call, "arguments")});
}

// A chat bot's handler is given what strangers send, whenever they send it.
Outcome handle_messages(Evaluator& evaluator, const Call& call) {
  const Value message = Value::unknown(evaluator.mark(label::kSocket, call.site, call.model->with));
  for (const Value& handler : call.args) {
    if (handler.is_callable()) evaluator.call_back(handler, {.site = call.site, .rest = message}, 0, true);
  }
  return call[0];
}

// A thread whose class the package defines runs that class's `run`.
Outcome start_thread(Evaluator& evaluator, const Call& call) {
  if (call.self.is_object() && evaluator.peek(call.self, "run").is_callable()) {
    evaluator.run_child(
        [&] { evaluator.fork(0, [&] { return evaluator.invoke(call.self, "run", {.site = call.site}); }); });
  }
  return Value();
}

}  // namespace

std::span<const NamedBuiltin> async_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"promise", make_promise},     {"then", chain_promise},
      {"on", add_listener},          {"emit", emit_event},
      {"sleep", sleep_for},          {"later", run_later},
      {"start", start_thread},       {"named-method", call_named_method},
      {"messages", handle_messages},
  };
  return kBuiltins;
}

}  // namespace pkgward
