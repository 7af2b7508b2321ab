// Records, dicts, functions and reflection.

#include "analyzer/flow/builtins/builtins.h"
#include "analyzer/flow/labels.h"
#include "analyzer/flow/model_call.h"
#include "analyzer/value/json.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

using Type = Object::Type;

Outcome give_receiver(Evaluator&, const Call& call) { return call.self; }
Outcome give_nothing(Evaluator&, const Call&) { return Value(); }
Outcome give_argument(Evaluator&, const Call& call) { return call[call.model->with == "second" ? 1 : 0]; }

// A compiler's wrapper around an import gives a CommonJS module a default export.
Outcome wrap_module(Evaluator& evaluator, const Call& call) {
  const Value module = call[0];
  if (!module.is_object() || !evaluator.peek(module, "__esModule").is_undefined()) return module;
  Object* wrapper = evaluator.heap.make(Type::kRecord, module.object);
  evaluator.heap.store(wrapper, evaluator.symbol("default"), module);
  return Value::of(wrapper);
}

Outcome give_api(Evaluator& evaluator, const Call& call) { return evaluator.api_at(call.model->with); }
Outcome give_list_of_one(Evaluator& evaluator, const Call& call) {
  return evaluator.heap.list({call.model->text ? Heap::literal(*call.model->text) : Value::unknown()});
}

Outcome list_entries(Evaluator& evaluator, const Call& call) {
  Heap& heap = evaluator.heap;
  const std::string& form = call.model->with;
  const Value& subject = call.self;
  if (subject.is_list() && form == "values") return subject;
  const bool has_keys = subject.is_object() && subject.object->type != Type::kRegex;
  const Value keys = has_keys && subject.is_callable() ? heap.list({}, true) : evaluator.items_of(subject, true);
  if (form == "keys" && subject.is_api() && is_keyed(evaluator.apis[subject.size]) &&
      heap.taints.has(subject.taint, label::kEnvironment)) {
    const Value names = heap.list({});
    heap.store_unknown(names.object, Value::unknown(evaluator.mark("environment.names", call.site)));
    return names;
  }
  if (form == "keys") return keys;
  const Value entries = heap.list({});
  const auto entry = [&](const Value& key, const Value& value) {
    return form == "values" ? value : heap.list({key, value});
  };
  for (const Value& key : keys.object->items) {
    const Property* own = has_keys && subject.object->type == Type::kDict
                              ? subject.object->find(key_of(heap, key, evaluator.family()))
                              : nullptr;
    heap.push(entries.object, entry(key, own != nullptr ? own->value : evaluator.index(subject, key, call.site)));
  }
  if (keys.object->open)
    heap.store_unknown(
        entries.object,
        entry(keys.object->extra, Value::unknown(heap.deep_taint(has_keys ? subject.object->extra : subject))));
  return heap.tainted(entries, subject.is_api() ? 0 : subject.taint);
}

void store_pairs(Evaluator& evaluator, const Value& target, const Value& source, Site site) {
  if (!source.is_list()) return evaluator.copy_properties(source, target.object, site);
  evaluator.for_each(source, [&](const Value& pair) {
    evaluator.store_index(target, evaluator.index(pair, Value::of(0.0), site),
                          evaluator.index(pair, Value::of(1), site), site);
  });
}

// With "dict" or "record", into a new one.
Outcome merge_into(Evaluator& evaluator, const Call& call) {
  const std::string& form = call.model->with;
  const Value targets =
      form.empty() ? call.self : Value::of(evaluator.heap.make(form == "dict" ? Type::kDict : Type::kRecord));
  if (targets.is_unknown() || targets.is_list()) return std::nullopt;
  for (const Value& target : targets.alternatives()) {
    if (target.is_api() && (target.object != nullptr || !is_keyed(evaluator.apis[target.size]))) return std::nullopt;
    if (!target.is_object()) continue;
    if (!form.empty() && !call.model->unbound && call.self.is_object() && call.args.empty() && !call.constructs) {
      store_pairs(evaluator, target, call.self, call.site);
    }
    for (const Value& source : call.args) store_pairs(evaluator, target, source, call.site);
    for (const auto& [name, value] : call.keywords) evaluator.heap.store(target.object, name, value);
    if (!call.rest.is_undefined()) evaluator.heap.store_unknown(target.object, call.rest);
  }
  return targets;
}

