#pragma once

#include <unordered_map>

#include "analyzer/interp/control.h"

namespace pkgward {

class Machine;

// Reading and writing properties, items and keys. Stores are in stores.cpp, and what is inherited in inheritance.cpp.
class Members {
 public:
  explicit Members(Machine& machine);

  Value member(const Value& object, Symbol name, Site site);
  Value index(const Value& object, const Value& key, Site site);
  // A property, if there is one, without running anything.
  Value peek(const Value& object, std::string_view name);
  Property* inherited(Object* object, Symbol name);
  Object* prototype_of(Object* callable);
  void set_prototype(const Value& object, const Value& parent, Site site);
  // A part of a value that is not known.
  Value unknown_member(const Value& object, Symbol name, Site site);
  // The labels that a name such as `password` gives to what a caller passes under it.
  Taint secret_labels(const Value& given, Symbol name, Site site);
  // The method of the value's type in the language itself.
  std::optional<uint32_t> builtin_method(const Value& object, Symbol name);
  // The same, unless the receiver has one of that name. Only a call can tell: as a property, the `filter` of an
  // unknown value may as well be data.
  std::optional<uint32_t> called_method(const Value& receiver, Symbol name);
  Value api_value(uint32_t id, Instance* instance, Taint taint, Site site);
  // Where what the package stores on an API is kept.
  Instance* state_of(const Value& api);
  // As a list, which is open if there may be more.
  Value items_of(const Value& iterable, bool keys = false);

  // As an assignment does, through setters and traps.
  void store_member(const Value& object, Symbol name, const Value& value, Site site);
  void store_index(const Value& object, const Value& key, const Value& value, Site site);
  // As a literal or a class body does. With ir::kGetter or ir::kSetter, the value is one half of an accessor.
  void define(const Value& object, const Value& key, const Value& value, uint16_t flags, Site site);
  void copy_properties(const Value& from, Object* to, Site site);

 private:
  void note_other_recipient(const Value& payment, Symbol name, const Value& value, Site site);
  void note_blind_copy(const Value& message, Symbol name, const Value& value, Site site);
  bool is_table_of_addresses(const Object& table);
  Value own_member(const Value& object, Symbol name, Site site);
  Value api_member(const Value& object, Symbol name, Site site);
  Value attach(uint32_t method, const Value& object, Symbol name, Site site);
  Value unlisted_member(const Value& unlisted, Symbol name, Site site);
  Value index_sequence(const Value& sequence, int64_t position, Taint taint);
  Value index_unknown(const Value& object, const Value& key, Symbol name, Site site);
  Value methods_starting_as(const Value& instance, const Value& key, Site site);
  Object* entries_starting_as(Object& table, const Value& key, Site site);
  std::optional<Value> joined_tuple(const Value& choice);
  uint32_t type_node(size_t type);
  Value added_to_type(const Value& object, Symbol name);
  Taint picked_by(const Object& table, const Value& key, Site site);
  Value index_any(const Value& object, const Value& key, Site site);
  Taint labels_of_field(const Value& object, Taint taint, Symbol name, Site site);
  Taint part_of(Taint whole, const Value& key, Site site);
  std::optional<int64_t> position_in(const Value& sequence, const Value& key);
  void fill_placeholders(Object& object, const Value& key, const Value& value, Site site);
  void override_defaults(const Value& source, Object& defaults, Site site);
  void store_foreign(Symbol name, const Value& value, Site site);
  void store_own(const Value& object, Symbol name, const Value& value, bool is_certain);

  Machine& machine_;
  Heap& heap_;
  Control& control_;
  Symbol prototype_name_;
  Symbol parent_name_;
  Symbol length_name_;
  std::unordered_map<Symbol, std::vector<const Label*>> secret_names_;
  std::array<std::array<uint32_t, 12>, kTermNames<Family>.size()> type_nodes_{};
};

}  // namespace pkgward
