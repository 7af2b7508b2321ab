#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

using Type = Object::Type;

// Models attach the languages' own methods to these paths; "any()" has those that every value may have.
constexpr auto kTypePaths = std::to_array<std::string_view>(
    {"any()", "text()", "bytes()", "number()", "list()", "dict()", "record()", "regex()", "function()"});

constexpr size_t kRecordType = 6;

size_t type_index(const Value& value) {
  if (value.is_string()) return value.is_text() ? 1 : 2;
  if (value.is_number()) return 3;
  if (value.is_callable()) return 8;
  if (!value.is_object()) return 0;
  const Type type = value.object->type;
  return type == Type::kList ? 4 : type == Type::kDict ? 5 : type == Type::kRegex ? 7 : kRecordType;
}

bool is_variable_name(std::string_view name) {
  return name.size() > 1 && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

// A table that maps each code to its own character is a decoder's alphabet, and no hidden text.
bool is_alphabet(const Object& list) {
  const auto holds = [&](char letter) {
    return list.items[letter].is_text() && list.items[letter].text() == std::string_view(&letter, 1);
  };
  return list.items.size() > 'z' && std::ranges::all_of(std::string_view("AZaz"), holds);
}

}  // namespace

Members::Members(Machine& machine)
    : machine_(machine),
      heap_(machine.heap),
      control_(machine.control),
      prototype_name_(machine.symbol("prototype")),
      parent_name_(machine.symbol("__proto__")),
      length_name_(machine.symbol("length")) {}

uint32_t Members::type_node(size_t type) {
  uint32_t& cached = type_nodes_[static_cast<size_t>(control_.family())][type];
  if (cached == 0) cached = machine_.apis.at(control_.family(), kTypePaths[type]) + 1;
  return cached - 1;
}

std::optional<uint32_t> Members::builtin_method(const Value& object, Symbol name) {
  ApiTree& apis = machine_.apis;
  const bool is_buffer = object.is_list() && object.object->holds_bytes;
  const std::array types = {size_t{2}, type_index(object), size_t{0}};
  for (const size_t type : std::span(types).subspan(is_buffer ? 0 : types[1] != 0 ? 1 : 2)) {
    const uint32_t method = apis.member(type_node(type), name);
    if (apis[method].model != nullptr) return method;
  }
  return std::nullopt;
}

// What the package has added to the prototype of a built-in type.
Value Members::added_to_type(const Value& object, Symbol name) {
  if (object.is_unknown() || object.is_nullish()) return {};
  for (const size_t type : {type_index(object), kRecordType}) {
    Object* added = machine_.apis[type_node(type)].statics;
    if (const Property* method = added != nullptr ? added->find(name) : nullptr;
        method != nullptr && method->value.is_callable())
      return method->value;
  }
  return {};
}

std::optional<uint32_t> Members::called_method(const Value& receiver, Symbol name) {
  ApiTree& apis = machine_.apis;
  if (receiver.is_object()) {
    if (receiver.object->type != Type::kDict && inherited(receiver.object, name) != nullptr) return std::nullopt;
    if (const auto method = machine_.language().borrowed_method(receiver, name);
        method || receiver.as<Scope>() != nullptr)
      return method;
    if (const Record* record = receiver.as<Record>()) {
      const Value& base = record->outside_base;
      if (base.is_api() && (base.object == nullptr || apis[apis.member(base.size, name)].known)) return std::nullopt;
    }
  } else if (receiver.is_api()) {
    const ApiNode& node = apis[receiver.size];
    Object* state = receiver.object != nullptr ? receiver.object : node.statics;
    if (apis[apis.member(receiver.size, name)].known || (state != nullptr && inherited(state, name) != nullptr))
      return std::nullopt;
    if (const auto method = machine_.language().borrowed_method(receiver, name)) return method;
    // A module has only its own members, but it also stands for a promise of itself. What a call gave may be a stream.
    const bool is_promises = *name == "then" || *name == "catch" || *name == "finally";
    if (receiver.object == nullptr && !is_promises && (node.model == nullptr || node.model->read.empty()))
      return std::nullopt;
  }
  const auto method = builtin_method(receiver, name);
  return method && !apis[*method].model->op.starts_with("property.") ? method : std::nullopt;
}