// A Map's or dict's own keys, which are not its attributes.
Outcome get_entry(Evaluator& evaluator, const Call& call) {
  const Value& subject = call.self;
  const bool python = evaluator.family() == Family::kPython;
  if (subject.is_api() && evaluator.heap.deep_taint(subject) == 0) return std::nullopt;
  if (!subject.is_object()) {
    if (!python || call[0].is_callable()) return std::nullopt;
    return evaluator.heap.join(evaluator.index(Value::unknown(evaluator.heap.deep_taint(subject)), call[0], call.site),
                               call[1]);
  }
  if (subject.object->type != Type::kDict && subject.object->type != Type::kScope) return std::nullopt;
  const Value absent = call.args.size() > 1 ? call[1] : python ? Value::null() : Value();
  const Symbol key = key_of(evaluator.heap, call[0], evaluator.family());
  const Property* own = key != nullptr ? subject.object->find(key) : nullptr;
  Value result = absent;
  if (own != nullptr && !own->value.is_undefined()) {
    result = own->value.has(Value::kMaybeAbsent) ? evaluator.heap.join(own->value, absent) : own->value;
  } else if (key == nullptr || subject.object->open || subject.object->type == Type::kScope) {
    const Value any =
        python || key == nullptr
            ? evaluator.index(subject, key == nullptr ? Value::unknown(call[0].taint) : call[0], call.site)
            : evaluator.heap.join(subject.object->extra, Value::unknown());
    result = evaluator.heap.join(any, absent);
  }
  if (call.model->with == "keep") evaluator.store_index(subject, call[0], result, call.site);
  if (call.model->with == "take") subject.object->open = true;
  return evaluator.heap.tainted(result, subject.taint);
}

Outcome get_member(Evaluator& evaluator, const Call& call) {
  const Value key = call[0];
  if (!key.is_known_string() && !key.is_choice())
    return evaluator.index(call.self, Value::unknown(key.taint), call.site);
  Value found;
  for (const Value& name : key.alternatives()) {
    const Value one = name.is_known_string() ? evaluator.member(call.self, evaluator.symbol(name.text()), call.site)
                                             : Value::unknown();
    found = found.is_undefined() ? one : evaluator.heap.join(found, one);
  }
  if (found.is_api()) return evaluator.heap.tainted(found, evaluator.heap.taints.only(key.taint, label::kConcealed));
  return call.args.size() > 1 && !found.is_callable() ? evaluator.heap.join(found, call[1]) : found;
}

Outcome set_member(Evaluator& evaluator, const Call& call) {
  if (!call.self.is_object() && !call.model->unbound) return std::nullopt;
  evaluator.store_index(call.self, call[0], call[1], call.site);
  return call.self;
}

Outcome has_member(Evaluator& evaluator, const Call& call) {
  if (call.self.is_list() || (evaluator.family() == Family::kPython && !call.self.is_api())) return Value::unknown();
  if (call.self.is_api())
    return Value::unknown(call.self.object == nullptr
                              ? evaluator.heap.taints.controls(evaluator.index(call.self, call[0], call.site).taint)
                              : 0);
  return apply_binary(evaluator.heap, ir::Operator::kIn, call[0], call.self, evaluator.family());
}

void define_one(Evaluator& evaluator, const Value& target, const Value& key, const Value& descriptor, Site site) {
  Value value = evaluator.peek(descriptor, "get");
  if (value.is_callable()) {
    value.flags |= Value::kGetter;
  } else {
    value = descriptor.is_object() ? evaluator.peek(descriptor, "value") : Value::unknown();
  }
  if (!value.is_undefined()) evaluator.store_index(target, key, value, site);
}

Outcome define_properties(Evaluator& evaluator, const Call& call) {
  if (call.args.size() > 1) {
    define_one(evaluator, call.self, call[0], call[1], call.site);
  } else if (call[0].is_object()) {
    for (const Property& property : std::vector(call[0].object->properties))
      define_one(evaluator, call.self, key_value(property.key), property.value, call.site);
  }
  return call.self;
}

// Bundlers wrap a module in an object that inherits from its prototype, so an API stands for its own.
Outcome create_object(Evaluator& evaluator, const Call& call) {
  Object* object = evaluator.heap.make(Type::kRecord, call[0].is_object() ? call[0].object : nullptr);
  if (call[0].is_api()) object->self = call[0];
  if (call[0].is_unknown()) object->open = true;
  if (call[1].is_object())
    define_properties(evaluator, {.site = call.site, .args = {call[1]}, .self = Value::of(object)});
  return Value::of(object);
}

// A proxy stands for its target, unless that is empty and a trap makes up every member.
Outcome make_proxy(Evaluator& evaluator, const Call& call) {
  const Value trap = evaluator.peek(call[1], "get");
  if (trap.is_callable() && call[0].is_object() && call[0].object->type == Type::kRecord &&
      call[0].object->properties.empty() && evaluator.phase() == Phase::kInstall) {
    evaluator.heap.store(call[0].object, evaluator.symbol("proxy trap"), trap);
    call[0].object->open = true;
  }
  return call[0];
}

