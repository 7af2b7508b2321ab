// Reading and writing properties, items and keys.

#include <algorithm>

#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"
#include "analyzer/flow/model_call.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

using Type = Object::Type;

constexpr int kLongestPrototypeChain = 16;

// Models attach the languages' own methods to these paths; "any()" has those that every value may have.
constexpr auto kTypePaths = std::to_array<std::string_view>(
    {"any()", "text()", "bytes()", "number()", "list()", "dict()", "record()", "regex()", "function()"});

size_t type_index(const Value& value) {
  if (value.is_string()) return value.is_text() ? 1 : 2;
  if (value.is_number()) return 3;
  if (value.is_callable()) return 8;
  if (!value.is_object()) return 0;
  const Type type = value.object->type;
  return type == Type::kList ? 4 : type == Type::kDict ? 5 : type == Type::kRegex ? 7 : 6;
}

bool is_variable_name(std::string_view name) {
  return name.size() > 1 && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

// One entry of something that holds the environment is seldom all of it.
Taint part_of(Taints& taints, Taint whole, uint8_t guesses = 2) {
  const Taint environment = taints.blurs ? taints.only(whole, label::kEnvironment) : 0;
  return environment == 0
             ? whole
             : taints.merge(taints.without(whole, label::kEnvironment), taints.blurred(environment, guesses));
}

}  // namespace

std::optional<uint32_t> Evaluator::builtin_method(const Value& object, Symbol name) {
  const bool is_buffer = object.is_list() && object.object->holds_bytes;
  for (const size_t type : {is_buffer ? size_t{2} : type_index(object), type_index(object), size_t{0}}) {
    uint32_t& cached = type_nodes_[static_cast<size_t>(family())][type];
    if (cached == 0) cached = apis.at(family(), kTypePaths[type]) + 1;
    const uint32_t method = apis.member(cached - 1, name);
    if (apis[method].model != nullptr) return method;
  }
  return std::nullopt;
}

// The language's own method, unless the receiver has one of that name. Only a call can tell: as a property, the
// `filter` of an unknown value may as well be data.
std::optional<uint32_t> Evaluator::called_method(const Value& receiver, Symbol name) {
  if (receiver.is_object()) {
    Object* object = receiver.object;
    if (object->type == Type::kScope && family() == Family::kPython) {
      const bool is_dict_method = object->find(name) == nullptr && (*name == "get" || *name == "update");
      return is_dict_method ? builtin_method(Value::of(&any_dict_), name) : std::nullopt;
    }
    if (object->type != Type::kDict && inherited(object, name) != nullptr) return std::nullopt;
    if (object->type == Type::kRecord && object->self.is_api() && apis[apis.member(object->self.size, name)].known)
      return std::nullopt;
    if (object->type == Type::kRecord && object->self.is_api() && object->self.object == nullptr) return std::nullopt;
  } else if (receiver.is_api()) {
    const ApiNode& node = apis[receiver.size];
    const Object* state = receiver.object != nullptr ? receiver.object : node.statics;
    if (apis[apis.member(receiver.size, name)].known ||
        (state != nullptr && !peek(Value::of(state_of(receiver)), *name).is_undefined()))
      return std::nullopt;
    // A module has only its own members. What a call gave may be a promise or a stream, and a function has `call`.
    const bool is_data = receiver.object != nullptr || (node.model != nullptr && !node.model->read.empty());
    const bool is_function = node.model != nullptr && family() == Family::kJavaScript;
    if (is_function && (*name == "call" || *name == "apply" || *name == "bind"))
      return builtin_method(Value::of(&any_function_), name);
    if (!is_data) return std::nullopt;
  }
  const auto method = builtin_method(receiver, name);
  return method && !apis[*method].model->op.starts_with("property.") ? method : std::nullopt;
}

Value Evaluator::attach(uint32_t method, const Value& object, Symbol name, Site site) {
  if (apis[method].model->op.starts_with("property."))
    return call(Value::api(method), {.site = site, .self = object, .method = name});
  if (family() == Family::kJavaScript) return Value::api(method);
  Object* attached = heap.make(Type::kBound);
  attached->extra = Value::api(method);
  attached->self = object;
  return Value::of(attached);
}