Value Members::attach(uint32_t method, const Value& object, Symbol name, Site site) {
  if (machine_.apis[method].model->op.starts_with("property."))
    return machine_.calls.call(Value::api(method), {.site = site, .self = object, .method = name});
  return machine_.language().attach(api_value(method, nullptr, 0, site), object);
}

Value Members::peek(const Value& object, std::string_view name) {
  Value found;
  for (const Value& choice : object.alternatives()) {
    if ((!choice.is_object() && !choice.is_api()) || choice.object == nullptr) continue;
    if (const Property* property = inherited(choice.object, machine_.symbol(name)))
      heap_.gather(found, property->value);
  }
  return found;
}

Value Members::member(const Value& object, Symbol name, Site site) {
  if (object.is_choice()) {
    Heap::Gathering found(heap_);
    for (const Value& choice : object.alternatives())
      found.add(member(choice, name, site), Heap::sides_of(object, choice));
    return heap_.tainted(found.result(), heap_.taints.controls(object.taint));
  }
  if (object.is_api()) return api_member(object, name, site);
  const Value found = own_member(object, name, site);
  // Where the package has not set the field, its base from outside may have.
  if (const Record* record = object.as<Record>();
      found.has(Value::kMaybeAbsent) && found.is_list() && record != nullptr && record->outside_base.is_api())
    return heap_.join(found, Value::unknown());
  // A dataclass or a library's base class takes the fields of an instance from whoever makes it.
  const bool may_be_given = (found.is_unknown() || found.is_api()) && object.is_object() && object.object->open &&
                            machine_.language().traits.receiver_is_argument &&
                            machine_.driver.is_sample(*object.object) && heap_.taints.data(found.taint) == 0;
  return may_be_given
             ? heap_.tainted(found, secret_labels(Value::unknown(control_.mark(label::kCaller, {})), name, site))
             : found;
}

Value Members::own_member(const Value& object, Symbol name, Site site) {
  Semantics& language = machine_.language();
  if (const auto intrinsic = language.intrinsic_member(object, name, site)) return *intrinsic;
  if (object.is_object()) {
    if (const Property* property = object.object->type != Type::kDict ? inherited(object.object, name) : nullptr)
      return language.bind(Value(property->value), object, property == object.object->find(name), site);
    if (const auto supplied = language.supplied_member(object, name, site)) return *supplied;
  }
  if (const auto method = builtin_method(object, name)) {
    const ApiNode& node = machine_.apis[*method];
    const bool is_typed = !object.is_unknown() && !object.is_nullish() &&
                          (!object.is_object() || object.is_list() || !node.path.starts_with("any()"));
    if (is_typed || node.model->op.starts_with("property.")) return attach(*method, object, name, site);
  }
  if (const Value added = added_to_type(object, name); !added.is_undefined())
    return heap_.join(added, Value::unknown(object.taint));
  if (!object.is_object()) return unknown_member(object, name, site);
  const Record* record = object.as<Record>();
  if (record != nullptr) {
    // Another method may add the field later.
    heap_.note_read(*object.object);
    // A copy of the environment, or a wrapper that a bundler made around a module.
    for (const Value& behind :
         {record->outside_base, record->unlisted, record->open ? peek(object, "default") : Value()}) {
      if (behind.is_api()) return member(behind, name, site);
    }
  }
  if (const auto absent = language.absent_member(object, name)) return *absent;
  // What the object was handed by code that is not followed may lie under any name.
  const Taint taint = heap_.taints.merge(object.taint, heap_.taints.possible(object.object->taint));
  return heap_.join(record != nullptr ? unlisted_member(record->unlisted, name, site) : Value(),
                    unknown_member(Value::unknown(taint), name, site));
}

