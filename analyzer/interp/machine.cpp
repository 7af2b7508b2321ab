#include "analyzer/interp/machine.h"

#include <cmath>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A probe's type is the same on every machine.
bool names_type(const Value& value) {
  constexpr auto kTypes = std::to_array<std::string_view>({"string", "number", "boolean", "object", "function"});
  return value.is_known_string() &&
         (value.text().starts_with("[object ") || std::ranges::count(kTypes, value.text()) != 0);
}

// General helpers test all that they are given against these, and no machine or person has such a name.
bool is_general_word(const Value& value) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"id", "GET", "POST", "PUT", "DELETE", "undefined", "null", "__proto__",
                                       "constructor", "prototype", ".bat", ".cmd", ".exe", ".js", ".json", ".py"});
  return names_type(value) || std::ranges::count(kWords, value.text()) != 0;
}

void gather_constants(const Value& value, std::string& constants, int depth = 0) {
  constexpr size_t kEnough = 600;
  for (const Value& choice : value.alternatives()) {
    if (constants.size() > kEnough || depth > 2) return;
    const Regex* regex = choice.as<Regex>();
    const Value& shown = regex != nullptr               ? regex->pattern
                         : choice.instance() != nullptr ? choice.instance()->text
                                                        : choice;
    if (shown.is_known_string() && !is_general_word(shown))
      constants.append(shortened(shown.text(), kEnough)).append("\n");
    if (shown.is_number()) constants.append(number_text(shown.number)).append("\n");
    // A table is searched by its keys.
    if (const Record* table = shown.as<Record>();
        depth == 0 && shown.is_object() && !shown.object->open &&
        (shown.object->type == Object::Type::kDict || (table != nullptr && table->prototype == nullptr))) {
      const std::span<const Property> entries = shown.object->properties;
      for (const Property& entry : entries.first(std::min(entries.size(), kEnough)))
        gather_constants(key_value(entry.key), constants, depth + 1);
    }
    if (!shown.is_list()) continue;
    for (const Value& item : shown.object->items) gather_constants(item, constants, depth + 1);
  }
}

bool is_word(const Value& value) {
  const auto is_one = [](const Value& word) { return word.is_known_string() && word.size > 0; };
  return is_one(value) || (value.is_list() && !value.object->open && std::ranges::all_of(value.object->items, is_one));
}

}  // namespace

Machine::Machine(const Models& models, const Limits& limits, const Precision& precision)
    : models(models),
      heap(limits.value_bytes, precision, models.vocabulary().label(label::kLostText)),
      apis(models),
      control(heap, models.vocabulary()),
      walker(*this),
      members(*this),
      calls(*this),
      early(*this),
      classes(*this),
      driver(*this),
      languages_{javascript_semantics(*this), python_semantics(*this), shell_semantics(*this)} {}

Value Machine::text_of(const Value& value) {
  if (value.as<Record>() != nullptr) {
    if (const auto converted = language().convert_to_text(value, control.frame().site))
      return to_text(heap, *converted, control.family());
  }
  return to_text(heap, value, control.family());
}

bool Machine::is_spelled_date(const Value& value) {
  if (value.instance() == nullptr || !value.instance()->text.is_known_string()) return false;
  const std::string& type = apis[value.size].path;
  return type == "Date()" || type == "date()";
}

bool Machine::is_fixed_date(const Value& value) {
  constexpr double kMillisecondsOfDay = 864e5;
  if (!value.is_number()) return is_spelled_date(value);
  // Seconds that lead far into the century are a span of years.
  constexpr double kLatestSecond = 2.5e9;
  return value.number > 1e12 ||
         (value.number > 1e9 && value.number < kLatestSecond && std::fmod(value.number, kMillisecondsOfDay) != 0);
}

Taint Machine::wait_until(const Value& date, Site site) {
  return compare(Value::unknown(control.mark(label::kDate, site)), date, site);
}

Taint Machine::relayable(const Value& value, int depth) {
  Taints& taints = heap.taints;
  Taint held = value.taint;
  for (const Value& one : value.alternatives()) {
    if (depth == 0 || (one.instance() == nullptr && !is_container(one))) continue;
    const Object& table = *one.object;
    heap.step((table.properties.size() + table.items.size()) / 4);
    held = taints.merge(held, taints.merge(table.taint, table.unlisted.taint));
    for (const Property& field : table.properties) held = taints.merge(held, relayable(field.value, depth - 1));
    for (const Value& item : table.items) held = taints.merge(held, relayable(item, depth - 1));
  }
  const Taint data = taints.chain_data(held);
  if (!taints.has(data, label::kResponse)) return data;
  const auto is_fixed = [&](const Mark& answer) { return fits("fixed", answer.detail); };
  return std::ranges::all_of(taints.marks(taints.only(data, label::kResponse)), is_fixed) ? data : taints.secrets(data);
}

Taint Machine::relayable(const Call& call) {
  Taint data = relayable(call.rest);
  for (const Value& argument : call.args) data = heap.taints.merge(data, relayable(argument));
  for (const auto& [name, argument] : call.keywords) data = heap.taints.merge(data, relayable(argument));
  return data;
}

Taint Machine::compare(const Value& left, const Value& right, Site site) {
  Taints& taints = heap.taints;
  Taint all = 0;
  for (const auto& [probed, other] : {std::tie(left, right), std::tie(right, left)}) {
    control.note_tested(probed);
    const Taint shape = probed.is_object() ? probed.object->taint : 0;
    const Taint held = probed.is_list() ? heap.deep_taint(probed) : taints.merge(probed.taint, shape);
    if (taints.has(held, label::kCommandLine) && is_word(other)) control.note_command_test();
    Taint probes = taints.controls(held);
    if (probed.is_text() && probed.text() == hole::kPackage)
      probes = taints.merge(probes, control.mark("probe.path", site));
    if (probes == 0 || names_type(other)) continue;
    const bool is_result = taints.has(taints.sources(probes), label::kProbe);
    std::string constants;
    if (taints.sources(probes) != 0) gather_constants(other, constants);
    probes = taints.compared(probes, constants);
    if (is_result && !constants.empty() && !other.is_number())
      outside().emit("probe.compare", site, {{"probe", Value::unknown(probes)}});
    all = taints.merge(all, probes);
  }
  return all;
}

}  // namespace pkgward
