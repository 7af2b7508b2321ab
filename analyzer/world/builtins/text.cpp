// Methods of text and bytes, in both languages.

#include <utf8proc.h>

#include <algorithm>
#include <cctype>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/value/format.h"
#include "analyzer/value/operators.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

int64_t index_or_zero(const Value& value) {
  return value.is_undefined() ? 0 : to_index(Value::of(to_number(value).value_or(NAN))).value_or(-1);
}

bool is_beyond_ascii(const Value& string) { return string.is_text() && !string.has(Value::kAscii); }

Outcome fill_raw_template(World& world, const Call& call) {
  const Value texts = world.members.peek(call[0], "raw");
  if (!is_closed_list(texts)) return std::nullopt;
  Value text = Heap::literal("");
  for (size_t i = 0; i < texts.object->items.size(); ++i) {
    if (i > 0 && !call[i].is_undefined()) text = append_text(world.heap, text, world.machine.text_of(call[i]));
    text = append_text(world.heap, text, world.machine.text_of(Value(texts.object->items[i])));
  }
  return text;
}

Outcome convert_to_text(World& world, const Call& call) {
  const bool takes_argument = call.model->with == "argument";
  if (takes_argument && call.args.empty() && call.rest.is_undefined()) return Heap::literal("");
  const Value subject = takes_argument ? call[0] : call.self;
  if (subject.is_object() && !subject.is_list()) {
    const Function* function = world.control.family() == Family::kJavaScript ? subject.as<Function>() : nullptr;
    if (function == nullptr) return world.machine.text_of(subject);
    const ir::Function& code = *function->code;
    return Heap::literal(function->module->unit->text().substr(code.begin, code.end - code.begin));
  }
  if (const auto base = to_index(call[0]); base && to_index(call.self) && *base >= 2 && *base <= 36 && *base != 10 &&
                                           !takes_argument && !call.model->unbound) {
    if (subject.number != std::trunc(subject.number)) return std::nullopt;
    return world.heap.text(digits_in_base(*to_index(subject), *base), subject.taint);
  }
  if (subject.is_undefined() && call.model->unbound) return Heap::literal("");
  return world.machine.text_of(subject);
}

// `with` lists the marks that stay as they are. Text with unknown pieces is kept readable.
Outcome percent_encode(World& world, const Call& call) {
  const Value text = world.machine.text_of(call[0]);
  if (!text.is_known_string()) return text;
  // `escape` alone keeps a plus sign but no tilde, and works on UTF-16 units.
  const bool by_units = !contains(call.model->with, "~");
  std::string encoded;
  world.heap.step(text.size / 2);
  const Value subject = by_units ? text : Heap::literal_bytes(text.text());
  for (size_t i = 0, size = length_of(world.heap, subject, Family::kJavaScript); i < size; ++i) {
    const uint32_t unit = unit_at(world.heap, subject, i, Family::kJavaScript);
    const std::string character(1, static_cast<char>(unit));
    const bool stays = unit < 128 && (std::isalnum(character[0]) != 0 || contains(call.model->with, character));
    encoded += stays ? character : unit > 0xFF ? fmt::format("%u{:04X}", unit) : fmt::format("%{:02X}", unit);
  }
  return world.heap.text(encoded, text.taint);
}

Outcome unit_of_text(World& world, const Call& call) {
  if (!call.self.is_known_string() || !call[0].is_constant()) return std::nullopt;
  Heap& heap = world.heap;
  const Family family = world.control.family();
  const auto size = static_cast<int64_t>(length_of(heap, call.self, family));
  const std::string& form = call.model->with;
  const int64_t given = index_or_zero(call[0]);
  const int64_t at = form == "relative" && given < 0 ? given + size : given;
  if (at < 0 || at >= size) return form == "character" ? Heap::literal("") : form == "unit" ? Value::of(NAN) : Value();
  if (form == "character" || form == "relative") return substring(heap, call.self, at, at + 1, family);
  char32_t unit = unit_at(heap, call.self, at, family);
  if (form == "point" && unit >> 10 == 0x36 && at + 1 < size)
    unit = ((unit - 0xD7C0) << 10) + (unit_at(heap, call.self, at + 1, family) & 0x3FF);
  return Value::of(unit, call.self.taint);
}