// What a container holds under unknown keys, which for a copy of the environment is the one variable asked for.
Value Members::unlisted_member(const Value& unlisted, Symbol name, Site site) {
  if (heap_.taints.has(unlisted.taint, label::kEnvironment)) return unknown_member(unlisted, name, site);
  Value guessed = unlisted;
  guessed.taint = heap_.taints.possible(unlisted.taint);
  return guessed;
}

// One entry of something that holds the environment is one variable. Only keys that run through all the names, or a
// field that need not be a variable at all, may give the whole of it.
Taint Members::part_of(Taint whole, const Value& key, Site site) {
  Taints& taints = heap_.taints;
  if (!taints.has(whole, label::kEnvironment) || taints.has(key.taint, label::kEnvironment) ||
      taints.has(key.taint, label::kVariableNames))
    return whole;
  const Taint rest = taints.without(whole, label::kEnvironment);
  if (!key.is_known_string()) return taints.merge(rest, control_.mark(label::kHostVariable, site, hole::kUnknown));
  if (is_variable_name(key.text())) return taints.merge(rest, machine_.outside().read_variable(key.text(), site).taint);
  return taints.merge(rest, taints.possible(taints.only(whole, label::kEnvironment)));
}

Taint Members::secret_labels(const Value& given, Symbol name, Site site) {
  if (name->size() < 3 || !heap_.taints.has(given.taint, label::kCaller)) return 0;
  const auto [entry, is_new] = secret_names_.try_emplace(name);
  if (is_new) entry->second = machine_.models.vocabulary().source(Channel::kParameter, *name).labels;
  // What runs by itself has no caller to give it secrets, but the server that it starts gets requests.
  const bool is_news = !entry->second.empty() && !heap_.taints.has(given.taint, entry->second[0]->name) &&
                       (!runs_by_itself(control_.phase()) || entry->second[0]->is(label::kRequest));
  return is_news ? control_.mark(entry->second, site, *name) : 0;
}

// What a field's name says about the part of the data that it holds.
Taint Members::labels_of_field(const Value& object, Taint taint, Symbol name, Site site) {
  Taints& taints = heap_.taints;
  if (taints.has(taint, label::kResponse))
    taint =
        taints.merge(taint, taints.without(machine_.outside().name_labels(Channel::kField, *name, site), "account"));
  // The line of a web request, or one field of its body, is not all that it brings.
  if (taints.has(taint, label::kRequest)) {
    const std::vector<Mark> requests = taints.marks(taints.only(taints.proven(taint), label::kRequest));
    const bool is_part =
        requests.size() == 1 &&
        (requests[0].detail == "body" || (requests[0].detail == "req" && machine_.fits("request-part", *name)));
    if (is_part)
      taint = taints.merge(taints.without(taint, label::kRequest), control_.mark(label::kRequest, site, *name));
  }
  // A key's name or an account's region is no secret, though it is kept beside one.
  if (taints.has(taint, "credential.file") &&
      taints.has(machine_.outside().name_labels(Channel::kField, *name, site), "account"))
    taint = taints.relabel(taint, "credential.file", control_.label("account"));
  // When an event happened, and at which element, is not what was typed.
  if (taints.has(taint, "page.field") && machine_.fits("event-detail", *name))
    taint = taints.without(taint, "page.field");
  // Nor is the address of a wallet that a library has made from a key.
  for (const std::string_view key : {"argument.wallet", "credential.private.wallet"}) {
    if (object.is_api() && taints.has(taint, key) &&
        machine_.fits("public-part", machine_.apis[object.size].path + "." + *name))
      taint = taints.relabel(taint, key, control_.label("account"));
  }
  // A manifest outside the package tells whose project this is.
  const auto is_manifest = [&](const Mark& file) { return machine_.fits("manifest-file", file.detail); };
  if (*name == "name" && std::ranges::any_of(taints.marks(taints.only(taints.proven(taint), "host.file")), is_manifest))
    taint = taints.merge(taint, control_.mark("probe.project", site));
  return taint;
}

