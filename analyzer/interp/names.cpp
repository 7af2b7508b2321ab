// Variables, and the patterns that bind them.

#include "analyzer/interp/machine.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"

namespace pkgward {

using ir::Op;

namespace {

Scope* next_scope(const Scope& scope, const ir::Node& name, const Frame& frame) {
  const bool leaves = name.has(ir::kGlobal) && frame.callee != nullptr && scope.outer == frame.callee->scope;
  return leaves ? scope.outer->outermost() : scope.outer;
}

}  // namespace

// Without running anything. Undefined unless the expression is a variable or a chain of its properties.
Value Walker::held_by(const ir::Node& place) {
  if (place.op == Op::kThis) return control_.frame().self;
  if (place.op == Op::kMember) return machine_.members.peek(held_by(place[0]), *place.name);
  for (Scope* scope = control_.scope(); scope != nullptr && place.op == Op::kName; scope = scope->outer) {
    if (const Property* variable = scope->find(place.name)) return variable->value;
  }
  return {};
}

// A branch that an empty setting has shut runs only once somebody has given that setting a value.
void Walker::fill_tested(const ir::Node& condition) {
  if (condition.op == Op::kAnd || condition.op == Op::kOr ||
      (condition.op == Op::kUnary && condition.oper == ir::Operator::kNot)) {
    for (const ir::Node* operand : condition.operands) fill_tested(*operand);
    return;
  }
  const bool is_entry = condition.op == Op::kIndex && condition[1].op == Op::kText;
  const Value held = is_entry ? machine_.members.peek(held_by(condition[0]), condition[1].text) : held_by(condition);
  if (held.is_known_string() ? held.size == 0 : held.is_nullish() && !held.is_undefined())
    assign(condition, Value::unknown(control_.mark(label::kCaller, site_of(condition))));
}

// An unknown value has no identity, so what is stored in it goes to the nearest variable or object that leads to it.
void Walker::keep_in(const ir::Node& place, std::span<const Value> values) {
  Taints& taints = heap_.taints;
  Taint stored = 0;
  for (const Value& value : values) {
    // An object that holds hidden text somewhere is not itself hidden.
    const Taint held = heap_.deep_taint(value);
    stored = taints.merge(stored, value.is_string() ? held : taints.without(held, label::kConcealed));
  }
  stored = taints.possible(taints.data(stored));
  for (const ir::Node* node = &place; stored != 0; node = &(*node)[0]) {
    const Value held = held_by(*node);
    if (held.is_object() || held.instance() != nullptr) {
      if (held.as<Scope>() == nullptr) heap_.absorb(held.object, stored);
      return;
    }
    if (is_vague(held) && node->op == Op::kName) return store_name(*node, heap_.tainted(held, stored));
    if (const Value holder = node->op == Op::kMember && is_vague(held) ? held_by((*node)[0]) : Value();
        holder.is_object())
      return heap_.store(holder.object, node->name, heap_.tainted(held, stored));
    if (node->op != Op::kMember && node->op != Op::kIndex && node->op != Op::kCall) return;
  }
}

Value Walker::load(const ir::Node& name) {
  for (Scope* scope = control_.scope(); scope != nullptr; scope = next_scope(*scope, name, control_.frame())) {
    if (Property* variable = scope->find(name.name)) {
      heap_.note_read(scope, *variable);
      if (!variable->value.is_undefined() || !machine_.language().traits.unset_is_unbound) return variable->value;
    }
  }
  if (hole::is_in(*name.name) && !machine_.language().traits.has_words) return Value::unknown(control_.module()->holes);
  if (name.name == arguments_name_ && machine_.language().traits.keys_are_members) {
    for (Frame* frame = &control_.frame(); frame != nullptr && frame->callee != nullptr; frame = frame->caller) {
      if (frame->callee->code->arrow) continue;
      if (frame->arguments == nullptr) {
        frame->arguments = heap_.list(frame->call->args).object;
        if (!frame->call->rest.is_undefined()) heap_.store_unknown(frame->arguments, frame->call->rest);
      }
      return Value::of(frame->arguments);
    }
  }
  return machine_.language().global(name, site_of(name));
}

void Walker::store_name(const ir::Node& name, const Value& value) {
  Scope* scope = control_.scope();
  if (!name.has(ir::kDeclaring)) {
    while (scope->outer != nullptr && scope->find(name.name) == nullptr)
      scope = next_scope(*scope, name, control_.frame());
    // JavaScript makes a global of a name that nothing declares.
    if (scope->outer == nullptr && machine_.language().traits.keys_are_members && scope->find(name.name) == nullptr) {
      Object* globals = machine_.members.state_of(machine_.api_at(""));
      heap_.store(globals, name.name, value);
      scope->capture();
      heap_.follow({globals, name.name}, {scope, name.name});
      heap_.follow({scope, name.name}, {globals, name.name});
    }
  }
  // A method does not see its class's scope, so its defaults are kept just outside it.
  if (scope->type == Object::Type::kClass && name.name->starts_with(ir::kDefaultPrefix)) scope = scope->outer;
  if (scope->type != Object::Type::kClass) return heap_.store(scope, name.name, value);
  const bool is_prefixed = name.name->starts_with(ir::kMemberPrefix) && *name.name != ir::kFieldsMember;
  const std::string_view member = std::string_view(*name.name).substr(is_prefixed ? 1 : 0);
  machine_.members.define(Value::of(scope), Heap::literal(member), value, name.flags, site_of(name));
}

void Walker::assign(const ir::Node& target, const Value& value) {
  switch (target.op) {
    case Op::kName:
      return store_name(target, value);
    case Op::kMember: {
      const Value object = eval(target[0]);
      if (is_vague(object)) keep_in(target[0], {&value, 1});
      return machine_.members.store_member(object, target.name, value, site_of(target));
    }
    case Op::kIndex:
      return assign_index(target, value);
    case Op::kSlice:
      return machine_.members.store_index(eval(target[0]), Value::unknown(),
                                          heap_.any_item(*machine_.members.items_of(value).object), site_of(target));
    case Op::kList:
      return assign_items(target, value);
    case Op::kRecord:
      return assign_fields(target, value);
    case Op::kDefault:
      if (value.is_undefined()) return assign(target[0], eval(target[1]));
      if (!value.is_unknown() && !value.has(Value::kMaybeAbsent)) return assign(target[0], value);
      return assign(target[0], control_.fork(
                                   0, [&] { return eval(target[1]); }, [&] { return value; }));
    default:
      eval(target);
  }
}

// Bytes are immutable here, so a buffer becomes a list of numbers at its first change.
void Walker::assign_index(const ir::Node& target, const Value& value) {
  Value object = eval(target[0]);
  const Value key = eval(target[1]);
  const bool is_variable = target[0].op == Op::kName || (target[0].op == Op::kMember && target[0][0].operands.empty());
  if (target.has(ir::kGetter) || target.has(ir::kSetter))
    return machine_.members.define(object, key, value, target.flags, site_of(target));
  if (is_variable && object.is_bytes()) {
    object = machine_.members.items_of(object);
    object.object->holds_bytes = true;
    assign(target[0], object);
  } else if (is_variable && object.is_unknown()) {
    return assign(target[0], heap_.tainted(object, heap_.deep_taint(value)));
  } else if (is_vague(object)) {
    keep_in(target[0], {&value, 1});
  }
  // Outside strict mode, `arguments` is the parameters under other names.
  if (const Frame& frame = control_.frame(); object.is_list() && object.object == frame.arguments) {
    const auto parameters = frame.callee->code->parameters->operands;
    const auto position = static_cast<size_t>(to_index(key).value_or(-1));
    if (position < parameters.size() && parameters[position]->op == Op::kName) {
      const ir::Node name{.op = Op::kName, .name = parameters[position]->name};
      store_name(name, heap_.join(load(name), value));
    }
  }
  machine_.members.store_index(object, key, value, site_of(target));
}

void Walker::follow(const ir::Node& target, const ir::Node& source) {
  const auto holder_of = [&](const ir::Node& place) -> Object* {
    if (place.op != Op::kName) return held_by(place[0]).as<Record>();
    Scope* scope = control_.scope();
    while (scope != nullptr && scope->find(place.name) == nullptr) scope = scope->outer;
    if (scope != nullptr) scope->capture();
    return scope;
  };
  Object* from = holder_of(source);
  Object* to = holder_of(target);
  if (from != nullptr && to != nullptr) heap_.follow({from, source.name}, {to, target.name});
}

void Walker::eval_delete(const ir::Node& target) {
  if (target.op == Op::kName) return;
  // Python closes the gap in a list.
  if (const Value list = target.op == Op::kIndex ? held_by(target[0]) : Value();
      list.is_list() && machine_.language().traits.counts_from_end) {
    machine_.calls.invoke(list, "pop", {.site = site_of(target), .args = {eval(target[1])}});
    return;
  }
  assign(target, {});
}

void Walker::assign_fields(const ir::Node& pattern, const Value& value) {
  std::vector<Symbol> taken;
  for (const ir::Node* field : pattern.operands) {
    if (field->op == Op::kPair) {
      const Value key = eval((*field)[0]);
      taken.push_back(key_of(heap_, key, control_.family()));
      assign((*field)[1], machine_.members.index(value, key, site_of(*field)));
    } else if (field->op == Op::kSpread && value.as<Record>() != nullptr && value.as<Record>()->prototype == nullptr) {
      Record* rest = heap_.record();
      machine_.members.copy_properties(value, rest, site_of(*field));
      for (const Symbol name : taken) {
        if (rest->find(name) != nullptr) heap_.store(rest, name, {});
      }
      assign((*field)[0], heap_.tainted(Value::of(rest), value.taint));
    } else if (field->op == Op::kSpread) {
      assign((*field)[0], value);
    }
  }
}

void Walker::assign_items(const ir::Node& pattern, const Value& value) {
  const Value list = machine_.members.items_of(value);
  const Object& items = *list.object;
  bool follows_rest = false;
  for (size_t i = 0; i < pattern.operands.size(); ++i) {
    if (pattern[i].op == Op::kSpread) {
      const auto skipped_count = static_cast<ptrdiff_t>(std::min(i, items.items.size()));
      const Value rest = heap_.list({items.items.begin() + skipped_count, items.items.end()}, items.open);
      const size_t later = items.open ? 0 : std::min(pattern.operands.size() - i - 1, rest.object->items.size());
      rest.object->items.resize(rest.object->items.size() - later);
      rest.object->unlisted = items.unlisted;
      assign(pattern[i][0], heap_.tainted(rest, list.taint));
      follows_rest = true;
    } else {
      // Only Python has targets after the rest, and there an index may count from the end.
      const double place = static_cast<double>(i) - (follows_rest ? static_cast<double>(pattern.operands.size()) : 0);
      assign(pattern[i], machine_.members.index(list, Value::of(place), site_of(pattern)));
    }
  }
}

}  // namespace pkgward