Outcome text_from_codes(World& world, const Call& call) {
  if (!call.rest.is_undefined()) return std::nullopt;
  std::u32string units;
  // As the callback of a map it is given an index and the list too.
  for (const Value& code :
       call.args.size() == 3 && call[2].is_list() ? std::span(call.args).first(1) : std::span(call.args)) {
    const auto number = to_number(code);
    if (!number) return std::nullopt;
    units.push_back(static_cast<uint32_t>(to_int32(*number)) & (call.model->with == "unit" ? 0xFFFFU : 0x1FFFFFU));
  }
  // A line end or a quotation mark is spelled so for convenience; a letter never is.
  const bool hides =
      std::ranges::any_of(units, [](char32_t unit) { return unit < 128 && std::isalpha(static_cast<int>(unit)) != 0; });
  const Taint taint = world.heap.taints.merge(world.calls.argument_taint(call),
                                              hides ? world.control.mark(label::kCharacterCodes, call.site) : 0);
  return text_from_units(world.heap, units, taint);
}

Outcome cut_part(World& world, const Call& call) {
  if (call.self.is_api() || (call.self.is_object() && !call.self.is_list())) return std::nullopt;
  Value start = call[0];
  Value stop = call[1];
  if (call.model->with == "ordered" && start.is_number()) {
    start.number = std::max(start.number, 0.0);
    if (stop.is_number()) stop.number = std::max(stop.number, 0.0);
    if (stop.is_number() && stop.number < start.number) std::swap(start, stop);
  }
  if (call.model->with == "counted" && !stop.is_undefined()) {
    if (stop.is_number()) stop.number = std::max(stop.number, 0.0);
    const Value tail = apply_slice(world.heap, call.self, start, {}, {}, world.control.family());
    return apply_slice(world.heap, tail, {}, stop, {}, world.control.family());
  }
  return apply_slice(world.heap, call.self, start, stop, {}, world.control.family());
}

// Whether a partly known text starts, or else ends, with `wanted`, where its known end decides that.
std::optional<bool> has_known_end(std::string_view text, std::string_view wanted, bool at_start) {
  const std::string_view known =
      at_start ? hole::known_start(text) : text.substr(text.rfind(hole::kPrefix) + hole::kSize);
  const auto fits = [&](std::string_view whole, std::string_view part) {
    return at_start ? whole.starts_with(part) : whole.ends_with(part);
  };
  if (fits(known, wanted)) return true;
  return fits(wanted, known) ? std::nullopt : std::optional(false);
}

// Searching in a probe's result is a comparison too.
Outcome search_in(World& world, const Call& call) {
  Heap& heap = world.heap;
  const std::string& form = call.model->with;
  const Value& subject = call.self;
  const Value wanted = call[0];
  if (subject.is_api() && subject.taint == 0 && world.apis[subject.size].imported && heap.deep_taint(subject) == 0)
    return std::nullopt;
  const std::span<const Value> prefixes = is_closed_list(wanted) ? wanted.object->items : wanted.alternatives();
  if (form == "start" && call.args.size() == 1 && world.environment.lacks_prefix(subject, prefixes))
    return Value::boolean(false);
  const bool gives_position = form == "first" || form == "last";
  const bool is_bounded =
      world.control.family() == Family::kPython &&
      (call.args.size() > 2 || index_or_zero(call[1]) < 0 || (form == "last" && call.args.size() > 1));
  if (subject.is_known_string() && wanted.is_known_string() && call[1].is_constant() && !is_bounded &&
      (subject.has(Value::kAscii) || subject.is_bytes() || !gives_position)) {
    const std::string_view text = subject.text();
    const auto from = static_cast<size_t>(std::clamp<int64_t>(index_or_zero(call[1]), 0, subject.size));
    const Taint taint = heap.taints.merge(subject.taint, wanted.taint);
    const size_t until = call[1].is_undefined() ? text.size() : from;
    heap.step(wanted.size / 256);
    if (form == "start") return Value::boolean(text.substr(from).starts_with(wanted.text()), taint);
    if (form == "end") {
      const bool python = world.control.family() == Family::kPython;
      return Value::boolean((python ? text.substr(from) : text.substr(0, until)).ends_with(wanted.text()), taint);
    }
    if (form == "last") heap.step(uint64_t{subject.size} * (1 + wanted.size / 64) / 8);
    const size_t at = form == "last" ? text.rfind(wanted.text(), until) : find_part(heap, text, wanted.text(), from);
    if (gives_position) return Value::of(at == std::string_view::npos ? -1.0 : static_cast<double>(at), taint);
    return Value::boolean(at != std::string_view::npos, taint);
  }
  if ((form == "start" || form == "end") && subject.has(Value::kPartial) && wanted.is_known_string() &&
      call.args.size() == 1 && heap.taints.controls(subject.taint) == 0) {
    heap.step(subject.size / 64);
    if (const auto fits = has_known_end(subject.text(), wanted.text(), form == "start")) return Value::boolean(*fits);
  }
  if (is_closed_list(subject) && form != "last" && call[1].is_undefined()) {
    heap.step(subject.object->items.size() * (1 + wanted.size / 256) / 4);
    std::optional<bool> equal = false;
    size_t at = 0;
    for (; at < subject.object->items.size() && equal == false; ++at)
      equal = are_equal(subject.object->items[at], wanted, world.control.family());
    if (equal) return gives_position ? Value::of(*equal ? static_cast<double>(at - 1) : -1.0) : Value::boolean(*equal);
  }
  world.control.note_unknown();
  return Value::unknown(world.machine.compare(subject, wanted, call.site));
}

