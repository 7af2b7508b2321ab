// Numbers and truth.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

Outcome parse_integer(World& world, const Call& call) {
  if (call[0].is_number() && to_index(call[1]).value_or(10) == 10)
    return Value::of(std::trunc(call[0].number), call[0].taint);
  if (!call[0].is_known_string() || !call[1].is_constant() || !call.keywords.empty())
    return Value::unknown(world.heap.deep_taint(call[0]));
  world.heap.step(call[0].size / 16);
  std::string_view digits = trim(call[0].text());
  const bool is_negative = digits.starts_with('-');
  if (is_negative || digits.starts_with('+')) digits.remove_prefix(1);
  int64_t base = to_index(call[1]).value_or(0);
  if ((base == 0 || base == 16) && (digits.starts_with("0x") || digits.starts_with("0X"))) {
    digits.remove_prefix(2);
    base = 16;
  }
  if (base < 0 || base == 1 || base > 36) return Value::of(NAN);
  uint64_t whole = 0;
  const auto [end, fault] =
      std::from_chars(digits.data(), digits.data() + digits.size(), whole, base == 0 ? 10 : static_cast<int>(base));
  const bool python = world.control.family() == Family::kPython;
  if (fault == std::errc::result_out_of_range || (python && (end != digits.data() + digits.size() || whole >> 53 != 0)))
    return std::nullopt;
  return Value::of(fault != std::errc() ? NAN : static_cast<double>(whole) * (is_negative ? -1 : 1), call[0].taint);
}

Outcome convert_to_number(World& world, const Call& call) {
  // `parseFloat` knows no other base, and takes nothing but digits for zero.
  if (call.model->with == "decimal" && !call[0].is_number() &&
      (trim(known_text(call[0]).substr(0, 64)).empty() ||
       known_text(call[0]).substr(0, 64).find_first_of("xXoObB") != std::string_view::npos))
    return Value::unknown(world.heap.deep_taint(call[0]));
  const auto number = call.args.empty() && call.rest.is_undefined() ? 0.0 : to_number(call[0]);
  if (!number || std::isnan(*number)) return Value::unknown(world.heap.deep_taint(call[0]));
  Value result = Value::of(*number, call[0].taint);
  if (world.control.family() == Family::kPython) result.flags = Value::kFloat;
  return result;
}

Outcome convert_to_truth(World& world, const Call& call) {
  const Value opposite = apply_unary(world.heap, ir::Operator::kNot, call[0], world.control.family());
  return apply_unary(world.heap, ir::Operator::kNot, opposite, world.control.family());
}

Outcome calculate(World& world, const Call& call) {
  const std::vector<Value>& operands =
      call.args.size() == 1 && is_closed_list(call[0]) ? call.args[0].object->items : call.args;
  world.heap.step(operands.size());
  if (operands.empty() || !call.rest.is_undefined() || !call.keywords.empty() ||
      !std::ranges::all_of(operands, &Value::is_number))
    return std::nullopt;
  const std::string& name = call.model->with;
  double result = operands[0].number;
  for (const Value& next : std::span(operands).subspan(1)) {
    if (std::isnan(next.number)) return std::nullopt;
    if (name == "min") result = std::min(result, next.number);
    if (name == "max") result = std::max(result, next.number);
    if (name == "sum") result += next.number;
    if (name == "pow") result = std::pow(result, next.number);
    if (name == "imul")
      result =
          static_cast<int32_t>(static_cast<uint32_t>(to_int32(result)) * static_cast<uint32_t>(to_int32(next.number)));
  }
  if (name == "floor") result = std::floor(result);
  if (name == "ceil") result = std::ceil(result);
  if (name == "trunc") result = std::trunc(result);
  if (name == "round") result = std::copysign(std::floor(result + 0.5), result);
  if (name == "abs") result = std::abs(result);
  return Value::of(result, world.calls.argument_taint(call));
}

Outcome measure_length(World& world, const Call& call) {
  const Value& subject = call.self;
  if (subject.is_known_string())
    return Value::of(static_cast<double>(length_of(world.heap, subject, world.control.family())));
  if (is_closed_list(subject)) return Value::of(static_cast<double>(subject.object->items.size()));
  return Value::unknown(world.heap.taints.controls(world.heap.deep_taint(subject)));
}

// A number too long for any machine word is text in disguise.
Outcome spell_number(World& world, const Call& call) {
  constexpr double kLargestWord = 0x1p128;
  if (!call.self.is_number() || call.self.number < kLargestWord) return std::nullopt;
  return Value::unknown(world.control.mark("concealed.character-codes", call.site));
}

// A list stands for any sequence here, and text for a path too, so only this much is sure.
bool is_other_type(World& world, const Value& subject, const Value& types) {
  if (subject.is_choice())
    return std::ranges::all_of(subject.alternatives(),
                               [&](const Value& one) { return is_other_type(world, one, types); });
  const auto is_other = [&](const Value& type) {
    const std::string_view name =
        type.is_api() && type.object == nullptr ? std::string_view(world.apis[type.size].path) : "";
    if (subject.is_text()) return name == "list" || name == "tuple" || name == "dict";
    return subject.is_list() && !subject.object->holds_bytes && name == "str";
  };
  return is_closed_list(types) ? std::ranges::all_of(types.object->items, is_other) : is_other(types);
}

// A question about a value that is not worth answering: its answer carries no data.
Outcome ask_about(World& world, const Call& call) {
  const Value subject = call[0];
  if (call.model->with == "list" && subject.kind < Value::Kind::kApi && !subject.has(Value::kMaybeAbsent)) {
    return Value::boolean(subject.is_list() && !subject.object->holds_bytes);
  }
  if (call.model->with == "type" && is_other_type(world, subject, call[1])) return Value::boolean(false);
  world.control.note_unknown();
  return Value::unknown(world.heap.taints.controls(subject.taint));
}

}  // namespace

std::span<const NamedBuiltin> number_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"integer", parse_integer}, {"number", convert_to_number}, {"truth", convert_to_truth},    {"math", calculate},
      {"length", measure_length}, {"question", ask_about, true}, {"number.bytes", spell_number},
  };
  return kBuiltins;
}

}  // namespace pkgward
