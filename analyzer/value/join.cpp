#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/value/heap.h"

namespace pkgward {
namespace {

constexpr size_t kMostChoices = 8;

bool is_absence(const Value& value) {
  return value.is_nullish() || (value.kind == Value::Kind::kBool && value.number == 0);
}

bool is_same(const Value& a, const Value& b) {
  if (a.kind != b.kind) return false;
  switch (a.kind) {
    case Value::Kind::kBool:
    case Value::Kind::kNumber:
      return a.number == b.number;
    case Value::Kind::kText:
    case Value::Kind::kBytes:
      return a.size == b.size && (a.data == b.data || a.text() == b.text());
    case Value::Kind::kObject:
      return a.object == b.object;
    case Value::Kind::kApi:
      return a.size == b.size && a.object == b.object;
    case Value::Kind::kChoice:
      return a.choices == b.choices;
    default:
      return true;
  }
}

}  // namespace

Value Heap::join(const Value& a, const Value& b, bool widen) {
  const Taint taint = taints.merge(a.taint, b.taint);
  const uint8_t absent = (a.flags | b.flags) & Value::kMaybeAbsent;
  const auto keep_one = [&](Value value, uint8_t flags) {
    value.taint = taint;
    value.flags |= flags;
    return value;
  };
  if (is_same(a, b) || (a.is_nullish() && b.is_nullish())) return keep_one(a, absent);
  const auto is_scalar = [](const Value& value) { return value.kind <= Value::Kind::kNumber || value.is_unknown(); };
  if (is_scalar(a) && is_scalar(b)) return Value::unknown(taint);
  if (is_absence(a)) return keep_one(b, Value::kMaybeAbsent);
  if (is_absence(b)) return keep_one(a, Value::kMaybeAbsent);

  std::vector<Value> choices;
  for (const Value* side : {&a, &b}) {
    for (const Value& alternative : side->alternatives()) {
      const Value choice = tainted(is_scalar(alternative) ? Value::unknown() : alternative, side->taint);
      const auto twin = std::ranges::find_if(choices, [&](const Value& other) { return is_same(choice, other); });
      if (twin == choices.end()) {
        choices.push_back(choice);
      } else {
        twin->taint = taints.merge(twin->taint, choice.taint);
      }
    }
  }
  return make_choice(choices, taint, absent, widen);
}

Value Heap::make_choice(std::vector<Value>& choices, Taint taint, uint8_t flags, bool widen) {
  if ((widen || choices.size() > kMostChoices) && std::ranges::count_if(choices, &Value::is_text) > 1) {
    std::string_view start = std::ranges::find_if(choices, &Value::is_text)->text();
    for (const Value& choice : choices) {
      if (choice.is_text()) start = start.substr(0, std::ranges::mismatch(start, choice.text()).in1 - start.begin());
    }
    while (!start.empty() && (start.back() & 0x80) != 0 &&
           hole::find(start.substr(start.size() - std::min(start.size(), hole::kSize))) != 0) {
      start.remove_suffix(1);
    }
    std::erase_if(choices, [](const Value& choice) { return choice.is_text(); });
    choices.push_back(concat(literal(start, taint), literal(hole::kUnknown)));
  }
  if (choices.size() > kMostChoices) {
    // APIs and functions are kept longest, since a call through them is what must not be missed.
    std::ranges::stable_partition(choices, [](const Value& choice) { return choice.is_api() || choice.is_callable(); });
    Taint dropped = 0;
    for (size_t i = kMostChoices - 1; i < choices.size(); ++i)
      dropped = taints.merge(dropped, taints.blurred(deep_taint(choices[i])));
    choices.resize(kMostChoices - 1);
    std::erase_if(choices, [](const Value& choice) { return choice.is_unknown(); });
    choices.push_back(Value::unknown(taints.merge(taint, dropped)));
  }
  Value joined = choices[0];
  if (choices.size() > 1) {
    reserve(choices.size() * sizeof(Value));
    auto* kept = static_cast<Value*>(arena_.allocate(choices.size() * sizeof(Value), alignof(Value)));
    std::ranges::uninitialized_copy(choices, std::span(kept, choices.size()));
    joined = {.kind = Value::Kind::kChoice, .size = static_cast<uint32_t>(choices.size())};
    joined.choices = kept;
  }
  joined.flags |= flags;
  return tainted(joined, taint);
}

Value Heap::any_item(const Object& container) {
  constexpr size_t kMostJoined = 24;
  Value any = container.extra;
  size_t count = 0;
  Taint rest = container.taint;
  const auto add = [&](const Value& item) {
    if (++count <= kMostJoined) {
      any = join(any, item);
    } else {
      rest = taints.merge(rest, item.taint);
    }
  };
  for (const Value& item : container.items) add(item);
  if (container.type != Object::Type::kList) {
    for (const Property& property : container.properties) add(property.value);
  }
  step(count / 4);
  if (container.open || count > kMostJoined || any.is_nullish()) any = join(any, Value::unknown());
  return tainted(any, rest);
}

}  // namespace pkgward
