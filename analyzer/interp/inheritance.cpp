// Chains of prototypes and base classes.

#include "analyzer/interp/machine.h"

namespace pkgward {
namespace {

Object* parent_of(Object& object) {
  if (const Function* function = object.as<Function>())
    return function->base.is_object() ? function->base.object : nullptr;
  return object.as<Record>() != nullptr ? object.as<Record>()->prototype : nullptr;
}

}  // namespace

Property* Members::inherited(Object* object, Symbol name) {
  std::span<Class* const> later;
  while (object != nullptr) {
    if (Property* own = object->find(name)) {
      heap_.note_read(object, *own);
      if (!own->value.is_undefined()) return own;
    } else if (const Record* record = object->as<Record>();
               record != nullptr && record->prototype == nullptr && record->constructor == nullptr) {
      heap_.note_read(*object);
    }
    heap_.step();
    const Class* type = object->as<Class>();
    if (type == nullptr) {
      object = name == prototype_name_ && object->as<Function>() != nullptr ? nullptr : parent_of(*object);
      continue;
    }
    if (later.data() == nullptr && !type->ancestors.empty()) later = type->ancestors;
    if (later.data() != nullptr) {
      object = later.empty() ? nullptr : later.front();
      later = later.subspan(later.empty() ? 0 : 1);
    } else {
      const auto base = std::ranges::find_if(type->bases, &Value::is_callable);
      object = base != type->bases.end() ? prototype_of(base->object) : nullptr;
    }
  }
  return nullptr;
}

Object* Members::prototype_of(Object* callable) {
  Function* function = callable->as<Function>();
  if (function == nullptr) return callable;
  const Property* known = function->find(prototype_name_);
  const Value given = known != nullptr ? known->value : Value();
  const auto choices = given.alternatives();
  if (const auto own = std::ranges::find_if(choices, &Value::is_object); own != choices.end()) return own->object;
  Record* prototype = heap_.record();
  prototype->born = function->born;
  prototype->constructor = function;
  if (given.is_api()) prototype->outside_base = given;
  heap_.store(function, prototype_name_, Value::of(prototype));
  return prototype;
}

void Members::set_prototype(const Value& object, const Value& parent, Site site) {
  for (const Value& child : object.alternatives()) {
    Record* record = child.as<Record>();
    Function* function = child.as<Function>();
    for (const Value& one : parent.alternatives()) {
      Object* ancestor = one.is_object() ? one.object : nullptr;
      for (; ancestor != nullptr && ancestor != child.object; ancestor = parent_of(*ancestor)) heap_.step();
      // The language refuses a cycle.
      if (ancestor != nullptr || one.kind < Value::Kind::kObject) continue;
      if (function != nullptr && !one.is_unknown()) function->base = one;
      if (record == nullptr) continue;
      if (!one.is_object()) {
        if (!record->outside_base.is_api()) record->outside_base = one;
        continue;
      }
      // A link is not joined as a property is, so the methods that it led to stay possible.
      if (record->prototype != nullptr && record->prototype != one.object && !heap_.is_certain(record))
        machine_.calls.escape(Value::of(record->prototype), site);
      record->prototype = one.object;
    }
  }
}

}  // namespace pkgward
