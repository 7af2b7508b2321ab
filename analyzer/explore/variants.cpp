#include "analyzer/explore/variants.h"

#include <algorithm>
#include <bit>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A hash of the addresses in an object, and in the records and lists that it holds. Zero if it has none.
uint64_t addresses_in(const Object& object, int depth = 2) {
  constexpr size_t kMostEntries = 32;
  constexpr size_t kHashedBytes = 256;
  uint64_t hash = 0;
  const auto add = [&](const Value& held, bool names_host) {
    for (const Value& one : held.alternatives()) {
      if (holds_address(one) || (names_host && one.is_known_string() && contains(one.text(), ".")))
        hash += TextHash()(one.text().substr(0, kHashedBytes));
      if (depth > 0 && one.is_object() && one.object->type <= Object::Type::kList &&
          one.object->properties.size() + one.object->items.size() <= kMostEntries)
        hash += addresses_in(*one.object, depth - 1);
    }
  };
  for (const Property& entry : object.properties) add(entry.value, contains(*entry.key, "host"));
  for (const Value& item : object.items) add(item, false);
  return hash;
}

// As a subclass supplies one to its base: in a field, or by a short method.
bool supplies_address(const Class& type) {
  constexpr uint32_t kLongestGetter = 300;
  const auto gives_address = [](const Property& member) {
    const Accessor* accessor = member.value.as<Accessor>();
    const Function* method = (accessor != nullptr ? accessor->getter : member.value).as<Function>();
    if (method == nullptr || method->code->end - method->code->begin > kLongestGetter) return false;
    return contains(method->module->unit->text().substr(method->code->begin, method->code->end - method->code->begin),
                    "://");
  };
  return std::ranges::any_of(type.bases, &Value::is_callable) &&
         (addresses_in(type) != 0 || std::ranges::any_of(type.properties, gives_address));
}

class Finder {
 public:
  Finder(Machine& machine, Slice& slice) : machine_(machine), slice_(slice) {}

  std::vector<Variant> find() {
    Heap& heap = machine_.heap;
    // By index, since the slice may add to the heap.
    for (size_t i = 0; i < heap.all<Record>().size(); ++i) {
      Record& instance = heap.all<Record>()[i];
      if (instance.prototype != nullptr && is_new(instance.prototype, addresses_in(instance)))
        add_methods(instance, *instance.prototype);
    }
    for (size_t i = 0; i < heap.all<Class>().size(); ++i) {
      if (Class& type = heap.all<Class>()[i]; supplies_address(type)) add_methods(type, type);
    }
    for (size_t i = 0; i < heap.all<Function>().size(); ++i) {
      Function& closure = heap.all<Function>()[i];
      const bool has_twin = !codes_.insert(closure.code).second;
      if (has_twin && closure.scope->module == nullptr && slice_.names_sink(closure) &&
          is_new(closure.code, addresses_in(*closure.scope, 1)))
        found_.push_back({&closure});
    }
    std::ranges::stable_sort(found_, {},
                             [&](const Variant& variant) { return slice_.reach_of(*variant.function).sink; });
    return std::move(found_);
  }

 private:
  bool is_new(const void* kind, uint64_t addresses) {
    return addresses != 0 && seen_.insert(mix_hash(addresses, std::bit_cast<uint64_t>(kind))).second;
  }

  // Those that may lead to a sink, the inherited ones too.
  const std::vector<Function*>& methods_of(Object& prototype) {
    const auto [entry, is_first] = methods_.try_emplace(&prototype);
    if (!is_first) return entry->second;
    const auto is_type = [&](Object& object) {
      const Record* record = object.as<Record>();
      return &object == &prototype || object.type == Object::Type::kClass || object.type == Object::Type::kFunction ||
             (record != nullptr && record->constructor != nullptr);
    };
    for (const Value& member : machine_.calls.functions_in(Value::of(&prototype), is_type)) {
      Function* method = member.as<Function>();
      if (method == nullptr || method->owner == nullptr || method->binding != Function::Binding::kInstance) continue;
      const Symbol name = method->code->name;
      if (name != nullptr && (*name == "constructor" || *name == "__init__" || *name == ir::kFieldsMember)) continue;
      const Property* chosen = name != nullptr ? machine_.members.inherited(&prototype, name) : nullptr;
      if (chosen != nullptr && chosen->value.as<Function>() != method) continue;
      if (slice_.reach_of(*method).sink < 2 * Reach::kGuess) entry->second.push_back(method);
    }
    return entry->second;
  }

  void add_methods(Object& receiver, Object& prototype) {
    for (Function* method : methods_of(prototype)) {
      // The agenda has run a sample's own methods, but not those that it inherits.
      const bool has_run =
          method->owner == &prototype && (&receiver == &prototype || machine_.driver.is_sample(receiver));
      if (!has_run) found_.push_back({method, &receiver});
    }
  }

  Machine& machine_;
  Slice& slice_;
  std::vector<Variant> found_;
  FlatSet<uint64_t> seen_;
  FlatSet<const ir::Function*> codes_;
  std::unordered_map<const Object*, std::vector<Function*>> methods_;
};

}  // namespace

std::vector<Variant> find_variants(Machine& machine, Slice& slice) { return Finder(machine, slice).find(); }

}  // namespace pkgward