Property* Evaluator::inherited(Object* object, Symbol name, int depth) {
  if (object == nullptr || depth > kLongestPrototypeChain) return nullptr;
  Property* own = object->find(name);
  if (own != nullptr && !own->value.is_undefined()) return own;
  if (object->type == Type::kRecord) return inherited(object->parent, name, depth + 1);
  if (object->type != Type::kClass) return nullptr;
  heap.step();
  for (const Value& base : object->items) {
    if (!base.is_callable()) continue;
    Object* next = base.object->type == Type::kFunction ? prototype_of(base.object) : base.object;
    if (Property* found = inherited(next, name, depth + 1)) return found;
  }
  return nullptr;
}

Object* Evaluator::prototype_of(Object* function) {
  if (function->type != Type::kFunction) return function;
  if (const Property* known = function->find(names_.prototype); known != nullptr && known->value.is_object()) {
    return known->value.object;
  }
  Object* prototype = heap.make(Type::kRecord);
  prototype->born = function->born;
  prototype->owner = function;
  heap.store(function, names_.prototype, Value::of(prototype));
  return prototype;
}

// What reading a property gives: a getter's result, a Python method with its `self`, or the value itself.
Value Evaluator::bound(const Value& found, const Value& object, Site site) {
  const bool python = family() == Family::kPython;
  if (found.is_postponed()) return finish_import(found.object);
  if (!found.is_callable()) return heap.tainted(found, object.taint);
  const bool is_instance = object.is_object() && object.object->type == Type::kRecord;
  if (found.has(Value::kGetter) && (is_instance || !python)) {
    Value getter = found;
    getter.flags = 0;
    return call(getter, {.site = site, .args = python ? std::vector{object} : std::vector<Value>(), .self = object});
  }
  const Object& function = *found.object;
  // On a function, `open` marks a static method and `captured` a class method.
  if (!python || function.type != Type::kFunction || function.owner == nullptr || function.open) return found;
  if (!is_instance && !function.captured) return found;
  Object* method = heap.make(Type::kBound);
  method->extra = found;
  method->items = {function.captured && is_instance ? Value::of(object.object->parent) : object};
  return Value::of(method);
}

Value Evaluator::peek(const Value& object, std::string_view name) {
  Value found;
  for (const Value& choice : object.alternatives()) {
    if ((!choice.is_object() && !choice.is_api()) || choice.object == nullptr) continue;
    if (const Property* property = inherited(choice.object, symbol(name))) {
      found = found.is_undefined() ? property->value : heap.join(found, property->value);
    }
  }
  return found;
}

Value Evaluator::member(const Value& object, Symbol name, Site site) {
  if (object.is_choice()) {
    Value found;
    for (const Value& choice : object.alternatives()) {
      const Value one = member(choice, name, site);
      found = &choice == object.choices ? one : heap.join(found, one);
    }
    return heap.tainted(found, heap.taints.controls(object.taint));
  }
  if (object.is_api()) return api_member(object, name, site);
  if (name == names_.length && family() == Family::kJavaScript) {
    if (object.is_known_string()) return Value::of(static_cast<double>(length_of(heap, object, family())));
    if (object.is_list() && !object.object->open) return Value::of(static_cast<double>(object.object->items.size()));
    if (object.is_list()) return Value::unknown(guard_of(object));
    if (!object.is_object()) return Value::unknown(guard_of(object));
  }
  if (object.is_object()) {
    const Value found = object_member(object, name, site);
    if (!found.is_undefined()) return found;
  }
  if (const auto method = builtin_method(object, name)) {
    const bool is_typed = !object.is_unknown() && !object.is_nullish() &&
                          (!object.is_object() || object.is_list() || !apis[*method].path.starts_with("any()"));
    if (is_typed || apis[*method].model->op.starts_with("property.")) return attach(*method, object, name, site);
  }
  if (!object.is_object()) return unknown_member(object, name, site);
  const Object& fields = *object.object;
  const Taint taint = heap.taints.blurred(heap.taints.merge(object.taint, fields.taint));
  // A copy of the environment, or a wrapper that a bundler made around a module.
  for (const Value& behind : {fields.type == Type::kRecord ? fields.self : Value(), fields.extra,
                              fields.open ? peek(object, "default") : Value()}) {
    if (behind.is_api() && fields.type == Type::kRecord) return member(behind, name, site);
  }
  if (!fields.open && fields.type == Type::kRecord && fields.self.is_undefined() && family() == Family::kJavaScript)
    return {};
  if (fields.type >= Type::kFunction && family() == Family::kJavaScript && fields.items.empty() && !fields.open) {
    return *name == "name" || name == names_.length ? Value::unknown() : Value();
  }
  return heap.join(fields.type == Type::kRecord ? unlisted_member(fields.extra, name, site) : Value(),
                   unknown_member(Value::unknown(taint), name, site));
}