Value Members::unknown_member(const Value& object, Symbol name, Site site) {
  Taints& taints = heap_.taints;
  if (taints.has(object.taint, label::kEnvironment) && is_variable_name(*name))
    return heap_.tainted(machine_.outside().read_variable(*name, site),
                         taints.without(object.taint, label::kEnvironment));
  if (taints.has(object.taint, label::kApproximated)) machine_.outside().note_lost_member(name, object.taint);
  Taint taint = object.is_api() ? object.taint : part_of(object.taint, Heap::literal(*name), site);
  // A probe that only picked among values does not decide what their fields hold.
  if (name != length_name_ && object.is_unknown() && object.object == nullptr && taints.data(taint) != 0)
    taint = taints.undecided(taint);
  // A client that reads the body of an answer uses it.
  if (taints.has(object.taint, label::kResponse) && machine_.fits("answer-body", *name)) control_.note_tested(object);
  taint = taints.merge(labels_of_field(object, taint, name, site), machine_.foreign_fields.read(name));
  // The password in an address is meant for that address.
  if (object.instance() == nullptr || object.instance()->text.is_undefined())
    taint = taints.merge(taint, secret_labels(object, name, site));
  if (!object.is_unknown() || object.object == nullptr) return Value::unknown(taint);
  // The member of any of the values that it stands for.
  std::vector<Value> found;
  const auto add = [&](const Value& candidate) {
    const Value held = candidate.is_unknown() ? candidate : peek(candidate, *name);
    if (held.kind >= Value::Kind::kObject && held.object != nullptr) found.push_back(held);
  };
  heap_.step(object.object->items.size() + object.object->properties.size());
  std::ranges::for_each(object.object->items, add);
  for (const Property& property : object.object->properties) add(property.value);
  return Value::one_of(found.empty() ? nullptr : heap_.list(std::move(found)).object, taint);
}

Instance* Members::state_of(const Value& api) {
  if (api.object != nullptr) return api.instance();
  Instance*& statics = machine_.apis[api.size].statics;
  if (statics == nullptr) {
    statics = heap_.make<Instance>();
    statics->born = 0;
  }
  return statics;
}

Value Members::api_value(uint32_t id, Instance* instance, Taint taint, Site site) {
  const ApiModel* model = machine_.apis[id].model;
  Value api = Value::api(id, instance, taint);
  if (machine_.apis[id].is_universal) api.flags = Value::kUniversal;
  if (model == nullptr) return api;
  if (!model->read.empty()) taint = heap_.taints.merge(taint, control_.mark(model->read, site));
  if (model->value) return Heap::literal(*model->value, taint);
  api.taint = taint;
  if (!model->op.starts_with("property.")) return api;
  return machine_.calls.call(api, {.site = site, .self = Value::api(machine_.apis[id].parent, instance, taint)});
}

Value Members::api_member(const Value& object, Symbol name, Site site) {
  ApiTree& apis = machine_.apis;
  const ApiNode& node = apis[object.size];
  const uint32_t id = apis.member(object.size, name);
  const ApiNode& child = apis[id];
  // A function that the package stored over a modelled API was evaluated then. The model still answers here.
  const bool is_modelled = child.model != nullptr && object.object == nullptr;
  Object* state = object.object != nullptr ? object.object : node.statics;
  if (const Property* stored = is_modelled ? nullptr : inherited(state, name)) {
    const Value kept =
        machine_.language().bind(Value(stored->value), Value::api(object.size, object.object), true, site);
    // A copy of the text that it reads as, such as a URL's `href`, changes with it.
    if (const Instance* instance = object.instance(); instance != nullptr && kept.is_text() &&
                                                      instance->text.is_text() && kept.data == instance->text.data &&
                                                      kept.size == instance->text.size)
      return amended(heap_, kept, *instance, heap_.deep_taint(object));
    return child.known && child.path != node.path
               ? heap_.join(api_value(id, object.instance(), object.taint, site), kept)
               : kept;
  }
  if (const auto intrinsic = child.known ? std::nullopt : machine_.language().intrinsic_member(object, name, site))
    return *intrinsic;
  // Methods such as `slice` serve many types, and a prototype leads to them.
  if (!child.known && object.object == nullptr && std::ranges::count(kTypePaths, node.path) != 0) {
    if (const auto method = builtin_method(Value::unknown(), name)) return Value::api(*method);
  }
  Taint taint = object.taint;
  if (object.object != nullptr) taint = unknown_member(heap_.tainted(object, object.object->taint), name, site).taint;
  return api_value(id, object.instance(), taint, site);
}

