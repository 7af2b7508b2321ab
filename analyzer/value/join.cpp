#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/value/heap.h"

namespace pkgward {
namespace {

bool is_absence(const Value& value) {
  return value.is_nullish() || (value.kind == Value::Kind::kBool && value.number == 0);
}

}  // namespace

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
    case Value::Kind::kUnknown:
      return a.object == b.object;
    case Value::Kind::kApi:
      return a.size == b.size && a.object == b.object;
    case Value::Kind::kChoice:
      return a.choices == b.choices;
    default:
      return true;
  }
}

Taint Heap::shared_labels(const Value& value, std::string_view prefix) {
  if (!value.is_choice() || !taints.has(value.taint, prefix)) return value.taint;
  Taint own = 0;
  for (const Value& choice : value.alternatives()) own = taints.merge(own, taints.only(choice.taint, prefix));
  return taints.minus(value.taint, own);
}

Value Heap::join(const Value& a, const Value& b, bool widen, Draft* draft) {
  const Taint taint = taints.merge(a.taint, b.taint);
  const uint8_t absent = (a.flags | b.flags) & Value::kMaybeAbsent;
  const auto keep_one = [&](Value value, uint8_t flags) {
    const uint8_t all = (value.flags & ~Value::kUnaskedName) | flags;
    if (all != value.flags) value.flags = all;
    return value.with_taint(taint);
  };
  if (is_same(a, b) || (a.is_nullish() && b.is_nullish())) return keep_one(a, absent);
  const auto is_scalar = [](const Value& value) { return value.kind <= Value::Kind::kNumber || value.is_unknown(); };
  if (is_scalar(a) && is_scalar(b)) return join_unknown(a, b, taint);
  if (is_absence(a)) return keep_one(b, Value::kMaybeAbsent);
  if (is_absence(b)) return keep_one(a, Value::kMaybeAbsent);

  std::vector<Value>& choices = joined_;
  choices.clear();
  for (const Value* side : {&a, &b}) {
    const Taint shared = shared_labels(side->with_taint(shared_labels(*side)), label::kResponse);
    for (const Value& alternative : side->alternatives()) {
      Value choice = tainted(alternative.kind <= Value::Kind::kNumber ? Value::unknown() : alternative, shared);
      if (choice.has(Value::kUnaskedName)) choice.flags &= ~Value::kUnaskedName;
      const auto twin = std::ranges::find_if(choices, [&](const Value& other) {
        return is_same(choice, other) || (choice.is_unknown() && other.is_unknown());
      });
      if (twin == choices.end()) {
        choices.push_back(choice);
      } else if (choice.is_unknown()) {
        *twin = join_unknown(*twin, choice, taints.merge(twin->taint, choice.taint));
      } else {
        twin->taint = taints.merge(twin->taint, choice.taint);
      }
    }
  }
  const auto is_unchanged = [](const Value& one, const Value& old) {
    return is_same(one, old) && one.taint == old.taint && one.flags == old.flags;
  };
  if (!widen && a.is_choice() && !a.has_sides() && std::ranges::equal(choices, a.alternatives(), is_unchanged))
    return keep_one(a, absent);
  return make_choice(choices, taint, absent, widen, draft);
}

void Heap::Gathering::add(const Value& one, const Sides& sides) {
  // What came before the first with sides has none.
  if (parts_.empty() && all_ && !sides.empty()) parts_.push_back({result(), {}});
  if (!parts_.empty() || !sides.empty()) parts_.push_back({one, sides});
  add(one);
}

Value Heap::Gathering::result() const {
  Value all = parts_.empty() ? all_.value_or(Value{}) : heap_.with_sides(*all_, {parts_.data(), parts_.size()});
  if (all.is_choice() && all.choices == draft_.data()) all.choices = heap_.keep({draft_.data(), draft_.size()});
  return all;
}

const Value* Heap::keep(std::span<const Value> choices) {
  auto* kept = static_cast<Value*>(arena_.allocate(choices.size_bytes(), alignof(Value)));
  std::ranges::uninitialized_copy(choices, std::span(kept, choices.size()));
  return kept;
}

Value Heap::join_unknown(const Value& a, const Value& b, Taint taint) {
  Object* first = a.is_unknown() ? a.object : nullptr;
  Object* second = b.is_unknown() ? b.object : nullptr;
  if (first == nullptr || second == nullptr || first == second)
    return Value::one_of(first != nullptr ? first : second, taint);
  return Value::one_of(list({a, b}).object, taint);
}

// A whole address, or a line that has one, says more than any other text.
bool holds_address(const Value& value) {
  constexpr size_t kSearchedBytes = 256;
  return value.is_text() && value.text().substr(0, kSearchedBytes).find("://") != std::string_view::npos;
}

bool may_be_code(const Value& value) {
  constexpr size_t kShortestEncoded = 16;
  constexpr size_t kLongestName = 128;
  if (!value.is_string()) return false;
  const std::string_view text = value.text();
  return text.size() > kLongestName || contains_any(text, " \t(;|$%\\") ||
         (text.size() >= kShortestEncoded && !contains_any(text, ".-_@") && contains_any(text, "0123456789"));
}