Value Evaluator::object_member(const Value& object, Symbol name, Site site) {
  Object* fields = object.object;
  if (fields->type != Type::kDict) {
    if (const Property* property = inherited(fields, name)) {
      const Value found = property->value.is_postponed() ? finish_import(property->value.object) : property->value;
      const bool is_own = family() == Family::kPython && fields->type != Type::kClass && property == fields->find(name);
      return is_own ? heap.tainted(found, found.is_callable() ? 0 : object.taint) : bound(found, object, site);
    }
  }
  if (family() == Family::kPython) {
    if (*name == "__dict__" && fields->type != Type::kDict) return object;
    if (*name == "__class__" && fields->type == Type::kRecord && fields->parent != nullptr)
      return Value::of(fields->parent);
    return fields->type == Type::kScope ? host.python_submodule(object, name, site) : Value();
  }
  if (const Property* trap = fields->open && phase_ == Phase::kInstall ? fields->find(symbol("proxy trap")) : nullptr) {
    const Value plain = Value::of(heap.make(Type::kRecord));
    return call(Value(trap->value), {.site = site, .args = {plain, Heap::literal(*name)}});
  }
  if (name == names_.prototype && object.is_callable()) return Value::of(prototype_of(fields));
  if (name == names_.constructor && fields->self.is_api() && apis[apis.member(fields->self.size, name)].known)
    return api_member(fields->self, name, site);
  if (name == names_.constructor && fields->type == Type::kRecord && fields->parent != nullptr) {
    return fields->parent->type == Type::kClass ? Value::of(fields->parent)
           : fields->parent->owner != nullptr   ? Value::of(fields->parent->owner)
                                                : Value();
  }
  return {};
}

// What a container holds under unknown keys, which for a copy of the environment is the one variable asked for.
Value Evaluator::unlisted_member(const Value& extra, Symbol name, Site site) {
  if (!heap.taints.has(extra.taint, label::kEnvironment) || !is_variable_name(*name)) return extra;
  return unknown_member(extra, name, site);
}

Value Evaluator::unknown_member(const Value& object, Symbol name, Site site) {
  Taint taint = object.taint;
  // One variable out of a copy of the environment is not the whole of it.
  if (heap.taints.has(taint, label::kEnvironment) && is_variable_name(*name)) {
    const Value variable = host.read_environment(Heap::literal(*name), site);
    return heap.tainted(variable, heap.taints.without(taint, label::kEnvironment));
  }
  if (!object.is_api()) taint = part_of(heap.taints, taint, 1);
  if (runs_by_itself(phase_) && heap.taints.has(taint, label::kResponse)) {
    taint = heap.taints.merge(taint, host.name_labels(Channel::kField, *name, site));
  }
  if (!runs_by_itself(phase_) && name->size() > 3) {
    const auto [entry, is_new] = secret_names_.try_emplace(name);
    if (is_new) entry->second = models.vocabulary().source(Channel::kParameter, *name).labels;
    if (!entry->second.empty() && !heap.taints.has(taint, entry->second[0]->name)) {
      taint = heap.taints.merge(taint, mark(entry->second, site, *name));
    }
  }
  return Value::unknown(taint);
}

