// Variables, and the patterns that bind them.

#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"

namespace pkgward {

using ir::Op;

Value Evaluator::load(const ir::Node& name) {
  Object* outermost = nullptr;
  for (Object* scope = frame_->scope; scope != nullptr; scope = scope->parent) {
    if (const Property* variable = scope->find(name.name)) {
      if (variable->value.is_postponed()) return finish_import(variable->value.object);
      // Python's `name = name` at the top of a class or module reads the outer one first.
      if (!variable->value.is_undefined() || family() != Family::kPython) return variable->value;
    }
    outermost = scope;
  }
  const Site site = site_of(name);
  if (family() == Family::kShell) return host.shell_variable(*name.name, site);
  if (hole::is_in(*name.name)) return Value::unknown(frame_->module->holes);
  if (name.name == names_.arguments) {
    for (const Frame* frame = frame_; frame != nullptr && frame->callee != nullptr; frame = frame->caller) {
      if (frame->callee->function->arrow) continue;
      const Value arguments = heap.list(frame->call->args);
      if (!frame->call->rest.is_undefined()) heap.store_unknown(arguments.object, frame->call->rest);
      return arguments;
    }
  }
  // Modules that were imported with `*`.
  for (size_t i = 0; outermost != nullptr && i < outermost->items.size(); ++i) {
    const Value& module = outermost->items[i];
    if (apis[apis.member(module.size, name.name)].known) return member(module, name.name, site);
  }
  const Value global = member(api_at(""), name.name, site);
  const std::string_view spelled = frame_->module->unit->text().substr(name.offset, name.name->size());
  const auto is_ascii = [](std::string_view text) { return Heap::literal(text).has(Value::kAscii); };
  const bool is_respelled =
      family() == Family::kPython && global.is_api() && !is_ascii(spelled) && is_ascii(*name.name);
  return is_respelled ? heap.tainted(global, mark(label::kLookalike, site)) : global;
}

void Evaluator::store_name(const ir::Node& name, const Value& value) {
  Object* scope = frame_->scope;
  if (!name.has(ir::kDeclaring)) {
    while (scope->parent != nullptr && scope->find(name.name) == nullptr) scope = scope->parent;
  }
  if (frame_->callee == nullptr || !frame_->computing_since || value.is_api()) {
    relevance.note_variable(*frame_->module, name.name, value);
  }
  if (scope->type != Object::Type::kClass) return heap.store(scope, name.name, value);
  Value member = value;
  if (name.has(ir::kGetter)) member.flags |= Value::kGetter;
  const bool is_prefixed = name.name->starts_with(ir::kMemberPrefix) && *name.name != ir::kFieldsMember;
  store_member(Value::of(scope), is_prefixed ? symbol(name.name->substr(1)) : name.name, member, site_of(name));
}

void Evaluator::assign(const ir::Node& target, const Value& value) {
  switch (target.op) {
    case Op::kName:
      return store_name(target, value);
    case Op::kMember:
      return store_member(eval(target[0]), target.name, value, site_of(target));
    case Op::kIndex:
      return assign_index(target, value);
    case Op::kSlice:
      return store_index(eval(target[0]), Value::unknown(), heap.any_item(*items_of(value).object), site_of(target));
    case Op::kList:
      return assign_items(target, value);
    case Op::kRecord:
      return assign_fields(target, value);
    case Op::kDefault:
      if (value.is_undefined()) return assign(target[0], eval(target[1]));
      if (!value.is_unknown() && !value.has(Value::kMaybeAbsent)) return assign(target[0], value);
      return assign(target[0], fork(
                                   0, [&] { return eval(target[1]); }, [&] { return value; }));
    default:
      eval(target);
  }
}

// Bytes are immutable here, so a buffer becomes a list of numbers at its first change.
void Evaluator::assign_index(const ir::Node& target, const Value& value) {
  Value object = eval(target[0]);
  const Value key = eval(target[1]);
  const bool is_variable = target[0].op == Op::kName || (target[0].op == Op::kMember && target[0][0].operands.empty());
  if (is_variable && object.is_bytes()) {
    object = items_of(object);
    object.object->holds_bytes = true;
    assign(target[0], object);
  } else if (is_variable && object.is_unknown()) {
    return assign(target[0], heap.tainted(object, heap.deep_taint(value)));
  }
  store_index(object, key, value, site_of(target));
}

void Evaluator::assign_items(const ir::Node& pattern, const Value& value) {
  const Value list = items_of(value);
  const Object& items = *list.object;
  for (size_t i = 0; i < pattern.operands.size(); ++i) {
    if (pattern[i].op == Op::kSpread) {
      const auto skipped_count = static_cast<ptrdiff_t>(std::min(i, items.items.size()));
      const Value rest = heap.list({items.items.begin() + skipped_count, items.items.end()}, items.open);
      rest.object->extra = items.extra;
      assign(pattern[i][0], heap.tainted(rest, list.taint));
    } else {
      const bool follows_rest = i > 0 && pattern[i - 1].op == Op::kSpread;
      assign(pattern[i],
             index(list, follows_rest ? Value::unknown() : Value::of(static_cast<double>(i)), site_of(pattern)));
    }
  }
}

void Evaluator::assign_fields(const ir::Node& pattern, const Value& value) {
  for (const ir::Node* field : pattern.operands) {
    if (field->op == Op::kPair) {
      assign((*field)[1], index(value, eval((*field)[0]), site_of(*field)));
    } else if (field->op == Op::kSpread) {
      assign((*field)[0], value);
    }
  }
}

}  // namespace pkgward
