// Dates. The present is a probe, and a date that the package spells out is a constant to compare it with.

#include "analyzer/model/labels.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

// No argument means the present. With "months-from-zero", the second number counts so.
Outcome make_date(World& world, const Call& call) {
  world.control.note_unknown();
  if (call.args.empty() && call.keywords.empty() && call.rest.is_undefined())
    return result_of(world, call, world.control.mark(label::kDate, call.site));
  const Value date = result_of(world, call, world.calls.argument_taint(call));
  if (call[0].instance() != nullptr) date.instance()->text = call[0].instance()->text;
  std::vector<Value> parts = call[0].is_list() ? call[0].object->items : call.args;
  for (const auto& [name, part] : call.keywords) parts.push_back(part);
  if (parts.size() >= 2 && parts[0].is_number() && parts[1].is_number()) {
    const double month = parts[1].number + (call.model->with == "months-from-zero" ? 1 : 0);
    const double day = parts.size() > 2 && parts[2].is_number() ? parts[2].number : 1;
    date.instance()->text = world.heap.text(fmt::format("{}-{:02}-{:02}", parts[0].number, month, day));
  } else if (!parts.empty() && parts[0].is_constant()) {
    date.instance()->text = world.machine.text_of(parts[0]);
  }
  return date;
}

}  // namespace

std::span<const NamedBuiltin> date_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {{"date", make_date}};
  return kBuiltins;
}

}  // namespace pkgward
