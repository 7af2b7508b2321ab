// Records, dicts and functions.

#include <fmt/format.h>

#include "analyzer/model/labels.h"
#include "analyzer/support/words.h"
#include "analyzer/value/json.h"
#include "analyzer/value/operators.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/model_call.h"

namespace pkgward {
namespace {

using Type = Object::Type;

Outcome give_receiver(World&, const Call& call) { return call.self; }
Outcome give_nothing(World&, const Call&) { return Value(); }
// With "decorator", it may be given options instead, and then its result is the decorator.
Outcome give_argument(World& world, const Call& call) {
  if (call.model->with == "decorator" && !call[0].is_callable()) return result_of(world, call, 0);
  return call[call.model->with == "second" ? 1 : 0];
}

// A small table is copied. Any other object stands for the original and its copy, so a store to either keeps what the
// other holds.
Value copy_of(World& world, const Value& given, int levels, bool is_deep, Site site) {
  const Record* record = given.as<Record>();
  const bool is_table = is_container(given) && !given.is_list() && (record == nullptr || record->traps == nullptr);
  if (is_table && levels > 0 && !given.object->makes_lists &&
      given.object->properties.size() <= world.heap.precision.joined_items) {
    Object* copy = record != nullptr ? world.heap.record() : world.heap.dict();
    world.members.copy_properties(given, copy, site);
    world.heap.step(copy->properties.size());
    for (const Property& field : is_deep ? copy->properties : std::vector<Property>())
      world.heap.store(copy, field.key, copy_of(world, field.value, levels - 1, true, site));
    return world.heap.tainted(Value::of(copy), given.taint);
  }
  for (const Value& one : given.alternatives()) {
    if (one.is_object() && one.object->type <= Type::kList) one.object->is_many = true;
  }
  return given;
}

Outcome copy_value(World& world, const Call& call) {
  constexpr int kCopiedLevels = 3;
  return copy_of(world, call[0], kCopiedLevels, call.model->with != "shallow", call.site);
}

// A compiler's wrapper around an import gives a CommonJS module a default export.
Outcome wrap_module(World& world, const Call& call) {
  const Value module = call[0];
  if (!module.is_object() || !world.members.peek(module, "__esModule").is_undefined()) return module;
  Record* wrapper = world.heap.record(module.object);
  world.heap.store(wrapper, world.machine.symbol("default"), module);
  return Value::of(wrapper);
}

// With "registered", the same name gives the same symbol.
Outcome make_symbol(World& world, const Call& call) {
  const bool is_registered = call.model->with == "registered";
  if (is_registered && !call[0].is_known_string()) return std::nullopt;
  if (is_registered) world.heap.reserve(call[0].size);
  const Value symbol = result_of(world, call, world.calls.argument_taint(call));
  symbol.instance()->key = world.machine.symbol(is_registered ? fmt::format("@@for {}", call[0].text())
                                                              : fmt::format("@@{}", world.heap.tick()));
  return symbol;
}

// Each by the name that its property has here.
Outcome list_symbols(World& world, const Call& call) {
  const bool is_known = call[0].is_object() && !call[0].object->open;
  const Value symbols = world.heap.list({}, !is_known);
  if (!call[0].is_object()) return symbols;
  world.heap.step(call[0].object->properties.size() / 4);
  for (const Property& property : call[0].object->properties) {
    if (property.key->starts_with("@@")) world.heap.push(symbols.object, key_value(property.key));
  }
  return symbols;
}

Outcome give_api(World& world, const Call& call) { return world.machine.api_at(call.model->with); }
Outcome give_list_of_one(World& world, const Call& call) {
  return world.heap.list({call.model->text ? Heap::literal(*call.model->text) : Value::unknown()});
}

Outcome list_entries(World& world, const Call& call) {
  Heap& heap = world.heap;
  const std::string& form = call.model->with;
  const Value& subject = call.self;
  if (subject.is_list() && form == "values") return subject;
  const bool has_keys = subject.is_object() && subject.object->type != Type::kRegex;
  const Value keys = has_keys && subject.is_callable() ? heap.list({}, true) : world.members.items_of(subject, true);
  if (form == "keys") return keys;
  const Value entries = heap.list({});
  const auto entry = [&](const Value& key, const Value& value) {
    return form == "values" ? value : heap.list({key, value});
  };
  for (const Value& key : keys.object->items) {
    const Property* own = has_keys && subject.object->type == Type::kDict
                              ? subject.object->find(key_of(heap, key, world.control.family()))
                              : nullptr;
    heap.push(entries.object, entry(key, own != nullptr ? own->value : world.members.index(subject, key, call.site)));
  }
  if (const Value rest = keys.object->unlisted; keys.object->open) {
    const bool is_environment = subject.is_api() && is_keyed(world.apis[subject.size]) && !keys.object->items.empty();
    const Taint held = is_environment ? rest.taint : heap.deep_taint(has_keys ? subject.object->unlisted : subject);
    const Value any = has_keys ? subject.object->unlisted : Value();
    const Value unlisted = any.is_callable() || any.is_known_string() ? any : Value();
    heap.store_unknown(entries.object, entry(rest, heap.join(unlisted, Value::unknown(held))));
  }
  return heap.tainted(entries, subject.is_api() ? 0 : subject.taint);
}

void store_pairs(World& world, const Value& target, const Value& source, Site site) {
  const bool may_give_pairs = target.object->type == Type::kDict && source.as<Record>() != nullptr &&
                              world.members.peek(source, "keys").is_undefined();
  const Value pairs = may_give_pairs ? world.machine.language().iterate(source, site).value_or(source) : source;
  if (!pairs.is_list()) return world.members.copy_properties(source, target.object, site);
  world.machine.walker.for_each(pairs, [&](const Value& pair) {
    world.members.store_index(target, world.members.index(pair, Value::of(0.0), site),
                              world.members.index(pair, Value::of(1), site), site);
  });
}

// A chain of dicts also sees what its layers get later.
void follow_layers(Heap& heap, Object& chain, std::span<const Value> layers) {
  for (const Value& layer : layers) {
    for (const Property& entry : layer.is_object() ? std::span(chain.properties) : std::span<Property>())
      heap.follow({layer.object, entry.key}, {&chain, entry.key});
  }
}

// With "dict", "weak" or "record", into a new one. With "chain" too, and there the first source wins. With "child" it
// starts as a copy of the receiver.
Outcome merge_into(World& world, const Call& call) {
  const std::string& form = call.model->with;
  const Value targets =
      form.empty() ? call.self : Value::of(form != "record" ? world.heap.dict() : world.heap.record());
  if (form == "weak") targets.object->has_weak_keys = true;
  // What is not known stays behind the fields that it is given.
  if (targets.is_unknown() && call.model->unbound && call[0].as<Record>() != nullptr) {
    Call copying = call;
    copying.self = Value::of(world.heap.record());
    copying.args.insert(copying.args.begin(), targets);
    return merge_into(world, copying);
  }
  if (targets.is_unknown() || targets.is_list()) return std::nullopt;
  for (const Value& target : targets.alternatives()) {
    if (target.is_api() && (target.object != nullptr || !is_keyed(world.apis[target.size]))) return std::nullopt;
    if (!target.is_object()) continue;
    if (!form.empty() && !call.model->unbound && call.self.is_object() && (call.args.empty() || form == "child") &&
        !call.constructs) {
      store_pairs(world, target, call.self, call.site);
    }
    std::vector<Value> sources = call.args;
    if (form == "chain") std::ranges::reverse(sources);
    for (const Value& source : sources) store_pairs(world, target, source, call.site);
    if (form == "child") sources.push_back(call.self);
    if (form == "chain" || form == "child") follow_layers(world.heap, *target.object, sources);
    for (const auto& [name, value] : call.keywords) world.heap.store(target.object, name, value);
    if (!call.rest.is_undefined()) world.heap.store_unknown(target.object, call.rest);
  }
  return targets;
}

// A WeakMap cannot list its keys, so each may go by a name that stands for the object.
Value entry_key(World& world, const Call& call) {
  if (!call.self.is_object() || !call.self.object->has_weak_keys || !call[0].is_object()) return call[0];
  return world.heap.text(fmt::format("<{}>", fmt::ptr(call[0].object)));
}

// A Map's or dict's own keys, which are not its attributes.
Outcome get_entry(World& world, const Call& call) {
  const Value& subject = call.self;
  const bool python = world.control.family() == Family::kPython;
  // A queue's `get` takes no key.
  const bool has_key = !call.args.empty() && call[0].kind != Value::Kind::kBool;
  if (subject.is_api() && (!has_key || world.heap.deep_taint(subject) == 0)) return std::nullopt;
  if (!subject.is_object()) {
    if (!python || call[0].is_callable()) return std::nullopt;
    return world.heap.join(world.members.index(Value::unknown(world.heap.deep_taint(subject)), call[0], call.site),
                           call[1]);
  }
  if (subject.object->type != Type::kDict && subject.object->type != Type::kScope) return std::nullopt;
  const Value absent = call.args.size() > 1 ? call[1] : python ? Value::null() : Value();
  const Symbol key = key_of(world.heap, entry_key(world, call), world.control.family());
  Property* own = key != nullptr ? subject.object->find(key) : nullptr;
  own != nullptr ? world.heap.note_read(subject.object, *own) : world.heap.note_read(*subject.object);
  Value result = absent;
  if (own != nullptr && !own->value.is_undefined()) {
    result = own->value.has(Value::kMaybeAbsent) ? world.heap.join(own->value, absent) : own->value;
  } else if (key == nullptr || subject.object->open || subject.object->type == Type::kScope) {
    const Value any =
        python || key == nullptr
            ? world.members.index(subject, key == nullptr ? Value::unknown(call[0].taint) : call[0], call.site)
            : world.heap.join(subject.object->unlisted, Value::unknown());
    result = world.heap.join(any, absent);
  }
  if (call.model->with == "keep") world.members.store_index(subject, call[0], result, call.site);
  if (call.model->with == "take") subject.object->open = true;
  if (call.model->with == "take" && own != nullptr) world.heap.store(subject.object, key, {});
  return world.heap.tainted(result, subject.taint);
}

Outcome get_member(World& world, const Call& call) {
  const Value key = call[0];
  if (!key.is_known_string() && !key.is_choice())
    return world.members.index(call.self, key.is_text() && call.self.is_object() ? key : Value::unknown(key.taint),
                               call.site);
  Value found;
  for (const Value& name : key.alternatives()) {
    const Value one = name.is_known_string()
                          ? world.members.member(call.self, world.machine.symbol(name.text()), call.site)
                          : Value::unknown();
    world.heap.gather(found, one);
  }
  if (found.is_api()) return world.heap.tainted(found, world.heap.taints.only(key.taint, label::kConcealed));
  found = world.heap.tainted(found, world.heap.taints.decisions(key.taint));
  return call.args.size() > 1 && !found.is_callable() ? world.heap.join(found, call[1]) : found;
}

Outcome set_member(World& world, const Call& call) {
  if (!call.self.is_object() && !call.model->unbound) return std::nullopt;
  world.members.store_index(call.self, entry_key(world, call), call[1], call.site);
  return call.self;
}

Outcome has_member(World& world, const Call& call) {
  if (call.self.is_list() || (world.control.family() == Family::kPython && !call.self.is_api()))
    return Value::unknown();
  if (call.self.is_api())
    return Value::unknown(call.self.object == nullptr
                              ? world.heap.taints.controls(world.members.index(call.self, call[0], call.site).taint)
                              : 0);
  return apply_binary(world.heap, ir::Operator::kIn, entry_key(world, call), call.self, world.control.family());
}

// call, apply, bind, construct; and `partial`, which binds no receiver, as "method" does too.
Outcome call_indirectly(World& world, const Call& call) {
  const std::string& form = call.model->with;
  const bool has_receiver = form != "partial" && form != "method" && form != "construct" && form != "direct";
  Call inner{.site = call.site,
             .keywords = call.keywords,
             .self = has_receiver ? call[0] : Value(),
             .rest = call.rest,
             .constructs = form == "construct"};
  if (inner.self.is_null() || (call.self.is_api() && inner.self.is_api() && world.apis[inner.self.size].path.empty()))
    inner.self = {};
  if (form == "apply" || form == "construct") {
    const Value given = call[has_receiver ? 1 : 0];
    const Value items = given.is_nullish() ? world.heap.list({}) : world.members.items_of(given);
    world.heap.step(items.object->items.size());
    for (const Value& item : items.object->items) inner.args.push_back(world.heap.tainted(item, items.taint));
    inner.rest = items.object->open
                     ? world.heap.tainted(world.heap.join(items.object->unlisted, Value::unknown()), items.taint)
                     : Value();
  } else if (!call.args.empty()) {
    inner.args.assign(call.args.begin() + (has_receiver ? 1 : 0), call.args.end());
  }
  // The old way to call a base class's constructor, which works on the instance that it is given.
  if (const Value self = inner.self; form != "bind" && world.machine.classes.derives_from(self, call.self)) {
    world.calls.call(call.self, std::move(inner));
    return self;
  }
  if (form != "bind" && form != "partial" && form != "method") return world.calls.call(call.self, std::move(inner));
  if (call.self.is_unknown()) return Value::unknown(world.calls.argument_taint(call));
  auto* bound = world.heap.make<Bound>();
  bound->target = call.self;
  bound->is_method = form == "method";
  bound->receiver = inner.self;
  bound->arguments = std::move(inner.args);
  bound->keywords = std::move(inner.keywords);
  return Value::of(bound);
}

// With "setter", the receiver is a property that gets one. With "deleter" it stays as it is.
Outcome decorate_method(World& world, const Call& call) {
  const std::string& form = call.model->with;
  Function* function = call[0].as<Function>();
  if (function == nullptr) return form == "static" && call[0].is_api() ? Outcome(call[0]) : std::nullopt;
  if (form == "static" || form == "class") {
    function->binding = form == "static" ? Function::Binding::kStatic : Function::Binding::kClass;
    return call[0];
  }
  auto* property = world.heap.make<Accessor>();
  const Accessor* earlier = call.self.as<Accessor>();
  property->getter = earlier != nullptr ? earlier->getter : call[0];
  property->setter = form == "setter" ? call[0] : earlier != nullptr ? earlier->setter : call[1];
  return Value::of(property);
}

// With three arguments, Python's `type` makes a class.
Outcome make_type(World& world, const Call& call) {
  if (call.args.size() != 3) {
    const Record* instance = call[0].as<Record>();
    return instance != nullptr && instance->prototype != nullptr ? Value::of(instance->prototype) : Value::unknown();
  }
  auto* type = world.heap.make<Class>();
  type->bases = world.members.items_of(call[1]).object->items;
  world.members.copy_properties(call[2], type, call.site);
  world.machine.language().finish_class(*type, {.site = call.site, .keywords = call.keywords});
  return Value::of(type);
}

Outcome make_default_dict(World& world, const Call& call) {
  const std::string_view factory = call[0].is_api() ? std::string_view(world.apis[call[0].size].path) : "";
  if (call.args.size() != 1 || (factory != "list" && factory != "set")) return std::nullopt;
  Object* lists = world.heap.dict();
  lists->makes_lists = true;
  return Value::of(lists);
}

// A class whose instances take their arguments as these fields.
Outcome make_named_tuple(World& world, const Call& call) {
  Value fields = call[1].is_undefined() ? call.keyword("field_names") : call[1];
  if (fields.is_known_string()) {
    const std::string_view names = fields.text();
    fields = world.heap.list({});
    for_each_word(names, [&](size_t begin, size_t end) {
      world.heap.push(fields.object, Heap::literal(names.substr(begin, end - begin)));
      return true;
    });
  }
  const Value defaults = call.keyword("defaults").is_undefined() ? world.heap.list({}) : call.keyword("defaults");
  if (!is_closed_list(fields) || !is_closed_list(defaults)) return std::nullopt;
  auto* type = world.heap.make<Class>();
  auto field = fields.object->items.rbegin();
  for (auto value = defaults.object->items.rbegin();
       value != defaults.object->items.rend() && field != fields.object->items.rend(); ++value, ++field)
    world.heap.store(type, world.machine.symbol(known_text(*field)), *value);
  world.heap.store(type, world.machine.symbol(ir::kFieldOrder), fields);
  return Value::of(type);
}

// JSON's functions take one that may put anything in the place of each value.
Taint labels_of_replacer(World& world, const Call& call, Taint values) {
  if (!call[1].is_callable()) return 0;
  return world.heap.deep_taint(
      world.calls.call_back(call[1], {.site = call.site, .args = {Value::unknown(), Value::unknown(values)}}, 0));
}

// A copy, since the package's code may change the object meanwhile.
std::vector<Value> values_in(const Object& object) {
  std::vector<Value> values = object.items;
  for (const Property& field : object.properties) values.push_back(field.value);
  return values;
}

// What `labels_of_replacer` gives, for each record in a known text.
Taint labels_of_revived(World& world, const Call& call, const Value& value, int depth) {
  if (depth == 0 || !value.is_object()) return 0;
  const std::vector<Value> parts = values_in(*value.object);
  Taint labels = 0;
  for (const Value& part : parts)
    labels = world.heap.taints.merge(labels, labels_of_revived(world, call, part, depth - 1));
  const Value given = world.calls.call_back(call[1], {.site = call.site, .args = {Value::unknown(), value}}, 0);
  return world.heap.taints.merge(labels, world.heap.deep_taint(given));
}

Outcome read_json(World& world, const Call& call) {
  constexpr int kRevivedLevels = 8;
  const Value text = call[0].is_api() ? world.calls.invoke(call[0], "read", {.site = call.site}) : call[0];
  if (!text.is_known_string() || call[1].is_callable()) {
    const Taint held = world.unquote(world.heap.deep_taint(text));
    const Value revived = Value::unknown(world.heap.taints.merge(held, labels_of_replacer(world, call, held)));
    if (!text.is_known_string()) return revived;
    const Value parsed = world.json_value(text.text(), world.control.family(), call.site).value_or(Value());
    return world.heap.join(world.heap.tainted(parsed, labels_of_revived(world, call, parsed, kRevivedLevels)), revived);
  }
  return world.heap.tainted(world.json_value(text.text(), world.control.family(), call.site).value_or(Value::unknown()),
                            text.taint);
}

// The labels of what `toJSON` gives for the objects that a value holds.
Taint labels_of_conversions(World& world, const Value& value, int depth, Site site) {
  if (depth == 0 || !value.is_object() || value.object->type > Type::kList) return 0;
  Taints& taints = world.heap.taints;
  const std::vector<Value> parts = values_in(*value.object);
  world.heap.step(parts.size() / 4);
  Taint labels = 0;
  for (const Value& part : parts) {
    const bool converts = part.as<Record>() != nullptr && world.members.peek(part, "toJSON").is_callable();
    labels = taints.merge(labels, converts ? world.heap.deep_taint(world.calls.invoke(part, "toJSON", {.site = site}))
                                           : labels_of_conversions(world, part, depth - 1, site));
  }
  return labels;
}

Outcome write_json(World& world, const Call& call) {
  constexpr int kConvertedLevels = 3;
  // Every getter in it is read.
  if (call[0].as<Record>() != nullptr && runs_by_itself(world.control.phase())) {
    for (const Property& property : std::vector(call[0].object->properties)) {
      if (property.value.as<Accessor>() != nullptr) world.calls.escape(property.value, call.site);
    }
  }
  const bool converts = call[0].as<Record>() != nullptr && world.members.peek(call[0], "toJSON").is_callable();
  const Value subject = converts ? world.calls.invoke(call[0], "toJSON", {.site = call.site}) : call[0];
  Value text = json_text(world.heap, subject, world.control.family());
  if (world.control.family() == Family::kJavaScript)
    text = world.heap.tainted(text, labels_of_conversions(world, subject, kConvertedLevels, call.site));
  text.taint = world.quote(world.heap.taints.merge(text.taint, labels_of_replacer(world, call, text.taint)));
  return text;
}

}  // namespace

std::span<const NamedBuiltin> object_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"receiver", give_receiver, true},
      {"property.receiver", give_receiver},
      {"nothing", give_nothing},
      {"property.nothing", give_nothing},
      {"api", give_api},
      {"symbol", make_symbol},
      {"symbols", list_symbols},
      {"one", give_list_of_one},
      {"argument", give_argument, true},
      {"clone", copy_value, true},
      {"interop", wrap_module, true},
      {"entries", list_entries},
      {"merge", merge_into, true},
      {"get", get_entry, true},
      {"get-member", get_member, true},
      {"set", set_member, true},
      {"has", has_member, true},
      {"invoke", call_indirectly, true},
      {"decorate", decorate_method, true},
      {"type", make_type, true},
      {"named-tuple", make_named_tuple},
      {"default-dict", make_default_dict},
      {"json.read", read_json},
      {"json.write", write_json},
  };
  return kBuiltins;
}

}  // namespace pkgward