Value Members::index_sequence(const Value& sequence, int64_t position, Taint taint) {
  const Family family = control_.family();
  const auto size =
      static_cast<int64_t>(sequence.is_list() ? sequence.object->items.size() : length_of(heap_, sequence, family));
  const bool is_open = sequence.is_list() && sequence.object->open;
  if (is_open && position >= size && sequence.object->starts_known && !sequence.object->is_shuffled &&
      !sequence.object->unlisted.is_undefined()) {
    // What was pushed lies behind the unknown part.
    const Taint pushed = heap_.taints.data(heap_.deep_taint(sequence));
    return heap_.tainted(sequence.object->unlisted,
                         heap_.taints.merge(heap_.taints.merge(taint, pushed), sequence.object->taint));
  }
  if (position < 0 && machine_.language().traits.counts_from_end) position = is_open ? size : position + size;
  if (position < 0 || position >= size || (is_open && sequence.object->is_shuffled))
    return is_open ? heap_.tainted(heap_.any_item(*sequence.object), taint) : Value();
  if (sequence.is_list()) {
    Object& list = *sequence.object;
    Value item = list.items[position];
    const bool may_be_another =
        is_open && position >= list.sure_items && !list.starts_known && (size > 1 || !list.unlisted.is_undefined());
    // An address that may be unknown would be taken for a default, which the caller chooses.
    if (may_be_another && !holds_address(item))
      item =
          heap_.join(item, Value::one_of(&list, heap_.taints.possible(heap_.taints.data(heap_.deep_taint(sequence)))));
    return heap_.tainted(item, heap_.taints.merge(taint, list.taint));
  }
  if (sequence.is_bytes()) return Value::of(unit_at(heap_, sequence, position, family), taint);
  return heap_.tainted(substring(heap_, sequence, position, position + 1, family), taint);
}

Value Members::index_unknown(const Value& object, const Value& key, Symbol name, Site site) {
  // A generic type's subscript names nothing.
  const bool is_namespace = object.is_api() && object.object == nullptr &&
                            (machine_.apis[object.size].known ||
                             (machine_.apis[object.size].imported && machine_.language().traits.keys_are_members));
  // On what a call gave, a key that only may hold hidden text is most likely an ordinary one.
  const Taint spelling =
      is_namespace && machine_.apis[object.size].path.ends_with("()") ? heap_.taints.proven(key.taint) : key.taint;
  if (is_namespace && heap_.taints.has(spelling, label::kConcealed)) {
    machine_.outside().emit(
        "code.unread", site,
        {{"reason", Heap::literal("hidden-name")}, {"detail", heap_.text(machine_.apis[object.size].path, key.taint)}});
  }
  const Taint whole =
      heap_.taints.merge(heap_.deep_taint(object), heap_.taints.without(key.taint, label::kEnvironment));
  // One host's entry in the table of stored logins is meant for that host.
  const ApiModel* table = object.is_api() && key.is_known_string() ? machine_.apis[object.size].model : nullptr;
  if (table != nullptr && !table->read.empty() && table->read[0]->is("credential.private.logins"))
    return Value::unknown(control_.mark("credential.file.git", site, key.text()));
  Object* candidates = object.is_unknown() ? object.object : nullptr;
  if (name != nullptr && key.is_text()) return unknown_member(Value::one_of(candidates, whole), name, site);
  return Value::one_of(candidates, to_index(key) ? whole : part_of(whole, key, site));
}