Outcome get_prototype(Evaluator& evaluator, const Call& call) {
  if (call[0].is_api()) return call[0];
  if (call[0].is_callable()) return evaluator.api_at("function()");
  return call[0].is_object() && call[0].object->parent != nullptr ? Value::of(call[0].object->parent)
                                                                  : Value::unknown();
}

Outcome get_constructor(Evaluator& evaluator, const Call& call) {
  return evaluator.heap.tainted(evaluator.api_at(call.model->with),
                                evaluator.heap.taints.only(call.self.taint, label::kConstructorWalk));
}

Outcome get_bases(Evaluator& evaluator, const Call& call) { return evaluator.heap.list({call.self, call.self}); }

// call, apply, bind, construct; and `partial`, which binds no receiver.
Outcome call_indirectly(Evaluator& evaluator, const Call& call) {
  const std::string& form = call.model->with;
  const bool has_receiver = form != "partial" && form != "construct" && form != "direct";
  Call inner{.site = call.site,
             .keywords = call.keywords,
             .self = has_receiver ? call[0] : Value(),
             .rest = call.rest,
             .constructs = form == "construct"};
  if (inner.self.is_null() ||
      (call.self.is_api() && inner.self.is_api() && evaluator.apis[inner.self.size].path.empty()))
    inner.self = {};
  if (form == "apply" || form == "construct") {
    const Value given = call[has_receiver ? 1 : 0];
    const Value items = given.is_nullish() ? evaluator.heap.list({}) : evaluator.items_of(given);
    evaluator.heap.step(items.object->items.size());
    for (const Value& item : items.object->items) inner.args.push_back(evaluator.heap.tainted(item, items.taint));
    inner.rest = items.object->open
                     ? evaluator.heap.tainted(evaluator.heap.join(items.object->extra, Value::unknown()), items.taint)
                     : Value();
  } else if (!call.args.empty()) {
    inner.args.assign(call.args.begin() + (has_receiver ? 1 : 0), call.args.end());
  }
  if (form != "bind" && form != "partial") return evaluator.call(call.self, std::move(inner));
  if (call.self.is_unknown()) return Value::unknown(evaluator.argument_taint(call));
  Object* bound = evaluator.heap.make(Type::kBound);
  bound->extra = call.self;
  bound->self = inner.self;
  bound->items = std::move(inner.args);
  return Value::of(bound);
}

Outcome decorate_method(Evaluator&, const Call& call) {
  Value function = call[0];
  if (!function.is_object() || function.object->type != Type::kFunction) return std::nullopt;
  if (call.model->with == "static") function.object->open = true;
  if (call.model->with == "class") function.object->captured = true;
  if (call.model->with == "property") function.flags |= Value::kGetter;
  return function;
}

// With three arguments, Python's `type` makes a class.
Outcome make_type(Evaluator& evaluator, const Call& call) {
  if (call.args.size() != 3) {
    const bool is_instance =
        call[0].is_object() && call[0].object->type == Type::kRecord && call[0].object->parent != nullptr;
    return is_instance ? Value::of(call[0].object->parent) : Value::unknown();
  }
  Object* type = evaluator.heap.make(Type::kClass);
  type->items = evaluator.items_of(call[1]).object->items;
  evaluator.copy_properties(call[2], type, call.site);
  return Value::of(type);
}

Outcome read_json(Evaluator& evaluator, const Call& call) {
  const Value text = call[0].is_api() ? evaluator.invoke(call[0], "read", {.site = call.site}) : call[0];
  if (!text.is_known_string()) return Value::unknown(evaluator.unquote(evaluator.heap.deep_taint(text)));
  return evaluator.heap.tainted(parse_json(evaluator.heap, text.text(), evaluator.family()).value_or(Value::unknown()),
                                text.taint);
}

Outcome write_json(Evaluator& evaluator, const Call& call) {
  Value text = json_text(evaluator.heap, call[0], evaluator.family());
  text.taint = evaluator.quote(text.taint);
  return text;
}

}  // namespace

std::span<const NamedBuiltin> object_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"receiver", give_receiver},
      {"property.receiver", give_receiver},
      {"nothing", give_nothing},
      {"property.nothing", give_nothing},
      {"api", give_api},
      {"one", give_list_of_one},
      {"argument", give_argument},
      {"interop", wrap_module},
      {"entries", list_entries},
      {"merge", merge_into},
      {"get", get_entry},
      {"get-member", get_member},
      {"set", set_member},
      {"has", has_member},
      {"define", define_properties},
      {"create", create_object},
      {"proxy", make_proxy},
      {"prototype", get_prototype},
      {"property.constructor", get_constructor},
      {"property.bases", get_bases},
      {"invoke", call_indirectly},
      {"decorate", decorate_method},
      {"type", make_type},
      {"json.read", read_json},
      {"json.write", write_json},
  };
  return kBuiltins;
}

}  // namespace pkgward
