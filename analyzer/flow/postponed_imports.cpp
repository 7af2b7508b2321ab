// In code that waits to be called, a file with no sink of its own is loaded only when something uses it. No effect is
// lost, since every file that has a sink is loaded for its own sake.

#include <algorithm>

#include "analyzer/flow/evaluator.h"

namespace pkgward {
namespace {

using ir::Op;

bool is_simple_field(const ir::Node* field) {
  return field->op == Op::kPair && (*field)[0].op == Op::kText && (*field)[1].op == Op::kName;
}

}  // namespace

// `name` is what will be taken from the value, which in Python may be a submodule.
bool Evaluator::is_postponable(const ir::Node& value, Symbol name) {
  const auto is_quiet = [&](const ir::Node& specifier) {
    if (specifier.op != Op::kText) return false;
    const std::vector<const File*> files = host.files_behind(specifier.text, name);
    const auto is_loud = [&](const File* file) { return !relevance.survey_of(*file, family()).sinks.empty(); };
    const auto is_loaded = [&](const File* file) { return host.loaded(*file) != nullptr; };
    return !std::ranges::all_of(files, is_loaded) && std::ranges::none_of(files, is_loud);
  };
  switch (value.op) {
    case Op::kImport:
      return is_quiet(value[0]);
    case Op::kImportName:
    case Op::kMember:
      return is_postponable(value[0], value.name);
    case Op::kName: {
      const Property* variable = frame_->scope->find(value.name);
      return variable != nullptr && variable->value.is_postponed();
    }
    case Op::kCall:
      if (value.operands.size() != 2 || value[0].op != Op::kName) return false;
      // The other case is a compiler's wrapper around an import.
      return *value[0].name == "require" ? is_quiet(value[1])
                                         : value[1].op == Op::kCall && is_postponable(value[1], name);
    default:
      return false;
  }
}

bool Evaluator::postpone_import(const ir::Node& assignment) {
  const ir::Node& target = assignment[0];
  const bool is_simple =
      target.op == Op::kName || (target.op == Op::kRecord && std::ranges::all_of(target.operands, is_simple_field));
  if (!is_simple || frame_->module->layer_depth != 0 || frame_->scope->parent != nullptr ||
      !is_postponable(assignment[1], nullptr))
    return false;
  // A variable that is given a member of its own value would wait for itself.
  if (const Property* old = target.op == Op::kName ? frame_->scope->find(target.name) : nullptr;
      old != nullptr && !old->value.is_undefined())
    return false;
  const auto bind = [&](const ir::Node& name, const Value& key) {
    Value postponed = Value::of(heap.make(Object::Type::kPostponed, frame_->scope));
    postponed.flags = Value::kGetter;
    postponed.object->node = &assignment[1];
    postponed.object->module = frame_->module;
    postponed.object->self = key;
    store_name(name, postponed);
  };
  if (target.op == Op::kName) bind(target, {});
  for (const ir::Node* field : target.operands) bind((*field)[1], Heap::literal((*field)[0].text));
  return true;
}

Value Evaluator::finish_import(Object* postponed) {
  const ir::Node* node = std::exchange(postponed->node, nullptr);
  if (node == nullptr) return postponed->extra;
  postponed->extra = Value::unknown();
  const Site site{postponed->module->source, node->offset};
  const FrameScope entered(*this, postponed->module, postponed->parent, site);
  const Value value = eval(*node);
  return postponed->extra = postponed->self.is_undefined() ? value : index(value, postponed->self, site);
}

}  // namespace pkgward
