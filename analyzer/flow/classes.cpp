// Classes and instances, and calling a package's code as its users would.

#include "analyzer/flow/evaluator.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr int kDeepestInheritance = 16;

bool is_class(const Value& value) { return value.is_object() && value.object->type == Object::Type::kClass; }

// The first ancestor that the package does not define.
Value outside_base(const Object& type, int depth = 0) {
  for (const Value& base : type.items) {
    const Value found = is_class(base) && depth < kDeepestInheritance ? outside_base(*base.object, depth + 1) : base;
    if (found.is_api() || found.is_unknown() || found.is_choice()) return found;
  }
  return {};
}

// A function that was exported under a computed key has no name in the source.
Symbol public_name(Evaluator& evaluator, const Object& function) {
  constexpr size_t kMostSearched = 64;
  if (function.function->name != nullptr || function.module->holder == nullptr) return function.function->name;
  const Value exports = evaluator.peek(Value::of(function.module->holder), "exports");
  if (!exports.is_object() || exports.object->properties.size() > kMostSearched) return nullptr;
  for (const Property& property : exports.object->properties) {
    if (property.value.is_object() && property.value.object == &function) return property.key;
  }
  return nullptr;
}

// A string table's function puts an inner one in its own place. Running it again would bring back the unrotated table.
bool has_replaced_itself(const Object& function) {
  const ir::Function& code = *function.function;
  const Property* variable =
      code.name != nullptr && function.parent != nullptr ? function.parent->find(code.name) : nullptr;
  if (variable == nullptr || !variable->value.is_object()) return false;
  const Object& now = *variable->value.object;
  return now.type == Object::Type::kFunction && now.module == function.module && now.function->begin > code.begin &&
         now.function->begin < code.end;
}

}  // namespace

Value Evaluator::eval_class(const ir::Node& node) {
  const Value bases = eval(node[0]);
  Object* type = heap.make(Object::Type::kClass);
  if (bases.is_list()) type->items = bases.object->items;
  const Value outer_self = frame_->self;
  eval_scoped([&] {
    if (node.name != nullptr && family() == Family::kJavaScript) {
      heap.store(frame_->scope, node.name, Value::of(type));
      frame_->self = Value::of(type);
    }
    frame_->scope->capture();
    type->parent = frame_->scope;
    type->captured = true;
    frame_->scope = type;
    return eval(node[1]);
  });
  frame_->self = outer_self;
  for (const Value& base : std::vector(type->items)) {
    const Property* hook =
        family() == Family::kPython && is_class(base) ? base.object->find(symbol("__init_subclass__")) : nullptr;
    if (hook != nullptr) call_back(Value(hook->value), {.site = site_of(node), .args = {Value::of(type)}}, 0);
  }
  return Value::of(type);
}

Value Evaluator::construct(const Value& callee, Call& arguments) {
  Object* type = callee.object;
  arguments.constructs = false;
  if (type->type == Object::Type::kFunction) {
    arguments.self = Value::of(heap.make(Object::Type::kRecord, prototype_of(type)));
    const Value result = call_function(type, arguments);
    return result.is_object() || result.is_api() ? result : arguments.self;
  }
  const Value self = Value::of(heap.make(Object::Type::kRecord, type));
  const Value base = outside_base(*type);
  if (!base.is_undefined()) self.object->self = base.is_api() ? instance(apis.result(base.size), 0) : Value::unknown();
  initialize(type, self, arguments, 0);
  return self;
}

void Evaluator::initialize(Object* type, const Value& self, const Call& arguments, int depth) {
  const bool python = family() == Family::kPython;
  Call own = arguments;
  own.self = self;
  if (const Property* fields = type->find(symbol(ir::kFieldsMember)))
    call(Value(fields->value), {.site = own.site, .self = self});
  if (const Property* constructor = type->find(python ? symbol("__init__") : names_.constructor)) {
    if (python) own.args.insert(own.args.begin(), self);
    call(Value(constructor->value), std::move(own));
    return;
  }
  for (const Value& base : type->items) {
    if (is_class(base) && depth < kDeepestInheritance) return initialize(base.object, self, arguments, depth + 1);
  }
  if (!type->items.empty() && type->items[0].is_callable()) {
    call(type->items[0], std::move(own));
    return;
  }
  // With no constructor of the package's own, as in a data class, the arguments become fields.
  for (const Property& field : std::vector(type->properties)) {
    if (python && !field.value.is_callable() && heap.deep_taint(field.value) != 0)
      heap.store(self.object, field.key, field.value);
  }
  for (const auto& [name, value] : own.keywords) heap.store(self.object, name, value);
  if (!own.args.empty() || !own.rest.is_undefined())
    heap.store_unknown(self.object, heap.any_item(*heap.list(own.args, true).object));
  if (!type->items.empty() && type->items[0].is_api() && apis[type->items[0].size].model != nullptr) {
    own.self = {};
    call(type->items[0], std::move(own));
  }
  if (python && peek(self, "__post_init__").is_callable()) invoke(self, "__post_init__", {.site = arguments.site});
}

