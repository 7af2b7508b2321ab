// Loaders of models, tables and settings that can run code out of what they read, as `torch.load` can.

#include <algorithm>

#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/model_call.h"

namespace pkgward {
namespace {

// A model with the role "unsafe" runs code only if that is true, or names an unsafe loader.
bool may_run_code(World& world, const Call& call) {
  if (std::ranges::count(call.model->roles, "unsafe", &RoleModel::name) == 0) return true;
  const Value unsafe = role_of(world, call, "unsafe");
  if (!unsafe.is_api()) return truth_of(unsafe, Family::kPython) == true;
  return world.machine.fits("unsafe-loader", world.apis[unsafe.size].path);
}

// The role "source" is the data, a stream of it, its path or its address.
Outcome deserialise(World& world, const Call& call) {
  if (!may_run_code(world, call)) return std::nullopt;
  const Value source = role_of(world, call, "source");
  const Value* saved = source.is_text() ? world.files.written(world.files.absolute(source).text()) : nullptr;
  const Taint content = is_url(source)     ? send_request(world, source, {}, call.site, label::kResponse)
                        : saved != nullptr ? saved->taint
                                           : world.heap.deep_taint(source);
  if (world.heap.taints.has(content, label::kResponse))
    world.emit("module.load", call.site,
               {{"path", Heap::literal("serialised data")}, {"content", Value::unknown(content)}});
  return std::nullopt;
}

}  // namespace

std::span<const NamedBuiltin> deserialising_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {{"deserialise", deserialise}};
  return kBuiltins;
}

}  // namespace pkgward
