#include "analyzer/value/convert.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using Kind = Value::Kind;

// Python's d[1] is not d["1"].
constexpr char kNumberKeyPrefix = '\x01';

bool is_bytewise(const Value& string) { return string.is_bytes() || string.has(Value::kAscii); }

Value list_text(Heap& heap, const Value& list) {
  Value text = Heap::literal("", list.taint);
  bool first = true;
  heap.step(list.object->items.size() * 4);
  for (const Value& item : list.object->items) {
    if (!item.is_constant()) return Heap::literal(hole::kUnknown, heap.deep_taint(list));
    if (!std::exchange(first, false)) text = heap.concat(text, Heap::literal(","));
    if (!item.is_nullish()) text = heap.concat(text, to_text(heap, item, Family::kJavaScript));
  }
  return text;
}

Value choice_text(Heap& heap, const Value& value, Family family) {
  Heap::Gathering texts(heap);
  heap.for_each_possible(
      value, [&](const Value& choice) { texts.add(to_text(heap, choice, family), Heap::sides_of(value, choice)); });
  return heap.tainted(texts.result(), value.taint);
}

}  // namespace

std::optional<bool> truth_of(const Value& value, Family family) {
  std::optional<bool> truth;
  switch (value.kind) {
    case Kind::kUndefined:
    case Kind::kNull:
      return false;
    case Kind::kBool:
    case Kind::kNumber:
      return value.number != 0 && (family == Family::kPython || !std::isnan(value.number));
    case Kind::kText:
    case Kind::kBytes:
      if (value.text() != hole::kUnknown) truth = value.size > 0 || (value.is_bytes() && family != Family::kPython);
      break;
    case Kind::kObject: {
      const Object& object = *value.object;
      const bool is_container = object.type == Object::Type::kList || object.type == Object::Type::kDict;
      if (family != Family::kPython || object.type >= Object::Type::kRegex) {
        truth = true;
      } else if (is_container && !object.open && object.properties.empty()) {
        truth = !object.items.empty();
      }
      break;
    }
    default:
      if (value.is_universal()) truth = true;
  }
  if (truth == true && value.has(Value::kMaybeAbsent)) return std::nullopt;
  return truth;
}

std::string number_text(double number, bool python_float) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  if (!python_float && std::abs(number) >= 1e16 && std::abs(number) < 1e21) {
    // The shortest digits that give the number back, then zeros.
    const std::string text = fmt::format("{}", number);
    std::string digits = replace_all(text.substr(0, text.find('e')), ".", "");
    digits.resize(std::stoi(text.substr(text.find('e') + 1)) + (number < 0 ? 2 : 1), '0');
    return digits;
  }
  if (number == std::trunc(number) && std::abs(number) < 1e16) {
    return fmt::format("{:.0f}{}", number == 0 ? 0.0 : number, python_float ? ".0" : "");
  }
  if (!python_float && std::abs(number) < 1e-4) {
    // JavaScript turns to exponents later than fmt does, and does not pad them.
    const std::string text = fmt::format("{}", std::abs(number));
    const size_t mark = text.find('e');
    const int exponent = std::stoi(text.substr(mark + 2));
    const std::string digits = text.substr(0, mark);
    return (number < 0 ? "-" : "") + (exponent > 6
                                          ? fmt::format("{}e-{}", digits, exponent)
                                          : "0." + std::string(exponent - 1, '0') + replace_all(digits, ".", ""));
  }
  return fmt::format("{}", number);
}

Value amended(Heap& heap, const Value& text, const Instance& instance, Taint held) {
  Value now = heap.tainted(text, held);
  if (heap.taints.data(instance.taint) != 0 || heap.taints.minus(heap.taints.data(held), instance.text.taint) != 0)
    now.flags |= Value::kPartial;
  return now;
}

Value to_text(Heap& heap, const Value& value, Family family) {
  const bool python = family == Family::kPython;
  switch (value.kind) {
    case Kind::kUndefined:
      // Python has no such value, so there it stands for something that was lost track of.
      return Heap::literal(python ? hole::kUnknown : family == Family::kShell ? "" : "undefined", value.taint);
    case Kind::kNull:
      return Heap::literal(python ? "None" : "null", value.taint);
    case Kind::kBool:
      return Heap::literal(value.number != 0 ? (python ? "True" : "true") : (python ? "False" : "false"), value.taint);
    case Kind::kNumber:
      return heap.text(number_text(value.number, python && value.has(Value::kFloat)), value.taint);
    case Kind::kText:
      return value;
    case Kind::kBytes:
      heap.step(value.size / 64);
      return Heap::literal(value.text(), value.taint);
    case Kind::kChoice:
      return choice_text(heap, value, family);
    case Kind::kObject:
      if (value.object->holds_bytes) {
        if (const auto bytes = to_bytes(value)) return heap.text(*bytes, heap.deep_taint(value));
      } else if (value.is_list() && !value.object->open && !python) {
        return list_text(heap, value);
      }
      break;
    case Kind::kApi:
      // A URL, a request or a temporary file reads as the address or path that it was made with.
      if (value.object != nullptr && value.instance()->text.alternatives()[0].is_text()) {
        const Taint held = heap.deep_taint(value);
        Value texts;
        for (const Value& text : value.instance()->text.alternatives())
          heap.gather(texts, amended(heap, text, *value.instance(), held));
        return heap.tainted(texts, value.instance()->text.taint);
      }
      break;
    case Kind::kUnknown:
      break;
  }
  return Heap::literal(hole::kUnknown, heap.deep_taint(value));
}