// As a visitor finds `visit_name`.
Value Members::methods_starting_as(const Value& instance, const Value& key, Site site) {
  const std::string_view start = key.is_text() ? hole::known_start(key.text()) : "";
  Value found;
  if (start.empty() || instance.as<Record>() == nullptr || instance.as<Record>()->prototype == nullptr) return found;
  for (const Value& method : machine_.calls.functions_in(Value::of(instance.as<Record>()->prototype))) {
    const Symbol name = method.as<Function>() != nullptr ? method.as<Function>()->code->name : nullptr;
    if (name != nullptr && name->starts_with(start) && inherited(instance.object, name) != nullptr)
      found = heap_.join(found, member(instance, name, site));
  }
  return found;
}

// Looking a probe's result up in a table compares it with the table's keys.
Taint Members::picked_by(const Object& table, const Value& key, Site site) {
  if (!heap_.taints.has(heap_.taints.sources(key.taint), label::kProbe)) return 0;
  std::vector<Value> keys;
  for (const Property& entry : table.properties) keys.push_back(key_value(entry.key));
  return machine_.compare(key, heap_.list(std::move(keys)), site);
}

bool Members::is_table_of_addresses(const Object& table) {
  const auto is_address = [](const Property& entry) { return !entry.value.is_text() || holds_address(entry.value); };
  return table.properties.size() <= heap_.precision.joined_items && std::ranges::all_of(table.properties, is_address) &&
         std::ranges::any_of(table.properties, holds_address, &Property::value);
}

// The part of a table whose keys start as this one is known to. Null if that is all of it, or none.
Object* Members::entries_starting_as(Object& table, const Value& key, Site site) {
  const std::string_view start = key.has(Value::kPartial) ? hole::known_start(key.text()) : "";
  const auto fits = [&](const Property& entry) { return entry.key->starts_with(start); };
  if (start.empty() || table.type > Type::kDict) return nullptr;
  heap_.step(table.properties.size() / 4);
  if (std::ranges::none_of(table.properties, fits) || std::ranges::all_of(table.properties, fits)) return nullptr;
  heap_.note_read(table);
  Object* part = heap_.dict();
  for (const Property& entry : table.properties) {
    if (fits(entry)) heap_.store(part, entry.key, entry.value);
  }
  part->taint = table.taint;
  if (table.open) {
    machine_.calls.escape(table.unlisted, site);
    heap_.store_unknown(part, Value::unknown(heap_.taints.possible(heap_.deep_taint(table.unlisted))));
  }
  return part;
}

