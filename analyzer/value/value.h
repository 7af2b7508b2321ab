#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/ir/ir.h"
#include "analyzer/support/flat_map.h"
#include "analyzer/value/taint.h"

namespace pkgward {

struct Module;
struct Object;

// What an expression may be. Values are small and immutable; text and objects live in the Heap.
struct Value {
  enum class Kind : uint8_t {
    kUndefined,
    kNull,
    kBool,
    kNumber,
    kText,
    kBytes,
    kObject,
    kApi,     // something outside the package, known by its path. `object` is an instance's state, or null
    kChoice,  // one of a few texts, objects and APIs
    kUnknown,
  };
  enum Flag : uint8_t {
    kAscii = 1 << 0,
    kPartial = 1 << 1,      // text with unknown pieces
    kMaybeAbsent = 1 << 2,  // or else undefined, null or false
    kGetter = 1 << 3,       // a stored function that a read calls
    kFloat = 1 << 4,        // Python keeps 1.0 apart from 1
  };

  Kind kind = Kind::kUndefined;
  uint8_t flags = 0;
  uint32_t size = 0;  // of text, bytes or choices; for an API, its id
  Taint taint = 0;
  union {
    double number = 0;
    const char* data;
    Object* object;
    const Value* choices;
  };

  static Value unknown(Taint taint = 0) { return {.kind = Kind::kUnknown, .taint = taint}; }
  static Value null() { return {.kind = Kind::kNull}; }
  static Value boolean(bool truth, Taint taint = 0) { return {Kind::kBool, 0, 0, taint, {truth ? 1.0 : 0.0}}; }
  static Value of(double number, Taint taint = 0) { return {Kind::kNumber, 0, 0, taint, {number}}; }
  static Value of(Object* object) {
    Value value{.kind = Kind::kObject};
    value.object = object;
    return value;
  }
  static Value api(uint32_t id, Object* state = nullptr, Taint taint = 0) {
    Value value{.kind = Kind::kApi, .size = id, .taint = taint};
    value.object = state;
    return value;
  }

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool is_undefined() const { return kind == Kind::kUndefined; }
  bool is_null() const { return kind == Kind::kNull; }
  bool is_nullish() const { return kind <= Kind::kNull; }
  bool is_number() const { return kind == Kind::kNumber; }
  bool is_text() const { return kind == Kind::kText; }
  bool is_bytes() const { return kind == Kind::kBytes; }
  bool is_object() const { return kind == Kind::kObject; }
  bool is_api() const { return kind == Kind::kApi; }
  bool is_choice() const { return kind == Kind::kChoice; }
  bool is_unknown() const { return kind == Kind::kUnknown; }
  bool is_string() const { return is_text() || is_bytes(); }
  bool is_known_string() const { return is_string() && !has(kPartial); }
  bool is_constant() const { return kind <= Kind::kBytes && !has(kPartial); }
  inline bool is_list() const;
  inline bool is_callable() const;
  inline bool is_postponed() const;

  std::string_view text() const { return {data, size}; }
  // The value itself, unless it is a choice. It must outlive the span.
  std::span<const Value> alternatives() const { return is_choice() ? std::span(choices, size) : std::span(this, 1); }
};

struct Property {
  Symbol key = nullptr;
  uint32_t saved_in = 0;  // the branch that has already noted its earlier value
  Value value;
};

struct Object {
  enum class Type : uint8_t {
    kRecord,     // parent: its prototype or class. self: a base from outside the package
    kDict,       // keys are not attributes: Python's dict, JavaScript's Map
    kList,       // items
    kScope,      // parent: the enclosing scope. Also a Python module
    kState,      // of an API instance: the roles that it was made with, and what was stored on it
    kRegex,      // self: the pattern. extra: the flags
    kFunction,   // function, module, parent: its scope. self: an arrow's `this`
    kClass,      // items: its bases
    kBound,      // extra: what is called. self and items: its receiver and first arguments
    kPostponed,  // an import that waits for its first use. node, module, parent: its scope. self: a key. extra: its
                 // value
    kResolver,   // a promise's resolve; extra gathers what it is given
  };

  Type type = Type::kRecord;
  bool open = false;         // may hold more than is known here, in an unknown order
  bool captured = false;     // a scope that outlives its call
  bool holds_bytes = false;  // a list that stands for a mutable buffer
  uint32_t born = 0;
  uint32_t visited = 0;
  Taint taint = 0;
  std::vector<Property> properties;
  std::unique_ptr<FlatMap<Symbol, uint32_t>> index;  // once there are many properties
  std::vector<Value> items;
  Value extra;  // of a container: what was stored under unknown keys
  Value self;
  Object* parent = nullptr;
  Object* owner = nullptr;  // of a function: the class or record that it was first stored in
  const ir::Function* function = nullptr;
  const ir::Node* node = nullptr;
  Module* module = nullptr;

  // Of a scope: keeps it, and those around it, beyond their calls.
  void capture() {
    for (Object* scope = this; scope != nullptr && !scope->captured; scope = scope->parent) scope->captured = true;
  }

  Property* find(Symbol key) {
    if (index) {
      const auto found = index->find(key);
      return found == index->end() ? nullptr : &properties[found->second];
    }
    for (Property& property : properties) {
      if (property.key == key) return &property;
    }
    return nullptr;
  }
};

bool Value::is_list() const { return is_object() && object->type == Object::Type::kList; }
bool Value::is_postponed() const { return is_object() && object->type == Object::Type::kPostponed; }
bool Value::is_callable() const { return is_object() && object->type >= Object::Type::kFunction; }

}  // namespace pkgward
