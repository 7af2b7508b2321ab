#include "analyzer/value/operators.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/value/format.h"

namespace pkgward {
namespace {

using ir::Operator;

std::optional<double> javascript_arithmetic(Operator oper, double a, double b) {
  const auto shift = [&] { return static_cast<uint32_t>(to_int32(b)) & 31U; };
  switch (oper) {
    case Operator::kAdd:
      return a + b;
    case Operator::kSubtract:
      return a - b;
    case Operator::kMultiply:
      return a * b;
    case Operator::kDivide:
      return b != 0 ? a / b : a * std::copysign(INFINITY, b);
    case Operator::kModulo:
      if (a >= 0 && a < 0x1p31 && b >= 1 && b < 0x1p31 && a == to_int32(a) && b == to_int32(b)) {
        return to_int32(a) % to_int32(b);
      }
      return std::fmod(a, b);
    case Operator::kPower:
      return std::pow(a, b);
    case Operator::kBitAnd:
      return to_int32(a) & to_int32(b);
    case Operator::kBitOr:
      return to_int32(a) | to_int32(b);
    case Operator::kBitXor:
      return to_int32(a) ^ to_int32(b);
    case Operator::kShiftLeft:
      return static_cast<int32_t>(static_cast<uint32_t>(to_int32(a)) << shift());
    case Operator::kShiftRight:
      return to_int32(a) >> shift();
    case Operator::kShiftRightUnsigned:
      return static_cast<uint32_t>(to_int32(a)) >> shift();
    default:
      return std::nullopt;
  }
}

// Integers are exact in a double only so far, and past that the result is unknown rather than wrong.
std::optional<double> python_arithmetic(Operator oper, double a, double b) {
  if (!(std::abs(a) < 0x1p53 && std::abs(b) < 0x1p53)) return std::nullopt;
  if (b == 0 && oper >= Operator::kDivide && oper <= Operator::kModulo) return std::nullopt;
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  std::optional<double> result;
  switch (oper) {
    case Operator::kFloorDivide:
      result = std::floor(a / b);
      break;
    case Operator::kModulo:
      result = std::fmod(a, b) + (std::fmod(a, b) * b < 0 ? b : 0);
      break;
    case Operator::kBitAnd:
      result = static_cast<double>(x & y);
      break;
    case Operator::kBitOr:
      result = static_cast<double>(x | y);
      break;
    case Operator::kBitXor:
      result = static_cast<double>(x ^ y);
      break;
    case Operator::kShiftLeft:
      result = a * std::exp2(b);
      break;
    case Operator::kShiftRight:
      result = std::floor(a / std::exp2(b));
      break;
    default:
      result = javascript_arithmetic(oper, a, b);
  }
  return result && std::abs(*result) < 0x1p53 ? result : std::nullopt;
}

template <typename Operand>
bool is_ordered(Operator oper, const Operand& a, const Operand& b) {
  return oper == Operator::kLess        ? a < b
         : oper == Operator::kLessEqual ? a <= b
         : oper == Operator::kGreater   ? a > b
                                        : a >= b;
}

std::optional<bool> is_member(Heap& heap, const Value& item, const Value& container, Family family) {
  if (container.is_known_string() && item.is_known_string())
    return find_part(heap, container.text(), item.text()) != std::string_view::npos;
  if (!container.is_object() || container.object->open) return std::nullopt;
  if (container.is_list() && family == Family::kPython) {
    std::optional<bool> found = false;
    heap.step(container.object->items.size() * (1 + item.size / 256) / 4);
    for (const Value& other : container.object->items) {
      const auto equal = are_equal(item, other, family);
      if (equal == true) return true;
      if (!equal) found.reset();
    }
    return found;
  }
  const Symbol key = key_of(heap, item, family);
  const Property* property = key != nullptr ? container.object->find(key) : nullptr;
  // One that holds undefined may have been deleted, or not.
  if (property != nullptr && !property->value.has(Value::kMaybeAbsent) && !property->value.is_unknown())
    return property->value.is_undefined() ? std::nullopt : std::optional(true);
  const Record* record = container.as<Record>();
  const bool is_plain = container.object->type == Object::Type::kDict ||
                        (record != nullptr && record->prototype == nullptr && record->traps == nullptr);
  if (key != nullptr && property == nullptr && is_plain && (record == nullptr || !is_member_of_every_object(*key)))
    return false;
  return std::nullopt;
}

std::optional<bool> compare(Heap& heap, Operator oper, const Value& left, const Value& right, Family family) {
  if (oper == Operator::kIn) return is_member(heap, left, right, family);
  if (left.is_string() && right.is_string()) heap.step(std::min(left.size, right.size) / 256);
  if (oper <= Operator::kLooseNotEqual) {
    std::optional<bool> equal = are_equal(left, right, family);
    const bool is_loose = oper >= Operator::kLooseEqual || family == Family::kShell;
    const auto is_text = [](const Value& value) { return std::ranges::all_of(value.alternatives(), &Value::is_text); };
    if (is_loose && equal == false && left.kind != right.kind && !(is_text(left) && is_text(right))) {
      if (left.is_nullish() || right.is_nullish()) {
        equal = left.is_nullish() && right.is_nullish();
      } else {
        equal = left.is_constant() && right.is_constant() ? std::optional(to_number(left) == to_number(right))
                                                          : std::nullopt;
      }
    }
    if (equal && (oper == Operator::kNotEqual || oper == Operator::kLooseNotEqual)) return !*equal;
    return equal;
  }
  if (oper > Operator::kGreaterEqual || !left.is_constant() || !right.is_constant()) return std::nullopt;
  if (left.is_text() && right.is_text() && family != Family::kShell) return is_ordered(oper, left.text(), right.text());
  const auto a = to_number(left);
  const auto b = to_number(right);
  if (a && b && !left.is_undefined() && !right.is_undefined()) return is_ordered(oper, *a, *b);
  return std::nullopt;
}

Value repeat(Heap& heap, const Value& subject, int64_t count) {
  const auto most = static_cast<int64_t>(heap.precision.built_items);
  const size_t size = subject.is_list() ? subject.object->items.size() : subject.size;
  if (count > most || count * static_cast<int64_t>(size) > most)
    return Value::unknown(heap.taints.merge(heap.deep_taint(subject), heap.approximated()));
  heap.step(std::max<int64_t>(count, 0) / 4);
  std::vector<Value> items;
  std::string text;
  for (int64_t i = 0; i < count; ++i) {
    if (subject.is_list()) {
      items.insert(items.end(), subject.object->items.begin(), subject.object->items.end());
    } else {
      text += subject.text();
    }
  }
  if (subject.is_list()) return heap.list(std::move(items), subject.object->open);
  return subject.is_text() ? heap.text(text) : heap.bytes(text);
}

Value append_lists(Heap& heap, const Value& left, const Value& right) {
  const Value sum = heap.list({});
  for (const Value* side : {&left, &right}) {
    if (side->is_list()) {
      for (const Value& item : side->object->items) heap.push(sum.object, item);
      if (side->object->open) heap.store_unknown(sum.object, heap.tainted(side->object->unlisted, side->object->taint));
    } else {
      heap.push(sum.object, Value::unknown(heap.deep_taint(*side)));
      sum.object->open = true;
    }
  }
  return sum;
}

std::optional<Value> python_overload(Heap& heap, Operator oper, const Value& left, const Value& right) {
  constexpr Family kPython = Family::kPython;
  if (oper == Operator::kAdd && (left.is_list() || right.is_list())) return append_lists(heap, left, right);
  if (oper == Operator::kModulo && left.is_string()) return percent_format(heap, left, right);
  if (oper == Operator::kDivide && (left.is_text() || right.is_text())) {
    const Value folder = append_text(heap, to_text(heap, left, kPython), Heap::literal("/"));
    Value path = append_text(heap, folder, to_text(heap, right, kPython));
    path.taint = heap.taints.without(path.taint, label::kProbe);
    return path;
  }
  if (oper == Operator::kMultiply) {
    const auto& [subject, times] = left.is_number() ? std::tie(right, left) : std::tie(left, right);
    const auto count = to_index(times);
    if (count && (subject.is_string() || subject.is_list())) return repeat(heap, subject, *count);
    if (subject.is_list() && times.is_unknown())
      return heap.tainted(append_lists(heap, subject, heap.list({}, true)), heap.taints.decided(times.taint));
  }
  return std::nullopt;
}

std::optional<Value> fold(Heap& heap, Operator oper, const Value& left, const Value& right, Family family) {
  const bool python = family == Family::kPython;
  if (is_comparison(oper)) {
    const auto truth = compare(heap, oper, left, right, family);
    return truth ? std::optional(Value::boolean(*truth)) : std::nullopt;
  }
  if (!left.is_number() || !right.is_number()) {
    if (python) {
      if (const auto result = python_overload(heap, oper, left, right)) return result;
      if (oper == Operator::kAdd && left.is_bytes() && right.is_bytes()) return heap.concat(left, right);
    }
    const auto adds_as_text = [&](const Value& value) { return value.is_string() || (!python && value.is_list()); };
    if (oper == Operator::kAdd && (adds_as_text(left) || adds_as_text(right)) && family != Family::kShell) {
      return append_text(heap, to_text(heap, left, family), to_text(heap, right, family));
    }
    if (python && !(to_index(left) && to_index(right))) return std::nullopt;
  }
  const auto a = to_number(left);
  const auto b = to_number(right);
  if (!a || !b) return std::nullopt;
  const auto number = python ? python_arithmetic(oper, *a, *b) : javascript_arithmetic(oper, *a, *b);
  if (!number) return std::nullopt;
  Value result = Value::of(*number);
  if (python && (oper == Operator::kDivide || left.has(Value::kFloat) || right.has(Value::kFloat)))
    result.flags = Value::kFloat;
  return result;
}

// Joining texts has settled which probes their sum is still the result of.
Value with_labels(Heap& heap, const Value& result, Taint taint) {
  const bool is_joined =
      std::ranges::any_of(result.alternatives(), [](const Value& one) { return one.has(Value::kPartial); });
  return heap.tainted(result, is_joined ? heap.taints.without(taint, label::kProbe) : taint);
}

std::string_view type_name(const Value& value) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"undefined", "object", "boolean", "number", "string", "object", "object"});
  return value.is_callable() ? "function" : kNames[static_cast<size_t>(value.kind)];
}

}  // namespace