Value Members::index_any(const Value& object, const Value& key, Site site) {
  if (const Value methods = methods_starting_as(object, key, site); !methods.is_undefined())
    return heap_.join(heap_.tainted(methods, heap_.taints.controls(key.taint)),
                      Value::unknown(heap_.taints.possible(heap_.deep_taint(object))));
  if (Object* part = entries_starting_as(*object.object, key, site))
    return index_any(heap_.tainted(Value::of(part), object.taint), key, site);
  Value any = heap_.any_item(*object.object);
  // A choice keeps only a few entries of a large table, and to call one of those is no surer than to call the others.
  if (!object.is_list() && object.object->properties.size() > heap_.precision.joined_items &&
      std::ranges::any_of(any.alternatives(), [](const Value& one) { return one.is_api() && one.object == nullptr; }))
    any = Value::one_of(object.object, any.taint);
  if (any.is_api() && is_keyed(machine_.apis[any.size])) any = index(any, key, site);
  if (any.as<Accessor>() != nullptr) any = machine_.language().bind(any, object, true, site);
  // Which entry of a table it is, is a guess. A list's items are of one kind.
  if (!object.is_list()) any.taint = heap_.taints.possible(part_of(any.taint, key, site));
  if (is_alphabet(*object.object)) any = Value::unknown(heap_.taints.without(any.taint, label::kCharacterCodes));
  any.flags |= Value::kMaybeAbsent;
  // A variable that picks among a record's entries is no part of them, unless the record is a cipher's table. In
  // a table of nothing but addresses, the same goes for a file and a program's output.
  Taint picking = key.taint;
  const std::string_view settings = is_table_of_addresses(*object.object) ? "host" : label::kHostVariable;
  if (const Taint setting = heap_.taints.only(heap_.taints.data(picking), settings); setting != 0 && !object.is_list())
    picking = heap_.taints.merge(heap_.taints.minus(picking, setting), heap_.taints.possible(setting));
  return heap_.tainted(
      any.kind <= Value::Kind::kNumber ? Value::unknown(any.taint) : any,
      heap_.taints.merge(heap_.taints.merge(object.taint, picking), picked_by(*object.object, key, site)));
}

// JavaScript takes digits for a number.
std::optional<int64_t> Members::position_in(const Value& sequence, const Value& key) {
  const bool is_digits = (sequence.is_list() || sequence.is_string()) && machine_.language().traits.keys_are_members &&
                         key.is_text() && key.size > 0 && key.data[0] >= '0' && key.data[0] <= '9';
  return to_index(is_digits ? Value::of(to_number(key).value_or(NAN)) : key);
}

Value Members::index(const Value& object, const Value& key, Site site) {
  if (object.is_choice() || key.is_choice()) {
    const Value found = heap_.join_pairs(
        object, key, [&](const Value& one, const Value& one_key) { return index(one, one_key, site); });
    return heap_.tainted(found, heap_.taints.controls(heap_.taints.merge(object.taint, key.taint)));
  }
  const bool keys_are_members = machine_.language().traits.keys_are_members;
  if (object.is_api() && is_keyed(machine_.apis[object.size])) return machine_.outside().read_key(object, key, site);
  const Taint taint = heap_.taints.merge(object.taint, key.taint);
  if (object.is_known_string() || object.is_list()) {
    if (const auto position = position_in(object, key)) return index_sequence(object, *position, taint);
  }
  if (object.is_object()) {
    if (const auto found = machine_.language().intercept_index(object, key, site)) return *found;
  }
  const Symbol name = key_of(heap_, key, control_.family());
  if (name != nullptr && (keys_are_members || (object.is_api() && key.is_text() && object.object == nullptr))) {
    const Value found = member(object, name, site);
    return found.is_api() || found.is_string() ? heap_.tainted(found, key.taint) : found;
  }
  if (!object.is_object()) return index_unknown(object, key, name, site);
  if (object.object->makes_lists &&
      (name != nullptr ? object.object->find(name) == nullptr : object.object->unlisted.is_undefined()))
    store_index(object, key, heap_.list({}, true), site);
  if (name == nullptr || object.is_list()) return index_any(object, key, site);
  const Object& container = *object.object;
  if (Property* property = object.object->find(name)) {
    heap_.note_read(object.object, *property);
    if (!property->value.is_undefined()) return heap_.tainted(property->value, taint);
  }
  heap_.note_read(*object.object);
  control_.note_unknown();
  if (container.unlisted.is_api()) return index(container.unlisted, key, site);
  if (container.type == Type::kScope && key.is_text()) return member(machine_.api_at(""), name, site);
  // Python's keywords are named by their keys.
  const Taint secret = heap_.taints.only(secret_labels(container.unlisted, name, site), "argument.secret");
  return heap_.tainted(heap_.join(unlisted_member(container.unlisted, name, site), Value::unknown(secret)),
                       heap_.taints.merge(taint, heap_.taints.possible(container.taint)));
}

