#include "analyzer/explore/variants.h"

#include <re2/re2.h>

#include <algorithm>
#include <bit>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kTellingBytes = 256;

class Finder {
 public:
  Finder(Machine& machine, Slice& slice) : machine_(machine), heap_(machine.heap), slice_(slice) {}

  Variants find() {
    visit_all<Record>([&](Record& instance) { add_instance(instance); });
    visit_all<Function>([&](Function& closure) { add_closure(closure); });
    visit_all<Bound>([&](Bound& bound) { add_bound(bound); });
    sort_from(0);
    // Last, since a subclass only may supply what its base needs.
    const size_t fixed = found_.size();
    visit_all<Class>([&](Class& type) {
      if (completes_base(type)) add_methods(type, type, false);
    });
    sort_from(fixed);
    return {std::move(found_), heap_.steps() <= last_step_};
  }

 private:
  // By index, since the slice may add to the heap.
  template <typename Type, typename Visit>
  void visit_all(Visit visit) {
    for (size_t i = 0; i < heap_.all<Type>().size() && heap_.steps() <= last_step_; ++i) visit(heap_.all<Type>()[i]);
  }

  void sort_from(size_t first) {
    std::ranges::stable_sort(std::span(found_).subspan(first), {},
                             [&](const Variant& variant) { return slice_.reach_of(*variant.function).sink; });
  }

  // A hash of the targets and the gravest data in a value, and in the small records and lists that it leads to. Zero if
  // it has none.
  uint64_t fixed_in(const Value& value, int depth) {
    constexpr size_t kMostEntries = 32;
    Taints& taints = heap_.taints;
    const Taint grave =
        taints.merge(taints.only(value.taint, "credential"), taints.only(value.taint, label::kEnvironment));
    uint64_t hash = taints.kinds(taints.merge(
        taints.proven(grave), value.is_unknown() && taints.data(value.taint) == 0 ? taints.telling(value.taint) : 0));
    for (const Value& one : value.alternatives()) {
      if (is_fixed_target(one)) hash += TextHash()(one.text().substr(0, kTellingBytes));
      if (depth > 0 && one.is_object() && one.object->type <= Object::Type::kList &&
          one.object->properties.size() + one.object->items.size() <= kMostEntries)
        hash += fixed_in(*one.object, depth - 1);
    }
    return hash;
  }

  uint64_t fixed_in(const Object& object, int depth) {
    heap_.step(1 + (object.properties.size() + object.items.size()) / 4);
    uint64_t hash = fixed_in(object.unlisted, 0);
    for (const Property& entry : object.properties) hash += fixed_in(entry.value, depth);
    for (const Value& item : object.items) hash += fixed_in(item, depth);
    return hash;
  }

  // A hash of the functions and instances in an object, if one of them has a sink and one a source.
  uint64_t parts_in(const Object& object) {
    const auto is_part = [](const Property& entry) {
      const Record* instance = entry.value.as<Record>();
      return entry.value.as<Function>() != nullptr || (instance != nullptr && instance->prototype != nullptr);
    };
    if (object.properties.size() > kMostFields || std::ranges::count_if(object.properties, is_part) < 2) return 0;
    uint64_t hash = 0;
    Reach nearest;
    const auto add = [&](const Property& entry) {
      Function* function = entry.value.as<Function>();
      if (function == nullptr) return;
      const Reach reach = slice_.reach_of(*function);
      nearest = {std::min(nearest.sink, reach.sink), std::min(nearest.source, reach.source)};
      hash += mix_hash(0, std::bit_cast<uint64_t>(function->code));
    };
    for (const Property& entry : std::vector(object.properties)) {
      add(entry);
      const Record* part = entry.value.as<Record>();
      if (part != nullptr && part->prototype != nullptr && part->prototype->properties.size() <= kMostMethodsOfPart)
        std::ranges::for_each(std::vector(part->prototype->properties), add);
    }
    return nearest.sink == 0 && nearest.source == 0 ? hash : 0;
  }

  bool is_near_sink(Function& function) { return slice_.reach_of(function).sink <= Reach::kNear; }

  bool is_new(const void* kind, uint64_t fixed) {
    return fixed != 0 && seen_.insert(mix_hash(fixed, std::bit_cast<uint64_t>(kind))).second;
  }

  void add_instance(Record& instance) {
    if (instance.prototype != nullptr) {
      const uint64_t parts = parts_in(instance);
      if (is_new(instance.prototype, parts + fixed_in(instance, 2)))
        add_methods(instance, *instance.prototype, parts != 0);
    }
    // Methods that were copied to it.
    for (size_t i = 0; i < instance.properties.size() && instance.constructor == nullptr; ++i) {
      Function* method = instance.properties[i].value.as<Function>();
      if (method != nullptr && method->owner != nullptr && method->owner != &instance && !method->code->arrow &&
          instance.properties.size() <= kMostFields && is_new(method, fixed_in(instance, 0)) && is_near_sink(*method))
        found_.push_back({method, &instance});
    }
  }