std::vector<std::string> texts_of(Heap& heap, const Value& value, Family family) {
  constexpr size_t kLongest = 4096;
  std::vector<std::string> texts;
  if (value.is_undefined()) return texts;
  const Value text = to_text(heap, value, family);
  for (const Value& choice : text.alternatives()) {
    texts.push_back(choice.is_text() ? shortened(choice.text(), kLongest) : std::string(hole::kUnknown));
  }
  return texts;
}

Value append_text(Heap& heap, const Value& left, const Value& right) {
  if (left.is_text() && right.is_text()) return heap.concat(left, right);
  Taints& taints = heap.taints;
  const Taint all = taints.blend(left.taint, right.taint);
  const Taint variables =
      taints.only(taints.merge(heap.shared_labels(left), heap.shared_labels(right)), label::kHostVariable);
  const Taint shared = taints.merge(taints.controls(all), variables);
  const Value sum = heap.join_pairs(left, right, [&](const Value& first, const Value& second) {
    return heap.concat(heap.tainted(to_text(heap, first, Family::kShell), shared),
                       to_text(heap, second, Family::kShell));
  });
  return heap.tainted(sum, taints.without(all, label::kProbe));
}

std::optional<double> to_number(const Value& value) {
  if (value.kind == Kind::kNumber || value.kind == Kind::kBool) return value.number;
  if (value.is_nullish()) return value.is_undefined() ? NAN : 0.0;
  if (!value.is_text() || value.has(Value::kPartial)) return std::nullopt;
  // No step is counted here, so the work must be small.
  constexpr size_t kLongestNumber = 64;
  if (value.size > kLongestNumber) return std::nullopt;
  std::string_view digits = trim(value.text());
  if (digits.empty()) return 0.0;
  const char* end = digits.data() + digits.size();
  if (digits.size() > 2 && digits[0] == '0' && contains("xXoObB", digits.substr(1, 1))) {
    const int base = (digits[1] | 32) == 'x' ? 16 : (digits[1] | 32) == 'o' ? 8 : 2;
    uint64_t whole = 0;
    const auto [stop, fault] = std::from_chars(digits.data() + 2, end, whole, base);
    if (fault == std::errc::result_out_of_range) return std::nullopt;
    return stop == end ? static_cast<double>(whole) : NAN;
  }
  if (digits[0] == '+') digits.remove_prefix(1);
  double number = NAN;
  return std::from_chars(digits.data(), end, number).ptr == end ? number : NAN;
}

std::optional<int64_t> to_index(const Value& value) {
  const bool is_numeric = value.kind == Kind::kNumber || value.kind == Kind::kBool;
  if (!is_numeric || !(std::abs(value.number) < 0x1p53)) return std::nullopt;
  return static_cast<int64_t>(value.number);
}

int32_t to_int32(double number) {
  if (!std::isfinite(number)) return 0;
  return static_cast<int32_t>(static_cast<int64_t>(std::abs(number) < 0x1p62 ? number : std::fmod(number, 0x1p32)));
}

std::optional<std::string> to_bytes(const Value& value) {
  if (value.is_known_string()) return std::string(value.text());
  if (!value.is_list() || value.object->open) return std::nullopt;
  std::string bytes;
  for (const Value& item : value.object->items) {
    if (!item.is_number()) return std::nullopt;
    bytes.push_back(static_cast<char>(to_int32(item.number)));
  }
  return bytes;
}

size_t length_of(Heap& heap, const Value& string, Family family) {
  return is_bytewise(string) ? string.size : heap.units(string, family == Family::kJavaScript).size();
}

char32_t unit_at(Heap& heap, const Value& string, size_t index, Family family) {
  if (is_bytewise(string)) return static_cast<unsigned char>(string.data[index]);
  return heap.units(string, family == Family::kJavaScript)[index];
}

Value substring(Heap& heap, const Value& string, size_t begin, size_t end, Family family) {
  end = std::max(begin, end);
  if (!is_bytewise(string)) {
    const std::u32string_view units = heap.units(string, family == Family::kJavaScript);
    return text_from_units(heap, units.substr(begin, end - begin), string.taint);
  }
  Value part = string;
  part.flags &= Value::kAscii;
  part.data += begin;
  part.size = static_cast<uint32_t>(end - begin);
  return part;
}

Value text_from_units(Heap& heap, std::u32string_view units, Taint taint) {
  std::string text;
  for (size_t i = 0; i < units.size(); ++i) {
    const bool is_pair = units[i] >> 10 == 0x36 && i + 1 < units.size() && units[i + 1] >> 10 == 0x37;
    append_utf8(text, is_pair ? ((units[i] - 0xD7C0) << 10) + (units[i + 1] & 0x3FF) : units[i]);
    if (is_pair) ++i;
  }
  return heap.text(text, taint);
}

Symbol key_of(Heap& heap, const Value& key, Family family) {
  constexpr size_t kLongestKey = 4096;
  if (key.instance() != nullptr) return key.instance()->key;
  const bool is_place =
      key.is_text() && key.text().starts_with(hole::kHome) && !hole::is_in(key.text().substr(hole::kSize));
  if (!(key.is_constant() || is_place) || key.is_undefined() || (key.is_string() && key.size > kLongestKey))
    return nullptr;
  heap.step(key.size / 64);
  if (key.is_string()) return heap.symbols.intern(key.text());
  if (!key.is_number()) return heap.symbols.intern(to_text(heap, key, family).text());
  const std::string digits = number_text(key.number);
  return heap.symbols.intern(family == Family::kPython ? kNumberKeyPrefix + digits : digits);
}

Value key_value(Symbol key) {
  if (!key->starts_with(kNumberKeyPrefix)) return Heap::literal(*key);
  return Value::of(to_number(Heap::literal(std::string_view(*key).substr(1))).value_or(0));
}

}  // namespace pkgward