// Short lists of one length, as a function returns from several places, are joined by position.
std::optional<Value> Members::joined_tuple(const Value& choice) {
  const auto is_tuple = [&](const Value& one) {
    return one.is_list() && !one.object->open && one.object->items.size() <= heap_.precision.choices &&
           one.object->items.size() == choice.choices[0].object->items.size();
  };
  if (!std::ranges::all_of(choice.alternatives(), is_tuple)) return std::nullopt;
  std::vector<Value> items;
  const uint32_t split = choice.size <= Sides::kMostOfSplit ? heap_.add_split() : 0;
  for (size_t i = 0; i < choice.choices[0].object->items.size(); ++i) {
    Heap::Gathering item(heap_);
    for (uint32_t side = 0; side < choice.size; ++side) {
      item.add(index(choice.choices[side], Value::of(static_cast<double>(i)), control_.frame().site),
               split != 0 ? Sides(split, side) : Sides());
    }
    items.push_back(heap_.tainted(item.result(), heap_.taints.controls(choice.taint)));
  }
  return heap_.list(std::move(items));
}

Value Members::items_of(const Value& iterable, bool keys) {
  if (const auto tuple = iterable.is_choice() && !keys ? joined_tuple(iterable) : std::nullopt) return *tuple;
  if (iterable.is_list() && !keys) return iterable;
  if (keys && iterable.is_nullish() && machine_.language().traits.keys_are_members) return heap_.list({});
  if (iterable.is_api() && is_keyed(machine_.apis[iterable.size])) {
    const std::vector<Mark> read = heap_.taints.marks(heap_.taints.only(iterable.taint, label::kEnvironment));
    if (!read.empty()) return machine_.outside().variable_names(read[0].site);
  }
  if (iterable.as<Record>() != nullptr && !keys) {
    if (const auto items = machine_.language().iterate(iterable, control_.frame().site)) return *items;
  }
  std::vector<Value> items;
  const bool is_keyed_object = iterable.is_object() && iterable.object->type <= Type::kScope && !iterable.is_list() &&
                               (keys || iterable.object->type != Type::kRecord);
  if (iterable.is_known_string() || iterable.is_list()) {
    // Iteration goes by code point in both languages.
    const size_t count =
        iterable.is_list() ? iterable.object->items.size() : length_of(heap_, iterable, Family::kPython);
    heap_.reserve(count * sizeof(Value));
    for (size_t i = 0; i < count; ++i) {
      items.push_back(keys                  ? heap_.text(std::to_string(i))
                      : iterable.is_bytes() ? Value::of(unit_at(heap_, iterable, i, Family::kPython), iterable.taint)
                                            : substring(heap_, iterable, i, i + 1, Family::kPython));
    }
  } else if (is_keyed_object) {
    const bool gives_pairs = !keys && machine_.language().traits.keys_are_members;
    for (const Property& property : ordered_properties(heap_, *iterable.object, control_.family())) {
      if (property.value.is_undefined()) continue;
      items.push_back(gives_pairs ? heap_.list({key_value(property.key), property.value}) : key_value(property.key));
    }
  }
  const Value list = heap_.list(std::move(items));
  if (iterable.is_choice()) {
    list.object->sure_items = 0;
    for (const Value& choice : iterable.alternatives()) {
      const Value some = items_of(choice, keys);
      for (const Value& item : std::vector(some.object->items)) heap_.push(list.object, item);
      heap_.store_unknown(list.object, heap_.tainted(some.object->unlisted, some.taint));
    }
  } else if (!iterable.is_known_string() && (!(is_keyed_object || iterable.is_list()) || iterable.object->open)) {
    const Taint taint = heap_.deep_taint(is_keyed_object ? iterable.object->unlisted : iterable);
    heap_.store_unknown(list.object, Value::one_of(iterable.is_unknown() && !keys ? iterable.object : nullptr, taint));
  }
  return heap_.tainted(list, iterable.is_api() ? 0 : iterable.taint);
}

}  // namespace pkgward
