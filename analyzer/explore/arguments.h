#pragma once

// What the choice between running a call and summarising it asks of the call.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {

constexpr uint32_t kLongestHelper = 700;  // bytes
constexpr uint32_t kLongestSetter = 200;

inline Site beginning_of(const Function& function) { return {function.module->source, function.code->begin}; }

// Constant arguments that start with a number are how obfuscated code looks up its string table.
inline bool is_table_lookup(const Call& call) {
  return !call.args.empty() && call.args[0].is_number() && std::ranges::all_of(call.args, &Value::is_constant);
}

// A module or one of its members, through which code may touch the host. The language's own types are neither.
inline bool is_telling_api(ApiTree& apis, const Value& value) {
  if (!value.is_api()) return false;
  const ApiNode& api = apis[value.size];
  return api.leads_to_effect ||
         (api.known && value.object == nullptr && (api.model == nullptr || contains(api.path, ".")));
}

// The secrets and downloads in the few variables of the call that made a closure, or in their own entries.
inline Taint captured_data(Heap& heap, const Function& function) {
  constexpr size_t kMostVariables = 4;
  const std::span<const Property> variables = heap.captured_by(function);
  Taint held = 0;
  for (const Property& variable : variables.size() <= kMostVariables ? variables : variables.first(0)) {
    held = heap.taints.merge(held, variable.value.taint);
    if (variable.value.is_object()) held = heap.taints.merge(held, variable.value.object->unlisted.taint);
  }
  return heap.taints.chain_data(held);
}

template <typename Visit>
void for_each_argument(const Call& call, Visit visit) {
  std::ranges::for_each(call.args, visit);
  for (const auto& [name, argument] : call.keywords) visit(argument);
}

// The argument, and what a record of options or a list of words holds.
template <typename Visit>
void for_each_part(const Value& argument, Visit visit) {
  constexpr size_t kLargestLiteral = 16;
  for (const Value& choice : argument.alternatives()) {
    visit(choice);
    if (!choice.is_object() || choice.object->type > Object::Type::kList ||
        choice.object->properties.size() + choice.object->items.size() > kLargestLiteral)
      continue;
    for (const Property& property : choice.object->properties) visit(property.value);
    std::ranges::for_each(choice.object->items, visit);
  }
}

}  // namespace pkgward
