#pragma once

#include <memory>
#include <vector>

#include "analyzer/ir/ir.h"
#include "analyzer/support/flat_map.h"
#include "analyzer/value/value.h"

namespace pkgward {

struct Function;
struct Module;

struct Property {
  Symbol key = nullptr;
  uint32_t saved_in = 0;  // the branch that has already noted its earlier value
  uint32_t read_in = 0;   // the watch that has already noted a read of it
  uint32_t level = 0;     // the fewest calls deep that this branch has stored it
  Value value;
};

// The data that every object may hold. Lists and dicts are no more than this; the other types follow.
struct Object {
  enum class Type : uint8_t {
    kRecord,
    kDict,  // keys are not attributes: Python's dict, JavaScript's Map
    kList,
    kScope,
    kInstance,
    kRegex,
    kAccessor,
    // These can be called.
    kFunction,
    kClass,
    kBound,
    kSettler,
  };

  Type type = Type::kRecord;
  bool is_many = false;          // it stands for several objects, so a store adds to what it holds
  bool starts_known = false;     // an open list whose listed items are its first ones
  bool open : 1 = false;         // may hold more than is known here, in an unknown order
  bool holds_bytes : 1 = false;  // a list that stands for a mutable buffer
  bool repeats : 1 = false;      // a list that starts again at its end
  bool is_shuffled : 1 = false;  // a list in which any item may be at any place
  bool is_imported : 1 = false;  // JavaScript's `import` gave it, so it may be its own `default`
  bool has_weak_keys : 1 = false;
  bool is_followed : 1 = false;
  bool makes_lists : 1 = false;      // a dict that puts an empty list under a key that it lacks
  uint32_t sure_items = UINT32_MAX;  // later items may be absent, or at another place
  uint32_t born = 0;
  uint32_t visited = 0;
  uint32_t read_in = 0;  // the watch that has already noted a read of all of it
  Taint taint = 0;
  uint32_t slice_node = 0;  // once the slice has met it
  std::vector<Property> properties;
  std::unique_ptr<FlatMap<Symbol, uint32_t>> index;  // once there are many properties
  std::vector<Value> items;
  Value unlisted;  // what was stored under unknown keys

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

  template <typename Derived>
  Derived* as() {
    return type == Derived::kType ? static_cast<Derived*>(this) : nullptr;
  }
};

// A JavaScript object, or an instance of one of the package's classes.
struct Record : Object {
  static constexpr Type kType = Type::kRecord;
  Object* prototype = nullptr;      // a record or a class
  Value outside_base;               // what it inherits from outside the package
  Function* constructor = nullptr;  // if it is the `prototype` of a function
  Object* traps = nullptr;          // if it is a proxy
  Value target;                     // of a proxy; in Python, the dict that was made its `__dict__`
  Object* entries = nullptr;        // if its class extends a container
};

// Variables. A Python module is one too.
struct Scope : Object {
  static constexpr Type kType = Type::kScope;
  Scope* outer = nullptr;
  bool captured = false;            // it outlives its call
  Module* module = nullptr;         // if it is a file's outermost scope
  std::string_view folder;          // if it is a Python namespace package
  std::vector<Value> star_imports;  // modules from outside that were imported with `*`

  void capture() {
    for (Scope* scope = this; scope != nullptr && !scope->captured; scope = scope->outer) scope->captured = true;
  }
  Scope* outermost() {
    Scope* scope = this;
    while (scope->outer != nullptr) scope = scope->outer;
    return scope;
  }
};

// While its body runs, a class is the scope that its members are declared in.
struct Class : Scope {
  static constexpr Type kType = Type::kClass;
  std::vector<Value> bases;
  std::vector<Class*> ancestors;  // in the order of lookup, if that is more than a chain of single bases
  std::vector<Value> subclasses;
  Class* metaclass = nullptr;
  bool is_enum = false;
};

// What a call of an API gave, with what the package has stored on it.
struct Instance : Object {
  static constexpr Type kType = Type::kInstance;
  Object* roles = nullptr;  // what it was made with, which is no part of its data
  Value text;               // the address, path or date that it reads as
  Symbol key = nullptr;     // the property that it names, if it is one of JavaScript's symbols
  Value wrapped;            // a function or an instance that it was made from, and may still lead to
};

struct Regex : Object {
  static constexpr Type kType = Type::kRegex;
  Value pattern;
  Value flags;
  bool runnable = true;  // false when its flags are not known, so that it is only compared
};

// A property that runs code when it is read or stored.
struct Accessor : Object {
  static constexpr Type kType = Type::kAccessor;
  Value getter;
  Value setter;
};

struct Function : Object {
  static constexpr Type kType = Type::kFunction;
  enum class Binding : uint8_t { kInstance, kStatic, kClass };  // what a Python method is given first

  const ir::Function* code = nullptr;
  Module* module = nullptr;
  Scope* scope = nullptr;
  Object* owner = nullptr;  // the class or record that it was first stored in
  Object* inbox = nullptr;  // what has been sent to a generator
  Value base;               // what it inherits from, as a class does
  Value lexical_this;       // of an arrow
  Binding binding = Binding::kInstance;
};

struct Bound : Object {
  static constexpr Type kType = Type::kBound;
  Value target;
  Value receiver;
  std::vector<Value> arguments;
  std::vector<std::pair<Symbol, Value>> keywords;
  bool is_method = false;  // an instance goes before the arguments
};

// A promise's `resolve` or `reject`. Its one property is the result, and an unknown value that it holds is the promise.
struct Settler : Object {
  static constexpr Type kType = Type::kSettler;
  bool rejects = false;
  bool takes_error = false;  // before the result, as Node's callbacks do
  bool settled = false;
};

template <typename Type>
Type* Value::as() const {
  return is_object() ? object->as<Type>() : nullptr;
}
Instance* Value::instance() const { return is_api() ? static_cast<Instance*>(object) : nullptr; }
bool Value::is_list() const { return is_object() && object->type == Object::Type::kList; }
bool Value::is_callable() const { return is_object() && object->type >= Object::Type::kFunction; }

inline bool is_own_instance(const Value& value) {
  return value.as<Record>() != nullptr && value.as<Record>()->prototype != nullptr;
}
// A list, a dict, or a record that is no instance.
inline bool is_container(const Value& value) {
  return value.is_object() && value.object->type <= Object::Type::kList && !is_own_instance(value);
}

}  // namespace pkgward
