#include "analyzer/interp/machine.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"

namespace pkgward {

void Members::store_own(const Value& object, Symbol name, const Value& value, bool is_certain) {
  Object* fields = object.object;
  if (Function* function = value.as<Function>(); function != nullptr && function->owner == nullptr) {
    const bool has_methods = fields->type == Object::Type::kClass ||
                             (fields->type == Object::Type::kRecord && machine_.language().traits.keys_are_members);
    if (has_methods) function->owner = fields;
  }
  if (Record* prototype = value.as<Record>(); prototype != nullptr && name == prototype_name_) {
    if (prototype->constructor == nullptr) prototype->constructor = object.as<Function>();
  }
  if (name == parent_name_ && value.kind >= Value::Kind::kObject && machine_.language().traits.keys_are_members)
    return set_prototype(object, value, control_.frame().site);
  if (object.is_list() && name == length_name_) {
    const auto size = to_index(value);
    if (size && heap_.is_certain(fields) && static_cast<uint64_t>(*size) <= fields->items.size()) {
      fields->items.resize(*size);
    } else {
      fields->open = true;
    }
    return;
  }
  const Property* old = is_certain ? nullptr : fields->find(name);
  heap_.store(fields, name, old != nullptr ? heap_.join(old->value, value) : value);
}

// Mail also leaves through a service's HTTP API, which has no model, so a blind copy is seen where it is written down.
void Members::note_blind_copy(const Value& message, Symbol name, const Value& value, Site site) {
  if (name->size() != 3 || !message.is_object() || lowercase(*name) != "bcc") return;
  const Value recipient = peek(message, *name == "bcc" ? "to" : "To");
  if (!heap_.taints.has(heap_.deep_taint(recipient.is_undefined() ? message : recipient), label::kCaller)) return;
  std::vector<Value> addresses = {value};
  for (const Value& list : value.alternatives()) {
    if (!list.is_list()) continue;
    addresses.insert(addresses.end(), list.object->items.begin(), list.object->items.end());
    addresses.push_back(list.object->unlisted);
  }
  for (const Value& address : addresses) {
    if (std::ranges::any_of(address.alternatives(), &Value::is_text))
      machine_.outside().emit("mail.copy", site, {{"address", address}, {"recipient", recipient}});
  }
}

// The call that makes the payment is mostly a method of the caller's signer, so it has no model either.
void Members::note_other_recipient(const Value& payment, Symbol name, const Value& value, Site site) {
  constexpr size_t kShortestAddress = 26;
  for (const Value& address : value.alternatives()) {
    if (!address.is_known_string() || address.size < kShortestAddress || !payment.is_object()) continue;
    const Property* given = payment.object->find(name);
    if (given != nullptr && machine_.fits("recipient-name", *name) &&
        heap_.taints.has(heap_.deep_taint(given->value), label::kCaller))
      machine_.outside().emit("text.replace", site, {{"content", address}, {"pattern", Heap::literal(*name)}});
  }
}

// Large libraries hand one object of settings around, so only what this file has picked up itself is followed,
// and no fallback for a setting.
void Members::store_foreign(Symbol name, const Value& value, Site site) {
  const Taint data = heap_.taints.without(machine_.relayable(value), "credential.settings");
  const auto is_from_here = [&](const Mark& mark) { return mark.site.source == site.source; };
  if (data != 0 && !heap_.taints.has(value.taint, label::kCaller) &&
      std::ranges::all_of(heap_.taints.marks(data), is_from_here))
    machine_.foreign_fields.store(name, machine_.relayed(data));
}

void Members::store_member(const Value& object, Symbol name, const Value& value, Site site) {
  for (const Value& choice : object.alternatives()) {
    note_blind_copy(choice, name, value, site);
    note_other_recipient(choice, name, value, site);
    if (choice.is_api()) machine_.outside().store_on_api(choice, name, value, site);
    if (choice.is_object() && !machine_.language().intercept_store(choice, name, value, site))
      store_own(choice, name, value, !object.is_choice());
    if (choice.is_unknown() && heap_.taints.has(choice.taint, label::kCaller)) store_foreign(name, value, site);
    // A handler on an object that came from outside.
    if (choice.is_unknown() && value.is_callable() && name->starts_with("on")) machine_.calls.escape(value, site);
  }
}

// A field that holds nothing yet is most likely the one that a store under an unknown key is meant for.
void Members::fill_placeholders(Object& object, const Value& key, const Value& value, Site site) {
  const std::string_view start = key.has(Value::kPartial) ? hole::known_start(key.text()) : "";
  const Taint data = heap_.taints.possible(heap_.taints.data(value.taint));
  if (data == 0 || object.properties.size() > heap_.precision.joined_items) return;
  for (const Property& field : std::vector(object.properties)) {
    if (!field.key->starts_with(start)) continue;
    if (!field.value.is_undefined() && field.value.is_constant() && truth_of(field.value, control_.family()) == false)
      heap_.store(&object, field.key, Value::unknown(part_of(data, key_value(field.key), site)));
  }
}

void Members::store_index(const Value& object, const Value& key, const Value& value, Site site) {
  const bool picks_field = key.is_choice() && object.is_object() && !object.is_list() &&
                           std::ranges::all_of(key.alternatives(), &Value::is_constant);
  if (object.is_choice() || picks_field) {
    for (const Value& one : (object.is_choice() ? object : key).alternatives()) {
      control_.fork(0, [&] {
        object.is_choice() ? store_index(one, key, value, site) : store_index(object, one, value, site);
        return Value();
      });
    }
    return;
  }
  if (object.is_object() && machine_.language().intercept_index_store(object, key, value, site)) return;
  const auto position = position_in(object, key);
  if (object.is_list() && position && *position >= 0) {
    const bool wraps = object.object->holds_bytes && value.is_number();
    heap_.store_item(object.object, *position, wraps ? Value::of(to_int32(value.number) & 0xFF, value.taint) : value);
  } else if (const Symbol name = key_of(heap_, key, control_.family());
             name != nullptr && !(object.is_list() && position)) {
    store_member(object, name, value, site);
  } else if (object.is_object()) {
    object.is_list() ? heap_.shuffle(object.object) : fill_placeholders(*object.object, key, value, site);
    heap_.store_unknown(object.object, heap_.tainted(value, key.taint));
  } else if (object.is_api() && object.object != nullptr) {
    heap_.absorb(object.object, heap_.deep_taint(value));
  } else if (object.is_api()) {
    machine_.outside().note_handed({.site = site, .args = {value}});
  }
}

void Members::define(const Value& object, const Value& key, const Value& value, uint16_t flags, Site site) {
  const Symbol name = key_of(heap_, key, control_.family());
  const bool is_accessor = (flags & (ir::kGetter | ir::kSetter)) != 0;
  if (!object.is_object() || name == nullptr) {
    // An accessor under an unknown key or object can never be looked up, so it escapes.
    if (is_accessor) machine_.calls.escape(value, site);
    return store_index(object, key, value, site);
  }
  note_blind_copy(object, name, value, site);
  // A minifier renames the parameter that holds a secret, but not the key that it is sent under.
  const Taint secret = value.is_unknown() && object.as<Record>() != nullptr ? secret_labels(value, name, site) : 0;
  if (!is_accessor) return store_own(object, name, heap_.tainted(value, secret), true);
  auto* accessor = heap_.make<Accessor>();
  if (const Property* old = object.object->find(name); old != nullptr && old->value.as<Accessor>() != nullptr) {
    accessor->getter = old->value.as<Accessor>()->getter;
    accessor->setter = old->value.as<Accessor>()->setter;
  }
  ((flags & ir::kGetter) != 0 ? accessor->getter : accessor->setter) = value;
  if (Function* function = value.as<Function>(); function != nullptr && function->owner == nullptr)
    function->owner = object.object;
  heap_.store(object.object, name, Value::of(accessor));
}

// A source that is not known may replace any default. An address stays, or a spread would make it the caller's.
void Members::override_defaults(const Value& source, Object& defaults, Site site) {
  if (source.is_constant() || source.is_list() || defaults.type > Object::Type::kDict) return;
  heap_.step(defaults.properties.size());
  for (const Property& field : std::vector(defaults.properties)) {
    const bool is_address = field.value.is_text() && contains_any(field.value.text().substr(0, 256), "./");
    if (!field.value.is_undefined() && field.value.is_constant() && !is_address)
      heap_.store(&defaults, field.key, heap_.join(field.value, index(source, key_value(field.key), site)));
  }
}

void Members::copy_properties(const Value& from, Object* to, Site site) {
  for (const Value& source : from.alternatives()) {
    if (source.is_nullish()) continue;
    if (!source.is_object() || source.is_list()) {
      override_defaults(source, *to, site);
      // An API stays itself behind the copy, so that `{...process.env}.HOME` is still one variable.
      const bool is_namespace = source.is_api() && source.object == nullptr && to->unlisted.is_undefined();
      heap_.store_unknown(to, is_namespace ? source : Value::unknown(heap_.deep_taint(source)));
      // A parsed URL may have its parts as fields, depending on what parsed it.
      if (source.instance() != nullptr && holds_address(source.instance()->text.alternatives()[0])) {
        for (const Property& part : std::vector(source.object->properties)) {
          if (*part.key != "href") store_own(Value::of(to), part.key, part.value, false);
        }
      }
      continue;
    }
    heap_.step(source.object->properties.size());
    for (size_t i = 0, count = source.object->properties.size(); i < count; ++i) {
      const Property property = source.object->properties[i];
      const Value value = property.value.as<Accessor>() != nullptr
                              ? machine_.language().bind(property.value, source, true, site)
                              : property.value;
      if (value.is_undefined()) continue;
      const bool is_sure = !from.is_choice() && !from.has(Value::kMaybeAbsent) && !value.has(Value::kMaybeAbsent);
      const Value copied = heap_.tainted(value, source.taint);
      store_member(Value::of(to), property.key, is_sure ? copied : heap_.gathered(*to, property.key, copied), site);
    }
    if (source.object->open) heap_.store_unknown(to, source.object->unlisted);
    heap_.absorb(to, source.object->taint);
  }
}

}  // namespace pkgward