Outcome change_case(World& world, const Call& call) {
  if (!call.self.is_string()) return call.self.is_unknown() ? Outcome(call.self) : std::nullopt;
  const bool swaps = call.model->with == "swap";
  const bool lowers_all = call.model->with == "lower";
  world.heap.step(call.self.size / 4);
  std::string text;
  for (size_t at = 0; at < call.self.size;) {
    const auto byte = static_cast<unsigned char>(call.self.data[at]);
    if (byte < 0x80 || call.self.is_bytes()) {
      text +=
          static_cast<char>(lowers_all || (swaps && std::isupper(byte) != 0) ? std::tolower(byte) : std::toupper(byte));
      ++at;
      continue;
    }
    const auto letter = static_cast<utf8proc_int32_t>(next_code_point(call.self.text(), at));
    const bool lowers = lowers_all || (swaps && utf8proc_isupper(letter) != 0);
    const utf8proc_int32_t changed = lowers ? utf8proc_tolower(letter) : utf8proc_toupper(letter);
    // Some letters become several, as ligatures do, or depend on their neighbours.
    const bool is_special =
        lowers ? letter == U'İ' || letter == U'Σ'
               : letter == U'ß' || (changed == letter && utf8proc_category(letter) == UTF8PROC_CATEGORY_LL);
    if (is_special) {
      text += hole::kUnknown;
    } else {
      append_utf8(text, changed);
    }
  }
  return string_like(world.heap, call.self, text);
}

template <typename View>
View stripped(View text, View unwanted, std::string_view side) {
  if (side != "end") text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return side == "start" ? text : text.substr(0, text.find_last_not_of(unwanted) + 1);
}

Outcome strip_ends(World& world, const Call& call) {
  if (!call.self.is_string() || !(call[0].is_nullish() || call[0].is_known_string())) return std::nullopt;
  world.heap.step(uint64_t{call.self.size} * (1 + call[0].size / 64) / 8);
  if (is_beyond_ascii(call.self) && is_beyond_ascii(call[0])) {
    const std::u32string unwanted = world.heap.units(call[0], false);
    std::u32string_view units = world.heap.units(call.self, false);
    world.heap.step(units.size() * unwanted.size() / 8);
    return text_from_units(world.heap, stripped(units, std::u32string_view(unwanted), call.model->with),
                           call.self.taint);
  }
  const std::string_view blanks = call[0].is_string() ? call[0].text() : " \t\r\n\v\f";
  return string_like(world.heap, call.self, stripped(call.self.text(), blanks, call.model->with));
}