Object* Evaluator::state_of(const Value& api) {
  if (api.object != nullptr) return api.object;
  Object*& statics = apis[api.size].statics;
  if (statics == nullptr) {
    statics = heap.make(Type::kState);
    statics->born = 0;
  }
  return statics;
}

Value Evaluator::api_value(uint32_t id, Object* state, Taint taint, Site site) {
  const ApiModel* model = apis[id].model;
  if (model == nullptr) return Value::api(id, state, taint);
  if (!model->read.empty()) taint = heap.taints.merge(taint, mark(model->read, site));
  if (model->value) return Heap::literal(*model->value, taint);
  const Value api = Value::api(id, state, taint);
  if (model->op.starts_with("property."))
    return call(api, {.site = site, .self = Value::api(apis[id].parent, state, taint)});
  return api;
}

Value Evaluator::api_member(const Value& object, Symbol name, Site site) {
  const ApiNode& node = apis[object.size];
  const uint32_t id = apis.member(object.size, name);
  const ApiNode& child = apis[id];
  if (Object* state = object.object != nullptr ? object.object : node.statics) {
    // A polyfill or a patch does not take the place of what the models know.
    const Property* stored = state->find(name);
    // The patch was read when it was made. In a large package it would mix what all callers give it.
    const bool is_passed_over = heap.taints.blurs && child.model != nullptr && object.object == nullptr;
    if (stored != nullptr && !stored->value.is_undefined() && !is_passed_over) {
      const Value kept = stored->value;
      return child.known && child.path != node.path ? heap.join(api_value(id, object.object, object.taint, site), kept)
                                                    : kept;
    }
  }
  if (family() == Family::kJavaScript) {
    if (is_keyed(node) && !child.known) return index(object, Heap::literal(*name), site);
    if (name == names_.default_export && !child.known) return object;
  }
  if (family() == Family::kPython && *name == "__file__" && object.object == nullptr)
    return heap.text(fmt::format("{}/site-packages/{}/__init__.py", hole::kProject, replace_all(node.path, ".", "/")));
  if (!child.known && name == names_.constructor && family() == Family::kJavaScript) {
    return heap.tainted(api_at(object.object == nullptr && node.model != nullptr ? "Function" : "object-type()"),
                        heap.taints.only(object.taint, label::kConstructorWalk));
  }
  // Methods such as `slice` serve many types, and a prototype leads to them.
  if (!child.known && object.object == nullptr && std::ranges::count(kTypePaths, node.path) != 0) {
    if (const auto method = builtin_method(Value::unknown(), name)) return Value::api(*method);
  }
  Taint taint = object.taint;
  if (object.object != nullptr) taint = unknown_member(heap.tainted(object, object.object->taint), name, site).taint;
  return api_value(id, object.object, taint, site);
}

