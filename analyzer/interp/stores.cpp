#include "analyzer/interp/machine.h"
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
  for (const Value& address : value.is_list() ? std::vector(value.object->items) : std::vector{value}) {
    if (std::ranges::any_of(address.alternatives(), &Value::is_text))
      machine_.outside().emit("mail.copy", site, {{"address", address}, {"recipient", recipient}});
  }
}

void Members::store_member(const Value& object, Symbol name, const Value& value, Site site) {
  for (const Value& choice : object.alternatives()) {
    note_blind_copy(choice, name, value, site);
    if (choice.is_api()) machine_.outside().store_on_api(choice, name, value, site);
    if (choice.is_object() && !machine_.language().intercept_store(choice, name, value, site))
      store_own(choice, name, value, !object.is_choice());
    // A handler on an object that came from outside.
    if (choice.is_unknown() && value.is_callable() && name->starts_with("on")) machine_.calls.escape(value, site);
  }
}

void Members::store_index(const Value& object, const Value& key, const Value& value, Site site) {
  for (const Value& choice : object.alternatives()) {
    if (choice.is_object() && machine_.language().intercept_index_store(choice, key, value, site)) continue;
    const auto position = to_index(key);
    if (choice.is_list() && position && *position >= 0) {
      const bool wraps = choice.object->holds_bytes && value.is_number();
      heap_.store_item(choice.object, *position, wraps ? Value::of(to_int32(value.number) & 0xFF, value.taint) : value);
    } else if (const Symbol name = key_of(heap_, key, control_.family());
               name != nullptr && !(choice.is_list() && position)) {
      store_member(choice, name, value, site);
    } else if (choice.is_object()) {
      if (choice.is_list()) heap_.shuffle(choice.object);
      heap_.store_unknown(choice.object, heap_.tainted(value, key.taint));
    } else if (choice.is_api() && choice.object != nullptr) {
      heap_.absorb(choice.object, heap_.deep_taint(value));
    }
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

void Members::copy_properties(const Value& from, Object* to, Site site) {
  for (const Value& source : from.alternatives()) {
    if (source.is_nullish()) continue;
    if (!source.is_object() || source.is_list()) {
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
      if (!value.is_undefined()) store_member(Value::of(to), property.key, heap_.tainted(value, source.taint), site);
    }
    if (source.object->open) heap_.store_unknown(to, source.object->unlisted);
    heap_.absorb(to, source.object->taint);
  }
}

}  // namespace pkgward