Outcome split_text(World& world, const Call& call) {
  Heap& heap = world.heap;
  const Value& subject = call.self;
  if (!subject.is_string()) return std::nullopt;
  if (is_regex(call[0])) return regex_split(world, call[0], subject);
  const bool python = world.control.family() == Family::kPython;
  const bool at_blanks = call[0].is_nullish() && call.model->with.empty();
  if (at_blanks && !python) return heap.list({subject});
  if (!(at_blanks || call[0].is_known_string() || call.model->with == "lines") || !call[1].is_constant() ||
      !call.keywords.empty())
    return std::nullopt;
  const std::string_view separator = call.model->with == "lines" ? "\n" : known_text(call[0]);
  heap.step(subject.size / (at_blanks ? 2 : 64));
  if (separator.empty() && !at_blanks)
    return subject.has(Value::kPartial) ? std::nullopt : Outcome(world.members.items_of(subject));
  const auto most = static_cast<size_t>(to_index(call[1]).value_or(-1));
  const Value parts = heap.list({}, subject.has(Value::kPartial));
  for (std::string_view rest = subject.text(); python || parts.object->items.size() < most;) {
    if (at_blanks) rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (rest.empty() && (at_blanks || call.model->with == "lines")) break;
    const size_t at = python && parts.object->items.size() == most ? std::string_view::npos
                      : at_blanks                                  ? rest.find_first_of(" \t\r\n")
                                                                   : find_part(heap, rest, separator);
    heap.push(parts.object, subject.is_text() ? Heap::literal(rest.substr(0, at), subject.taint)
                                              : Heap::literal_bytes(rest.substr(0, at), subject.taint));
    if (at == std::string_view::npos) break;
    rest.remove_prefix(at + separator.size());
  }
  return parts;
}

// With "last", at the last separator.
Outcome partition_text(World& world, const Call& call) {
  if (!call.self.is_text() || !call.self.is_known_string() || !call[0].is_known_string()) return std::nullopt;
  const std::string_view text = call.self.text();
  const bool is_last = call.model->with == "last";
  world.heap.step(text.size() * (1 + call[0].size / 16) / 16);
  const size_t found = is_last ? text.rfind(call[0].text()) : text.find(call[0].text());
  const size_t begin = found != std::string_view::npos ? found : is_last ? 0 : text.size();
  const size_t size = found != std::string_view::npos ? call[0].size : 0;
  const Taint taint = call.self.taint;
  return world.heap.list({Heap::literal(text.substr(0, begin), taint), Heap::literal(text.substr(begin, size), taint),
                          Heap::literal(text.substr(begin + size), taint)});
}

Outcome replace_text(World& world, const Call& call) {
  Heap& heap = world.heap;
  const Value& subject = call.self;
  // With one argument it is the method of a Python path.
  if (subject.is_text() && call.args.size() == 1 && call.rest.is_undefined() &&
      world.control.family() == Family::kPython)
    return world.calls.invoke(subject, "rename", {.site = call.site, .args = call.args});
  if (!subject.is_known_string()) note_replacement(world, call[0], call[1], call.site);
  if (!subject.is_string()) return std::nullopt;
  if (is_regex(call[0])) return regex_replace(world, call[0], subject, call[1], call.site);
  if (known_text(call[0]).empty()) return std::nullopt;
  const Value replacement = world.machine.text_of(
      call[1].is_callable()
          ? world.calls.call_back(call[1], {.site = call.site, .args = {call[0]}, .rest = Value::unknown()}, 0)
          : call[1]);
  int64_t left = call.model->with == "all" ? to_index(call[2]).value_or(-1) : 1;
  std::string_view rest = subject.text();
  Value result = Heap::literal("", subject.taint);
  for (size_t at = find_part(heap, rest, call[0].text()); at != std::string_view::npos && left-- != 0;
       at = find_part(heap, rest, call[0].text())) {
    heap.step();
    const Value match = Heap::literal(rest.substr(at, call[0].size));
    result = append_text(heap, append_text(heap, result, Heap::literal(rest.substr(0, at))),
                         with_references(world, replacement, {&match, 1}));
    rest.remove_prefix(at + call[0].size);
  }
  result = append_text(heap, result, Heap::literal(rest));
  return subject.is_bytes() && result.is_known_string() ? Heap::literal_bytes(result.text(), result.taint) : result;
}

Outcome join_items(World& world, const Call& call) {
  Heap& heap = world.heap;
  const bool python = world.control.family() == Family::kPython;
  if (python ? !call.self.is_string() : !call.self.is_list()) return std::nullopt;
  const Value items = world.members.items_of(python ? call[0] : call.self);
  const Value separator = python                   ? world.machine.text_of(call.self)
                          : call[0].is_undefined() ? Heap::literal(",")
                                                   : world.machine.text_of(call[0]);
  Value text = Heap::literal("", heap.taints.merge(items.taint, items.object->taint));
  heap.step(items.object->items.size() * 4);
  for (const Value& item : items.object->items) {
    if (&item != items.object->items.data()) text = append_text(heap, text, separator);
    if (!item.is_nullish()) text = append_text(heap, text, world.machine.text_of(item));
  }
  if (items.object->open)
    text = append_text(heap, text, Heap::literal(hole::kUnknown, heap.deep_taint(items.object->unlisted)));
  return python && call.self.is_bytes() && text.is_text() && !items.object->open
             ? Heap::literal_bytes(text.text(), text.taint)
             : text;
}

