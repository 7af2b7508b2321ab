#include "analyzer/interp/machine.h"

namespace pkgward {
namespace {

class ShellSemantics final : public Semantics {
 public:
  explicit ShellSemantics(Machine& machine) : Semantics(machine, {.counts_from_end = true, .has_words = true}) {}

  Value global(const ir::Node& name, Site site) override { return machine_.outside().shell_variable(*name.name, site); }
};

}  // namespace

Value Semantics::global(const ir::Node& name, Site site) {
  return machine_.members.member(machine_.api_at(""), name.name, site);
}

Value Semantics::bind(const Value& found, const Value& object, bool /*is_own*/, Site site) {
  if (const Accessor* accessor = found.as<Accessor>()) {
    if (accessor->getter.is_undefined()) return Value::unknown();
    const std::vector<Value> arguments = traits.receiver_is_argument ? std::vector{object} : std::vector<Value>();
    return machine_.calls.call(accessor->getter, {.site = site, .args = arguments, .self = object});
  }
  return found.is_callable() ? found : machine_.heap.tainted(found, object.taint);
}

std::optional<Value> Semantics::call_hook(const Value& object, std::string_view name,
                                          std::initializer_list<Value> arguments, Site site) {
  const Symbol symbol = object.as<Record>() != nullptr ? machine_.heap.symbols.find(name) : nullptr;
  const Property* hook = symbol != nullptr ? machine_.members.inherited(object.as<Record>(), symbol) : nullptr;
  if (hook == nullptr || !hook->value.is_callable()) return std::nullopt;
  return machine_.calls.invoke(object, symbol, {.site = site, .args = arguments});
}

Value Semantics::drain(const Value& iterator, std::string_view next, std::string_view field, Site site) {
  if (iterator.is_list()) return iterator;
  Heap& heap = machine_.heap;
  std::vector<Value> known;
  std::optional<Value> rest;
  const auto take_step = [&] {
    return call_hook(iterator, next, {}, site).value_or(Value::unknown(heap.deep_taint(iterator)));
  };
  const auto item_of = [&](const Value& step) {
    return field.empty() ? step : machine_.members.member(step, machine_.symbol(field), site);
  };
  // On one side of a branch, since the consumer may take only some and leave the rest to another.
  machine_.control.fork(0, [&] {
    for (;;) {
      const Value step = take_step();
      const Value done = field.empty() ? Value() : machine_.members.peek(step, "done");
      if (done.kind != Value::Kind::kBool || known.size() == heap.precision.joined_items) {
        rest = item_of(step);
        return Value();
      }
      if (done.number != 0) return Value();
      known.push_back(item_of(step));
    }
  });
  // The branch has left the iterator's count unknown, so one more step stands for all the later ones.
  if (rest && !known.empty()) rest = heap.join(*rest, machine_.control.fork(0, [&] { return item_of(take_step()); }));
  const Value items = heap.list(std::move(known), rest.has_value());
  items.object->starts_known = rest.has_value() && !items.object->items.empty();
  if (rest) heap.store_unknown(items.object, *rest);
  return items;
}

void bind_words(Heap& heap, Scope& scope, std::span<const Value> words) {
  constexpr size_t kNumberedArguments = 9;
  for (size_t i = 0; i < std::min(words.size(), kNumberedArguments); ++i)
    heap.store(&scope, heap.symbols.intern(std::to_string(i + 1)), words[i]);
  const Value all = heap.list({words.begin(), words.end()});
  for (const std::string_view name : {"@", "*"}) heap.store(&scope, heap.symbols.intern(name), all);
}

std::unique_ptr<Semantics> shell_semantics(Machine& machine) { return std::make_unique<ShellSemantics>(machine); }

}  // namespace pkgward