Value Evaluator::index(const Value& object, const Value& key, Site site) {
  if (object.is_choice() || key.is_choice()) {
    std::optional<Value> found;
    for (const Value& one : object.alternatives()) {
      for (const Value& one_key : key.alternatives()) {
        const Value item = index(one, one_key, site);
        found = found ? heap.join(*found, item) : item;
      }
    }
    return heap.tainted(*found, heap.taints.controls(heap.taints.merge(object.taint, key.taint)));
  }
  const bool javascript = family() == Family::kJavaScript;
  if (object.is_api() && is_keyed(apis[object.size])) return read_key(*this, object, key, site);
  const Taint taint = heap.taints.merge(object.taint, key.taint);
  const bool is_sequence = object.is_known_string() || object.is_list();
  const bool is_digits =
      javascript && is_sequence && key.is_text() && key.size > 0 && key.data[0] >= '0' && key.data[0] <= '9';
  if (auto position = to_index(is_digits ? Value::of(to_number(key).value_or(0)) : key); position && is_sequence) {
    const auto size =
        static_cast<int64_t>(object.is_list() ? object.object->items.size() : length_of(heap, object, family()));
    const bool is_open = object.is_list() && object.object->open;
    if (*position < 0 && !javascript) *position = is_open ? size : *position + size;
    if (*position < 0 || *position >= size)
      return is_open ? heap.tainted(heap.any_item(*object.object), taint) : Value();
    if (object.is_list())
      return heap.tainted(object.object->items[*position], heap.taints.merge(taint, object.object->taint));
    if (object.is_bytes()) return Value::of(unit_at(heap, object, *position, family()), taint);
    return heap.tainted(substring(heap, object, *position, *position + 1, family()), taint);
  }
  const Symbol name = key_of(heap, key, family());
  if (name != nullptr && (javascript || (object.is_api() && key.is_text() && object.object == nullptr))) {
    const Value found = member(object, name, site);
    return found.is_api() || found.is_string() ? heap.tainted(found, key.taint) : found;
  }
  if (!object.is_object()) {
    const Value unknown = Value::unknown(heap.taints.merge(part_of(heap.taints, heap.deep_taint(object)), key.taint));
    if (object.is_api() && object.object == nullptr && heap.taints.has(key.taint, label::kConcealed)) {
      emit("code.unread", site,
           {{"reason", Heap::literal("hidden-name")}, {"detail", heap.text(apis[object.size].path, key.taint)}});
    }
    return name != nullptr && key.is_text() ? unknown_member(unknown, name, site) : unknown;
  }
  const Object& container = *object.object;
  if (name != nullptr && !object.is_list()) {
    if (const Property* property = object.object->find(name); property != nullptr && !property->value.is_undefined()) {
      return heap.tainted(property->value, taint);
    }
    if (container.extra.is_api()) return index(container.extra, key, site);
    if (container.type == Type::kScope && key.is_text()) return member(api_at(""), name, site);
    if (container.type == Type::kRecord && peek(object, "__getitem__").is_callable())
      return invoke(object, "__getitem__", {.site = site, .args = {key}});
    return heap.tainted(heap.join(unlisted_member(container.extra, name, site), Value::unknown()),
                        heap.taints.merge(taint, container.taint));
  }
  Value any = heap.any_item(container);
  if (!object.is_list()) any.taint = heap.taints.blurred(part_of(heap.taints, any.taint));
  if (any.is_api() && is_keyed(apis[any.size])) any = index(any, key, site);
  any.flags = (any.flags & ~Value::kGetter) | Value::kMaybeAbsent;
  return heap.tainted(any.kind <= Value::Kind::kNumber ? Value::unknown(any.taint) : any, taint);
}

void Evaluator::store_member(const Value& object, Symbol name, const Value& value, Site site) {
  for (const Value& choice : object.alternatives()) {
    if (choice.is_api()) {
      store_on_api(*this, choice, name, value, site);
      continue;
    }
    if (!choice.is_object()) continue;
    Object* fields = choice.object;
    if (value.is_api() || (value.is_text() && frame_->callee == nullptr)) relevance.note_property(name, value);
    if (value.is_object() && value.object->owner == nullptr && value.object != fields) {
      const bool is_method =
          value.object->type == Type::kFunction &&
          (fields->type == Type::kClass || (fields->type == Type::kRecord && family() == Family::kJavaScript));
      if (is_method || (name == names_.prototype && choice.is_callable())) value.object->owner = fields;
    }
    if (choice.is_list() && name == names_.length) {
      const auto size = to_index(value);
      if (size && heap.is_certain(fields) && static_cast<uint64_t>(*size) <= fields->items.size()) {
        fields->items.resize(*size);
      } else {
        fields->open = true;
      }
      continue;
    }
    const Property* old = object.is_choice() ? fields->find(name) : nullptr;
    heap.store(fields, name, old != nullptr ? heap.join(old->value, value) : value);
  }
}