Outcome pad_text(World& world, const Call& call) {
  constexpr int64_t kWidest = 1 << 16;
  const auto count = to_index(call[0]);
  if (!call.self.is_known_string() || !count || *count > kWidest || !call[1].is_constant()) return std::nullopt;
  if (call.model->with == "repeat")
    return apply_binary(world.heap, ir::Operator::kMultiply, call.self, call[0], Family::kPython);
  Heap& heap = world.heap;
  const bool zeros = call.model->with == "zeros";
  const Value filler = call[1].is_undefined() ? Heap::literal(zeros ? "0" : " ") : world.machine.text_of(call[1]);
  const int64_t missing = *count - static_cast<int64_t>(length_of(heap, call.self, world.control.family()));
  const std::u32string& units = heap.units(filler, world.control.family() == Family::kJavaScript);
  std::u32string padding;
  for (int64_t i = 0; i < missing && !units.empty(); ++i) padding += units[i % units.size()];
  heap.step(padding.size() / 4);
  std::string text(call.self.text());
  const size_t sign = zeros && (text.starts_with('-') || text.starts_with('+')) ? 1 : 0;
  text.insert(call.model->with == "end" ? text.size() : sign, text_from_units(heap, padding, 0).text());
  return heap.tainted(string_like(heap, call.self, text), filler.taint);
}

Outcome format_text(World& world, const Call& call) {
  if (!call.self.is_text()) return std::nullopt;
  if (call.model->with == "percent") {
    // Arguments that the format has no place for are added to it.
    Value format = call.self;
    for (size_t count = percent_fields(format.text()); count < call.args.size(); ++count)
      format = world.heap.concat(format, Heap::literal(" %s"));
    return percent_format(world.heap, format, world.heap.list(call.args));
  }
  return brace_format(world.heap, call.self, [&](std::string_view name) {
    const auto position = to_index(Value::of(to_number(Heap::literal(name)).value_or(NAN)));
    const Value value = call.model->with == "map"    ? world.members.index(call[0], world.heap.text(name), call.site)
                        : position && *position >= 0 ? call[*position]
                                                     : call.keyword(name);
    if (value.as<Record>() != nullptr) return world.machine.text_of(value);
    return value.is_undefined() ? Value::unknown(world.calls.argument_taint(call)) : value;
  });
}

Outcome make_table(World& world, const Call& call) {
  if (!call[0].is_known_string() || !call[1].is_known_string() || call[0].size != call[1].size || call.args.size() > 2)
    return std::nullopt;
  world.heap.step(call[0].size);
  const Value table = Value::of(world.heap.dict());
  for (size_t i = 0; i < call[0].size; ++i) {
    world.members.store_index(table, Value::of(static_cast<unsigned char>(call[0].data[i])),
                              Heap::literal(call[1].text().substr(i, 1)), call.site);
  }
  return table;
}

Outcome translate_text(World& world, const Call& call) {
  if (!call.self.is_known_string() || !call[0].is_object() || call[0].object->open) return std::nullopt;
  std::string text;
  world.heap.step(call.self.size);
  for (const char byte : call.self.text()) {
    const Property* mapped =
        call[0].object->find(key_of(world.heap, Value::of(static_cast<unsigned char>(byte)), Family::kPython));
    if (mapped != nullptr && !mapped->value.is_known_string()) return std::nullopt;
    text += mapped != nullptr ? mapped->value.text().substr(0, 8) : std::string_view(&byte, 1);
  }
  return string_like(world.heap, call.self, text);
}

}  // namespace

std::span<const NamedBuiltin> text_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"text", convert_to_text, true},
      {"text.raw", fill_raw_template},
      {"text.percent", percent_encode},
      {"text.at", unit_of_text},
      {"text.from-codes", text_from_codes},
      {"slice", cut_part},
      {"search", search_in},
      {"text.case", change_case},
      {"text.strip", strip_ends},
      {"text.split", split_text},
      {"text.partition", partition_text},
      {"text.replace", replace_text},
      {"join", join_items},
      {"text.pad", pad_text},
      {"text.format", format_text},
      {"text.table", make_table},
      {"text.translate", translate_text},
  };
  return kBuiltins;
}

}  // namespace pkgward