std::optional<bool> are_equal(const Value& left, const Value& right, Family family) {
  if (left.is_choice() || right.is_choice()) {
    for (const Value& a : left.alternatives()) {
      for (const Value& b : right.alternatives()) {
        if (are_equal(a, b, family) != false) return std::nullopt;
      }
    }
    const bool maybe_absent = left.has(Value::kMaybeAbsent) || right.has(Value::kMaybeAbsent);
    return maybe_absent ? std::nullopt : std::optional(false);
  }
  if (left.is_universal() && right.is_universal() && left.size == right.size) return true;
  if ((left.is_universal() && right.is_constant()) || (left.is_constant() && right.is_universal())) return false;
  if (left.kind >= Value::Kind::kApi || right.kind >= Value::Kind::kApi) return std::nullopt;
  if (left.has(Value::kMaybeAbsent) || right.has(Value::kMaybeAbsent)) return std::nullopt;
  if (family == Family::kPython) {
    if (left.is_undefined() || right.is_undefined()) return std::nullopt;
    if (to_index(left) && to_index(right)) return left.number == right.number;
    // Containers and instances compare by content, which is not worth following.
    if ((left.is_object() || right.is_object()) && !left.is_nullish() && !right.is_nullish()) return std::nullopt;
  }
  // The path of one of the package's files is no bare word, as when `sys.argv` is searched for a command.
  const auto is_own_path = [](const Value& value) {
    return value.is_text() && value.text().starts_with(hole::kPackage);
  };
  const auto is_word = [](const Value& value) {
    return value.is_known_string() && !contains_any(value.text(), "/\\.");
  };
  if ((is_own_path(left) && is_word(right)) || (is_own_path(right) && is_word(left))) return false;
  if (left.has(Value::kPartial) || right.has(Value::kPartial)) return std::nullopt;
  if (left.kind != right.kind) return false;
  if (left.is_string()) return left.text() == right.text();
  if (left.is_object()) return left.object == right.object;
  return left.is_nullish() || left.number == right.number;
}