void Evaluator::store_index(const Value& object, const Value& key, const Value& value, Site site) {
  for (const Value& choice : object.alternatives()) {
    const auto position = to_index(key);
    if (choice.is_list() && position && *position >= 0) {
      const bool wraps = choice.object->holds_bytes && value.is_number();
      heap.store_item(choice.object, *position, wraps ? Value::of(to_int32(value.number) & 0xFF, value.taint) : value);
    } else if (const Symbol name = key_of(heap, key, family()); name != nullptr && !(choice.is_list() && position)) {
      store_member(choice, name, value, site);
    } else if (choice.is_object()) {
      heap.store_unknown(choice.object, heap.tainted(value, key.taint));
    } else if (choice.is_api() && choice.object != nullptr) {
      choice.object->taint = heap.taints.merge(choice.object->taint, heap.deep_taint(value));
    }
  }
}

void Evaluator::copy_properties(const Value& from, Object* to, Site site) {
  for (const Value& source : from.alternatives()) {
    if (source.is_nullish()) continue;
    if (!source.is_object() || source.is_list()) {
      // An API stays itself behind the copy, so that `{...process.env}.HOME` is still one variable.
      const bool is_namespace = source.is_api() && source.object == nullptr && to->extra.is_undefined();
      heap.store_unknown(to, is_namespace ? source : Value::unknown(heap.deep_taint(source)));
      continue;
    }
    heap.step(source.object->properties.size());
    for (size_t i = 0, count = source.object->properties.size(); i < count; ++i) {
      const Property property = source.object->properties[i];
      const Value value = property.value.has(Value::kGetter) ? bound(property.value, source, site) : property.value;
      if (!value.is_undefined()) store_member(Value::of(to), property.key, heap.tainted(value, source.taint), site);
    }
    if (source.object->open) heap.store_unknown(to, source.object->extra);
    to->taint = heap.taints.merge(to->taint, source.object->taint);
  }
}

Value Evaluator::items_of(const Value& iterable, bool keys) {
  if (iterable.is_list() && !keys) return iterable;
  std::vector<Value> items;
  const bool is_keyed_object = iterable.is_object() && iterable.object->type <= Type::kScope && !iterable.is_list() &&
                               (keys || iterable.object->type != Type::kRecord);
  if (iterable.is_known_string() || iterable.is_list()) {
    // Iteration goes by code point in both languages.
    const size_t count =
        iterable.is_list() ? iterable.object->items.size() : length_of(heap, iterable, Family::kPython);
    heap.reserve(count * sizeof(Value));
    for (size_t i = 0; i < count; ++i) {
      items.push_back(keys                  ? heap.text(std::to_string(i))
                      : iterable.is_bytes() ? Value::of(unit_at(heap, iterable, i, Family::kPython), iterable.taint)
                                            : substring(heap, iterable, i, i + 1, Family::kPython));
    }
  } else if (is_keyed_object) {
    for (const Property& property : ordered_properties(heap, *iterable.object, family())) {
      if (property.value.is_undefined()) continue;
      const bool gives_pairs = !keys && family() == Family::kJavaScript;
      items.push_back(gives_pairs ? heap.list({key_value(property.key), property.value}) : key_value(property.key));
    }
  }
  const Value list = heap.list(std::move(items));
  if (iterable.is_choice()) {
    for (const Value& choice : iterable.alternatives()) {
      const Value some = items_of(choice, keys);
      for (const Value& item : std::vector(some.object->items)) heap.push(list.object, item);
      heap.store_unknown(list.object, heap.tainted(some.object->extra, some.taint));
    }
  } else if (!iterable.is_known_string() && (!(is_keyed_object || iterable.is_list()) || iterable.object->open)) {
    const Taint taint = is_keyed_object ? heap.deep_taint(iterable.object->extra) : heap.deep_taint(iterable);
    heap.store_unknown(list.object, Value::unknown(taint));
  }
  return heap.tainted(list, iterable.is_api() ? 0 : iterable.taint);
}

}  // namespace pkgward
