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

bool names_secret(Machine& machine, std::string_view text) {
  constexpr size_t kLongestName = 64;
  if (text.size() > kLongestName || !contains(text, "_") ||
      text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != std::string_view::npos)
    return false;
  return std::ranges::any_of(machine.models.vocabulary().source(Channel::kEnv, text).labels,
                             [](const Label* label) { return label->is("credential"); });
}

// The functions that a value gives its holder: itself, its methods, or the entries of a small table or list and of
// the records in that list.
std::vector<Function*> functions_of(const Value& part) {
  constexpr size_t kMostMethodsOfPart = 8;
  if (Function* function = part.as<Function>()) return {function};
  if (!part.is_object() || part.object->type > Object::Type::kList) return {};
  const Record* record = part.as<Record>();
  const Object& table = record != nullptr && record->prototype != nullptr ? *record->prototype : *part.object;
  std::vector<Function*> functions;
  if (table.properties.size() + table.items.size() > kMostMethodsOfPart) return functions;
  for (const Property& entry : table.properties) functions.push_back(entry.value.as<Function>());
  for (const Value& item : table.items) {
    functions.push_back(item.as<Function>());
    if (item.as<Record>() == nullptr || item.object->properties.size() > kMostMethodsOfPart) continue;
    for (const Property& field : item.object->properties) functions.push_back(field.value.as<Function>());
  }
  std::erase(functions, nullptr);
  return functions;
}

uint64_t code_hash(const Function& function) { return mix_hash(0, std::bit_cast<uint64_t>(function.code)); }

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
    uint64_t hash = taints.kinds(
        taints.merge(taints.proven(taints.secrets(value.taint)),
                     value.is_unknown() && taints.data(value.taint) == 0 ? taints.telling(value.taint) : 0));
    for (const Value& one : value.alternatives()) {
      hash += fixed_target(machine_, one);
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

  static Reach nearer(Reach a, Reach b) { return {std::min(a.sink, b.sink), std::min(a.source, b.source)}; }

  // A hash of the functions that an object was given, if they have a sink or a source and complete a chain. `own` gives
  // the reach of the code that uses them.
  uint64_t parts_in(const Object& object, FunctionRef<Reach()> own) {
    if (object.properties.size() > kMostFields) return 0;
    uint64_t hash = 0;
    Reach nearest;
    for (const Property& entry : std::vector(object.properties)) {
      for (Function* function : functions_of(entry.value)) {
        nearest = nearer(nearest, slice_.reach_of(*function));
        hash += code_hash(*function);
      }
    }
    if (nearest.sink != 0 && nearest.source != 0) return 0;
    nearest = nearer(nearest, own());
    return nearest.sink == 0 && nearest.source == 0 ? hash : 0;
  }

  Reach reach_of_methods(Object& prototype) {
    Reach nearest;
    for (Function* method : methods_of(prototype)) nearest = nearer(nearest, slice_.reach_of(*method));
    return nearest;
  }

  bool is_near_sink(Function& function) { return slice_.reach_of(function).sink <= Reach::kNear; }

  bool is_new(const void* kind, uint64_t fixed) {
    return fixed != 0 && seen_.insert(mix_hash(fixed, std::bit_cast<uint64_t>(kind))).second;
  }

  void add_instance(Record& instance) {
    if (instance.prototype != nullptr) {
      const uint64_t parts = parts_in(instance, [&] { return reach_of_methods(*instance.prototype); });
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
    const Scope& scope = *closure.scope;
    const bool has_twin = !codes_.insert(closure.code).second;
    if (!has_twin || scope.module != nullptr || scope.properties.size() > kMostFields) return;
    const uint64_t parts = scope.properties.size() <= kMostVariablesOfMaker
                               ? parts_in(scope, [&] { return slice_.reach_of(closure); })
                               : 0;
    const uint64_t fixed = parts + fixed_in(scope, 1) + fixed_in(closure.lexical_this, 1);
    if (is_new(closure.code, fixed) && (parts != 0 || is_near_sink(closure))) found_.push_back({&closure});
  }

  void add_bound(Bound& bound) {
    Function* target = bound.target.as<Function>();
    if (target == nullptr) return;
    // An instance is a variant already.
    const auto fixed_by = [&](const Value& given) {
      const Record* record = given.as<Record>();
      return record != nullptr && record->prototype != nullptr ? 0 : fixed_in(given, 1) + chain_ends_in(slice_, given);
    };
    uint64_t fixed = fixed_by(bound.receiver);
    for (const Value& argument : bound.arguments) fixed += fixed_by(argument);
    for (const auto& [name, argument] : bound.keywords) fixed += fixed_in(argument, 1);
    if (is_new(target->code, fixed) && slice_.reach_of(*target).sink < 2 * Reach::kGuess)
      found_.push_back({target, &bound});
  }

  // By a field, by a nested class, by a short method that has a source or overrides one with a sink, or by another
  // base.
  bool completes_base(const Class& type) {
    constexpr uint32_t kLongestGetter = 300;
    const auto overrides = [&](Symbol name) {
      return std::ranges::any_of(type.bases, [&](const Value& base) {
        return base.as<Class>() != nullptr && machine_.members.inherited(base.object, name) != nullptr;
      });
    };
    const auto has_end = [&](const Property& member) {
      const Accessor* accessor = member.value.as<Accessor>();
      Function* method = (accessor != nullptr ? accessor->getter : member.value).as<Function>();
      return method != nullptr && method->code->end - method->code->begin <= kLongestGetter &&
             (slice_.reach_of(*method).source <= Reach::kNextTo ||
              (slice_.reach_of(*method).sink == 0 && overrides(member.key)));
    };
    const auto bases = std::ranges::count_if(type.bases, &Value::is_callable);
    const auto completes = [&](const Property& member) {
      const Class* inner = member.value.as<Class>();
      return inner != nullptr ? fixed_in(*inner, 1) != 0 : has_end(member);
    };
    return bases > 1 ||
           (bases == 1 && (fixed_in(type, 2) != 0 || std::ranges::any_of(std::vector(type.properties), completes)));
  }

  const std::vector<Function*>& methods_of(Object& prototype) {
    const auto [entry, is_first] = methods_.try_emplace(&prototype);
    if (is_first) entry->second = machine_.classes.methods_of(prototype);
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

uint64_t fixed_target(Machine& machine, const Value& value) {
  static const RE2 host_or_command(R"(([a-z0-9-]+\.)+([a-z]{3,7}|io|co|me|ru|cn|sh|[0-9]+)|[a-z]+ \S.*/.*)",
                                   RE2::Latin1);
  const Value& whole = value.instance() != nullptr ? value.instance()->text : value;
  if (!whole.is_text()) return 0;
  const std::string_view text = whole.text().substr(0, kTellingBytes);
  const bool is_target = holds_address(whole) || (text.starts_with(hole::kHome) && text.size() > hole::kSize) ||
                         text.starts_with("~/") ||
                         (contains_any(text, "./") ? RE2::FullMatch({text.data(), text.size()}, host_or_command)
                                                   : names_secret(machine, text));
  return is_target ? keyed_hash(text) : 0;
}

uint64_t chain_ends_in(Slice& slice, const Value& part) {
  uint64_t hash = 0;
  for (Function* function : functions_of(part)) {
    const Reach reach = slice.reach_of(*function);
    if (reach.sink == 0 || reach.source == 0) hash += code_hash(*function);
  }
  return hash;
}

Variants find_variants(Machine& machine, Slice& slice) { return Finder(machine, slice).find(); }

}  // namespace pkgward