bool is_member_of_every_object(std::string_view name) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable",
                                       "toLocaleString", "toString", "valueOf"});
  return std::ranges::count(kNames, name) != 0;
}

std::vector<Property> ordered_properties(Heap& heap, const Object& object, Family family) {
  heap.step(object.properties.size());
  std::vector<Property> properties = object.properties;
  if (family != Family::kJavaScript || object.type != Object::Type::kRecord) return properties;
  const auto position = [](const Property& property) {
    const std::string& key = *property.key;
    uint32_t index = UINT32_MAX;
    const bool is_plain = !key.empty() && key.size() <= 10 && (key[0] != '0' || key.size() == 1);
    return is_plain && std::from_chars(key.data(), key.data() + key.size(), index).ptr == key.data() + key.size()
               ? index
               : UINT32_MAX;
  };
  if (!std::ranges::is_sorted(properties, {}, position)) {
    heap.step(properties.size() * 16);
    std::ranges::stable_sort(properties, {}, position);
  }
  return properties;
}

size_t find_part(Heap& heap, std::string_view text, std::string_view part, size_t from) {
  if (part.empty() || text.empty()) return text.find(part, from);
  const auto* found =
      static_cast<const char*>(memmem(text.data() + from, text.size() - from, part.data(), part.size()));
  const size_t at = found != nullptr ? found - text.data() : std::string_view::npos;
  heap.step((std::min(at, text.size()) - from + part.size()) / (part.size() == 1 ? 256 : 8));
  return at;
}