void Heap::widen_texts(std::vector<Value>& choices, Taint taint) {
  // One address of each host stays, as far as there is room, and then a second if there are few.
  boost::container::small_vector<Value, 16> texts;
  std::ranges::copy_if(choices, std::back_inserter(texts), &Value::is_text);
  std::erase_if(choices, [](const Value& choice) { return choice.is_text(); });
  boost::container::small_vector<std::string_view, 8> origins;
  for (const bool is_spare : {false, true}) {
    const auto is_kept = [&](const Value& text) {
      const std::string_view origin = holds_address(text) ? split_url(text.text()).authority : "";
      if (origin.empty() || (!is_spare && std::ranges::count(origins, origin) != 0)) return false;
      if (origins.size() >= (is_spare ? precision.choices / 4 : precision.choices * 3 / 4)) {
        if (!is_spare) taint = taints.merge(taint, approximated_);
        return false;
      }
      origins.push_back(origin);
      choices.push_back(text);
      return true;
    };
    texts.erase(std::remove_if(texts.begin(), texts.end(), is_kept), texts.end());
  }
  if (texts.size() == 1) choices.push_back(texts[0]);
  if (texts.size() < 2) return;
  std::string_view start = texts[0].text();
  for (const Value& text : texts)
    start = start.substr(0, std::ranges::mismatch(start, text.text()).in1 - start.begin());
  while (!start.empty() && (start.back() & 0x80) != 0 &&
         hole::find(start.substr(start.size() - std::min(start.size(), hole::kSize))) != 0) {
    start.remove_suffix(1);
  }
  if (std::ranges::any_of(texts, may_be_code)) taint = taints.merge(taint, approximated_);
  const auto has_operator = [&](const Value& text) { return contains_any(text.text().substr(start.size()), "|;&`"); };
  if (std::ranges::any_of(texts, has_operator)) taint = taints.merge(taint, lost_operator_);
  Value widened = concat(literal(start, taint), literal(hole::kUnknown));
  // Paths in several folders are still paths, and no command.
  const auto is_path = [](const Value& text) {
    return text.text().find('/') != std::string_view::npos && text.text().find(' ') == std::string_view::npos;
  };
  if (start.empty() && std::ranges::all_of(texts, is_path) && std::ranges::none_of(texts, holds_address))
    widened = concat(concat(widened, literal("/")), literal(hole::kUnknown));
  choices.push_back(widened);
}

Value Heap::make_choice(std::vector<Value>& choices, Taint taint, uint8_t flags, bool widen, Draft* draft) {
  if ((widen || choices.size() > precision.choices) && std::ranges::count_if(choices, &Value::is_text) > 1)
    widen_texts(choices, taint);
  if (choices.size() > precision.choices) {
    // APIs, functions and texts are kept longest, since only they can be an effect or its target.
    const auto kept = std::ranges::stable_partition(choices, [](const Value& choice) { return !choice.is_unknown(); });
    std::stable_partition(choices.begin(), kept.begin(),
                          [](const Value& choice) { return !choice.is_object() || choice.is_callable(); });
    const auto first = choices.begin() + std::min<ptrdiff_t>(static_cast<ptrdiff_t>(precision.choices / 2),
                                                             kept.begin() - choices.begin());
    const Value rest = list({first, choices.end()});
    choices.erase(first, choices.end());
    choices.push_back(Value::one_of(rest.object, taints.merge(taint, taints.possible(deep_taint(rest)))));
  }
  for (const Value& choice : choices) taint = taints.merge(taint, choice.taint);
  Value joined = choices[0];
  if (choices.size() > 1) {
    reserve(choices.size() * sizeof(Value));
    if (draft != nullptr) draft->assign(choices.begin(), choices.end());
    joined = {.kind = Value::Kind::kChoice, .size = static_cast<uint32_t>(choices.size())};
    joined.choices = draft != nullptr ? draft->data() : keep(choices);
  }
  joined.flags |= flags;
  return tainted(joined, taint);
}

Value Heap::any_item(Object& container) {
  Value any = container.unlisted;
  size_t count = 0;
  Taint rest = container.taint;
  bool loses_text = false;
  bool loses_objects = false;
  const auto add = [&](const Value& item) {
    if (++count <= precision.joined_items) {
      any = join(any, item);
      return;
    }
    rest = taints.merge(rest, item.taint);
    loses_text = loses_text || may_be_code(item);
    loses_objects = loses_objects || item.kind >= Value::Kind::kObject;
  };
  for (const Value& item : container.items) add(item);
  if (container.type != Object::Type::kList) {
    for (const Property& property : container.properties) add(property.value);
  }
  step(count / 4);
  if (loses_objects && container.type == Object::Type::kList)
    rest = taints.merge(rest, taints.possible(taints.data(deep_taint(Value::of(&container)))));
  if (container.open || count > precision.joined_items || any.is_nullish())
    any = join(any, Value::one_of(loses_objects ? &container : nullptr, loses_text ? approximated_ : 0));
  return tainted(any, rest);
}

}  // namespace pkgward
