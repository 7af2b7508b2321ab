#include "analyzer/value/format.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

// `spec` is flags, width and conversion, such as "02x". What it cannot render exactly is unknown.
Value formatted_field(Heap& heap, const Value& argument, std::string_view spec) {
  const char conversion = spec.empty() ? 's' : spec.back();
  const auto number = to_index(argument);
  if (spec.size() <= 1 && (conversion == 's' || conversion == 'd' || conversion == 'i')) {
    return to_text(heap, argument, Family::kPython);
  }
  if (conversion == 'c' && argument.is_text()) return argument;
  if (conversion == 'r' && argument.is_text()) {
    return heap.concat(heap.concat(Heap::literal("'"), argument), Heap::literal("'"));
  }
  if (number && conversion == 'c' && *number >= 0 && *number < 0x110000) {
    return text_from_units(heap, std::u32string(1, static_cast<char32_t>(*number)), argument.taint);
  }
  uint8_t width = 0;
  const char* end = spec.data() + spec.size() - 1;
  const size_t base = std::string_view("  b     o d     x").find(conversion);
  if (!number || base == std::string_view::npos || base < 2 || std::from_chars(spec.data(), end, width).ptr != end) {
    return Heap::literal(hole::kUnknown, heap.deep_taint(argument));
  }
  std::string digits = digits_in_base(*number, static_cast<int64_t>(base));
  if (digits.size() < width) digits.insert(0, width - digits.size(), spec[0] == '0' ? '0' : ' ');
  return heap.text(digits, argument.taint);
}

}  // namespace

std::string digits_in_base(int64_t number, int64_t base) {
  std::array<char, 72> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, static_cast<int>(base)).ptr};
}

size_t percent_fields(std::string_view format) { return std::ranges::count(replace_all(format, "%%", ""), '%'); }

Value percent_format(Heap& heap, const Value& format, const Value& arguments) {
  const Value unknown = Value::unknown(heap.deep_taint(arguments));
  Value result = Heap::literal("", format.taint);
  std::string_view rest = format.text();
  size_t next = 0;
  for (size_t at = rest.find('%'); at != std::string_view::npos && at + 1 < rest.size(); at = rest.find('%')) {
    result = append_text(heap, result, Heap::literal(rest.substr(0, at)));
    rest.remove_prefix(at + 1);
    Value argument = arguments;
    if (const size_t close = rest[0] == '(' ? find_part(heap, rest, ")") : std::string_view::npos;
        close != std::string_view::npos) {
      const Property* named =
          arguments.is_object() ? arguments.object->find(heap.symbols.intern(rest.substr(1, close - 1))) : nullptr;
      argument = named != nullptr ? named->value : unknown;
      rest.remove_prefix(close + 1);
    } else if (arguments.is_list() && rest[0] != '%') {
      argument = next < arguments.object->items.size() ? arguments.object->items[next++] : unknown;
    }
    const std::string_view spec = rest.substr(0, std::min(rest.find_first_not_of("0123456789-+#. "), rest.size()) + 1);
    result = append_text(heap, result, spec == "%" ? Heap::literal("%") : formatted_field(heap, argument, spec));
    rest.remove_prefix(spec.size());
  }
  return append_text(heap, result, Heap::literal(rest));
}

Value brace_format(Heap& heap, const Value& format, const std::function<Value(std::string_view)>& field) {
  Value result = Heap::literal("", format.taint);
  std::string_view rest = format.text();
  size_t next = 0;
  for (size_t at = rest.find_first_of("{}"); at != std::string_view::npos; at = rest.find_first_of("{}")) {
    const bool is_doubled = at + 1 < rest.size() && rest[at + 1] == rest[at];
    const size_t close = is_doubled ? at + 1 : rest.find('}', at + 1);
    if (close == std::string_view::npos) break;
    result = append_text(heap, result, Heap::literal(rest.substr(0, is_doubled ? at + 1 : at)));
    if (!is_doubled) {
      const std::string_view inside = rest.substr(at + 1, close - at - 1);
      const std::string_view name = inside.substr(0, inside.find_first_of(":!"));
      const Value argument = field(name.empty() ? std::to_string(next++) : std::string(name));
      const std::string_view spec = inside.substr(std::min(name.size() + 1, inside.size()));
      result = append_text(heap, result, formatted_field(heap, argument, spec));
    }
    rest.remove_prefix(close + 1);
  }
  return append_text(heap, result, Heap::literal(rest));
}

}  // namespace pkgward