Value Evaluator::call_super(const ir::Node& node, Call& arguments) {
  const ir::Node& target = node[0];
  eval_arguments(node, arguments);
  arguments.self = frame_->self;
  Object* type = frame_->callee != nullptr ? frame_->callee->owner : nullptr;
  if (type == nullptr || type->type != Object::Type::kClass) return unknown_call(Value::unknown(), arguments);
  const bool constructs = target.op == ir::Op::kSuper || (target.op == ir::Op::kMember && *target.name == "__init__");
  for (const Value& base : type->items) {
    if (constructs && is_class(base) && arguments.self.is_object()) {
      initialize(base.object, arguments.self, arguments, 0);
      return {};
    }
    if (constructs && (base.is_callable() || base.is_api())) return call(base, std::move(arguments));
    const Property* method = target.op == ir::Op::kMember && base.is_callable()
                                 ? inherited(is_class(base) ? base.object : prototype_of(base.object), target.name)
                                 : nullptr;
    if (method != nullptr) {
      const Value callee = bound(Value(method->value), arguments.self, arguments.site);
      return call(callee, std::move(arguments));
    }
  }
  return unknown_call(Value::unknown(), arguments);
}

Value Evaluator::sample_instance(Object* type, Site site) {
  if (const auto found = samples_.find(type); found != samples_.end()) return found->second;
  Object* stand_in = heap.make(Object::Type::kRecord, type);
  stand_in->open = true;
  samples_[type] = Value::of(stand_in);
  Call arguments{.site = site, .rest = Value::unknown()};
  const Value made = construct(Value::of(type), arguments);
  if (made.is_object()) made.object->open = true;
  return samples_[type] = made;
}

void Evaluator::drive_function(Object* function, Site site) {
  if (!runs_by_itself(phase_) && has_replaced_itself(*function)) return;
  const FrameScope entered(*this, function->module, function->parent, site);
  Call arguments{.site = site, .self = Value::unknown(), .rest = Value::unknown()};
  // A decorator's wrapper is given the arguments of the function that it wraps.
  if (const Object* outer = function->parent;
      family() == Family::kPython && outer != nullptr && outer->parent != nullptr && outer->properties.size() <= 2) {
    for (const Property& variable : std::vector(outer->properties)) {
      const Object* wrapped = variable.value.is_object() ? variable.value.object : nullptr;
      if (wrapped == nullptr || wrapped == function || wrapped->type != Object::Type::kFunction) continue;
      wrapped->module->unit->body(*wrapped->function);
      if (wrapped->function->parameters == nullptr) continue;
      for (const ir::Node* parameter : wrapped->function->parameters->operands) {
        if (parameter->op == ir::Op::kName)
          arguments.rest = heap.tainted(arguments.rest, host.name_labels(Channel::kParameter, *parameter->name, site));
      }
    }
  }
  if (Object* owner = function->owner) {
    Object* type = owner->type == Object::Type::kClass ? owner : owner->owner;
    arguments.self = type != nullptr ? sample_instance(type, site) : Value::of(owner);
    if (family() == Family::kPython && type != nullptr && !function->open) arguments.args.push_back(arguments.self);
  }
  // A minifier takes the parameters' names away, but not the name of an export.
  if (const Symbol name = public_name(*this, *function);
      name != nullptr && family() == Family::kJavaScript && !runs_by_itself(phase_)) {
    const std::vector<const Label*> labels = models.vocabulary().source(Channel::kParameter, *name + "()").labels;
    if (!labels.empty()) arguments.args.push_back(Value::unknown(mark(labels, site, "argument of " + *name)));
  }
  call_back(Value::of(function), std::move(arguments), 0);
  run_deferred();
}

void Evaluator::drive(const Value& target, Site site) {
  for (const Value& choice : target.alternatives()) {
    if (choice.is_api() && choice.object != nullptr && choice.object->extra.is_callable())
      drive(choice.object->extra, site);
    if (!choice.is_callable()) continue;
    Object* object = choice.object;
    if (object->type == Object::Type::kFunction) drive_function(object, site);
    if (object->type == Object::Type::kBound) call_back(choice, {.site = site, .rest = Value::unknown()}, 0);
    // Twice, since the host decides the order and one method may store what another uses.
    for (int round = 0; round < 2 && object->type == Object::Type::kClass; ++round) {
      std::vector<Object*> types = {object};
      for (size_t i = 0; i < types.size() && i < kDeepestInheritance; ++i) {
        for (const Value& base : types[i]->items) {
          if (is_class(base)) types.push_back(base.object);
        }
        for (size_t slot = 0; slot < types[i]->properties.size(); ++slot) {
          const Value method = types[i]->properties[slot].value;
          if (!is_class(method)) drive(method, site);
        }
      }
    }
  }
}

void Evaluator::drive_named(const Value& module, std::string_view name, Site site) {
  if (!module.is_object()) return;
  if (name == "*") {
    for (const Property& variable : std::vector(module.object->properties)) drive(variable.value, site);
    return;
  }
  Value target = module;
  for (const std::string_view part : split(name, '.')) target = peek(target, part);
  drive(target, site);
}

}  // namespace pkgward