  void add_closure(Function& closure) {
    const bool has_twin = !codes_.insert(closure.code).second;
    if (has_twin && closure.scope->module == nullptr && closure.scope->properties.size() <= kMostFields &&
        is_new(closure.code,
               fixed_in(*closure.scope, 1) +
                   (closure.scope->properties.size() <= kMostVariablesOfMaker ? parts_in(*closure.scope) : 0)) &&
        is_near_sink(closure))
      found_.push_back({&closure});
  }

  void add_bound(Bound& bound) {
    Function* target = bound.target.as<Function>();
    if (target == nullptr) return;
    uint64_t fixed = 0;
    for (const Value& argument : bound.arguments) fixed += argument.is_object() ? 0 : fixed_in(argument, 0);
    for (const auto& [name, argument] : bound.keywords) fixed += fixed_in(argument, 1);
    if (is_new(target->code, fixed) && slice_.reach_of(*target).sink < 2 * Reach::kGuess)
      found_.push_back({target, &bound});
  }

  // By a field, by a short method that has a source, or by another base.
  bool completes_base(const Class& type) {
    constexpr uint32_t kLongestGetter = 300;
    const auto has_source = [&](const Property& member) {
      const Accessor* accessor = member.value.as<Accessor>();
      Function* method = (accessor != nullptr ? accessor->getter : member.value).as<Function>();
      return method != nullptr && method->code->end - method->code->begin <= kLongestGetter &&
             slice_.reach_of(*method).source == 0;
    };
    const auto bases = std::ranges::count_if(type.bases, &Value::is_callable);
    return bases > 1 ||
           (bases == 1 && (fixed_in(type, 2) != 0 || std::ranges::any_of(std::vector(type.properties), has_source)));
  }

  // The inherited ones too.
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
      if (method == nullptr || method->owner == nullptr || method->binding == Function::Binding::kStatic) continue;
      const Symbol name = method->code->name;
      if (name != nullptr && (*name == "constructor" || *name == "__init__" || *name == ir::kFieldsMember)) continue;
      const Property* chosen = name != nullptr ? machine_.members.inherited(&prototype, name) : nullptr;
      if (chosen != nullptr && chosen->value.as<Function>() != method) continue;
      entry->second.push_back(method);
    }
    return entry->second;
  }

  // The words of a method do not show the sink of a part that it was given.
  void add_methods(Object& receiver, Object& prototype, bool has_parts) {
    for (Function* method : methods_of(prototype)) {
      heap_.step();
      // The agenda has run a sample's own methods, but not those that it inherits.
      const bool has_run =
          method->owner == &prototype && (&receiver == &prototype || machine_.driver.is_sample(receiver));
      const bool fits = method->binding == Function::Binding::kInstance || &receiver == &prototype;
      if (fits && !has_run && (has_parts || slice_.reach_of(*method).sink < 2 * Reach::kGuess))
        found_.push_back({method, &receiver});
    }
  }

  // A step of the search costs far less than one of a run.
  static constexpr uint64_t kSearchStepsForOne = 16;
  static constexpr size_t kMostFields = 32;
  static constexpr size_t kMostMethodsOfPart = 8;
  static constexpr size_t kMostVariablesOfMaker = 4;

  Machine& machine_;
  Heap& heap_;
  Slice& slice_;
  uint64_t last_step_ = heap_.steps() + kSearchStepsForOne * heap_.precision.variant_steps;
  std::vector<Variant> found_;
  FlatSet<uint64_t> seen_;
  FlatSet<const ir::Function*> codes_;
  std::unordered_map<const Object*, std::vector<Function*>> methods_;
};

}  // namespace

bool is_fixed_target(const Value& value) {
  static const RE2 host_or_command(R"(([a-z0-9-]+\.)+([a-z]{3,7}|io|co|me|ru|cn|sh|[0-9]+)|[a-z]+ \S.*/.*)",
                                   RE2::Latin1);
  if (!value.is_text()) return false;
  const std::string_view text = value.text().substr(0, kTellingBytes);
  if (holds_address(value) || (text.starts_with(hole::kHome) && text.size() > hole::kSize)) return true;
  return text.find_first_of("./") != std::string_view::npos &&
         RE2::FullMatch({text.data(), text.size()}, host_or_command);
}

Variants find_variants(Machine& machine, Slice& slice) { return Finder(machine, slice).find(); }

}  // namespace pkgward