Value apply_binary(Heap& heap, Operator oper, const Value& left, const Value& right, Family family) {
  const Taint taint = heap.taints.merge(left.taint, right.taint);
  if (!is_comparison(oper) && (left.is_choice() || right.is_choice())) {
    Taints& taints = heap.taints;
    const Taint each = taints.merge(heap.shared_labels(left), heap.shared_labels(right));
    const Taint shared = taints.merge(taints.controls(taint), taints.only(each, label::kHostVariable));
    const auto apply = [&](const Value& a, const Value& b) {
      return apply_binary(heap, oper, heap.tainted(a, shared), b, family);
    };
    return with_labels(heap, heap.join_pairs(left, right, apply), taint);
  }
  if (const auto result = fold(heap, oper, left, right, family)) return with_labels(heap, *result, taint);
  if (is_comparison(oper)) return Value::unknown(taint);
  return Value::unknown(heap.taints.merge(heap.deep_taint(left), heap.deep_taint(right)));
}

Value apply_unary(Heap& heap, Operator oper, const Value& operand, Family family) {
  if (oper == Operator::kVoid) return {};
  if (oper == Operator::kNot) {
    const auto truth = truth_of(operand, family);
    const Taint shape = operand.is_object() ? operand.object->taint : 0;
    const Taint taint = heap.taints.controls(heap.taints.merge(operand.taint, shape));
    return truth ? Value::boolean(!*truth, taint) : Value::unknown(taint);
  }
  if (oper == Operator::kTypeOf) {
    if (operand.is_universal()) return Heap::literal("function");
    const bool is_known = operand.kind < Value::Kind::kApi && !operand.has(Value::kMaybeAbsent);
    return is_known ? Heap::literal(type_name(operand)) : Value::unknown(heap.taints.controls(operand.taint));
  }
  const auto number = to_number(operand.is_list() ? to_text(heap, operand, family) : operand);
  if (!number) return Value::unknown(operand.taint);
  Value result = Value::of(oper == Operator::kNegate ? -*number : *number, operand.taint);
  if (oper == Operator::kBitNot) result.number = family == Family::kPython ? -*number - 1 : ~to_int32(*number);
  result.flags = operand.flags & Value::kFloat;
  return result;
}

Value apply_slice(Heap& heap, const Value& subject, const Value& start, const Value& stop, const Value& stride,
                  Family family) {
  const auto is_usable = [](const Value& bound) { return bound.is_nullish() || to_index(bound); };
  const int64_t by = to_index(stride).value_or(1);
  if (!is_usable(start) || !is_usable(stop) || !is_usable(stride) || by == 0 ||
      (!subject.is_known_string() && (!subject.is_list() || subject.object->open))) {
    if (!subject.is_list()) return Value::unknown(heap.deep_taint(subject));
    const Value some = append_lists(heap, subject, heap.list({}, true));
    if (std::vector<Value>& items = some.object->items; subject.object->starts_known && by == 1) {
      const int64_t skipped = std::clamp<int64_t>(to_index(start).value_or(0), 0, std::ssize(items));
      items.erase(items.begin(), items.begin() + skipped);
    }
    return heap.tainted(some, subject.taint);
  }
  const auto size =
      static_cast<int64_t>(subject.is_list() ? subject.object->items.size() : length_of(heap, subject, family));
  const auto bound = [&](const Value& given, int64_t fallback) {
    const auto index = to_index(given);
    if (!index) return fallback;
    return std::clamp<int64_t>(*index < 0 ? *index + size : *index, by < 0 ? -1 : 0, by < 0 ? size - 1 : size);
  };
  const int64_t begin = bound(start, by < 0 ? size - 1 : 0);
  const int64_t end = bound(stop, by < 0 ? -1 : size);
  if (subject.is_string() && by == 1) return substring(heap, subject, begin, end, family);

  heap.step(std::abs(end - begin) / 4);
  std::vector<Value> items;
  std::u32string units;
  for (int64_t i = begin; by < 0 ? i > end : i < end; i += by) {
    if (subject.is_list()) {
      items.push_back(subject.object->items[i]);
    } else {
      units.push_back(unit_at(heap, subject, i, family));
    }
  }
  if (subject.is_text()) return text_from_units(heap, units, subject.taint);
  if (subject.is_bytes()) return heap.bytes(std::string(units.begin(), units.end()), subject.taint);
  const Value part = heap.list(std::move(items));
  part.object->holds_bytes = subject.object->holds_bytes;
  return heap.tainted(part, subject.taint);
}

}  // namespace pkgward
