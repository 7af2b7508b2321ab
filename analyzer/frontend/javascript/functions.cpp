// Functions and classes.

#include <algorithm>

#include "analyzer/frontend/javascript/lowering.h"
#include "analyzer/frontend/javascript/state_machine.h"

namespace pkgward::frontend::js {

const ir::Node* Lowering::body(const ScriptFunction& function) {
  context_.binds_undefined = context_.binds_undefined || context_.outer->binds_undefined;
  if (function.form == ScriptFunction::Form::kFields) return instance_fields(*function.syntax);
  const bool is_written = function.form == ScriptFunction::Form::kWritten;
  const Syntax code = is_written ? function.syntax->child(grammar_.body) : function.syntax;
  if (kind(code) == Kind::kBlock) {
    return outermost(code->begin, source_.statements_of(*code),
                     is_written ? parameter_properties(*function.syntax) : Operands());
  }
  const uint32_t at = code == nullptr ? function.begin : code->begin;
  return close_scope(Op::kBlock, at, function_scope_, {build_.make(Op::kReturn, at, {expression(code)})});
}

ScriptFunction* Lowering::new_function(const SyntaxNode& node, ScriptFunction::Form form) {
  auto* function = build_.create<ScriptFunction>();
  function->form = form;
  function->syntax = &node;
  function->begin = node.begin;
  // The node itself may reach over a comment to an inserted semicolon.
  function->end = node.subtree().back().end;
  function->context = {.outer = &context_, .with = with_, .strict = context_.strict};
  return function;
}

const ir::Node* Lowering::closure(ScriptFunction* function) {
  if (function->parameters == nullptr) function->parameters = build_.make(Op::kList, function->begin);
  ir::Node* node = build_.make(Op::kFunction, function->begin);
  node->function = last_function_ = function;
  return node;
}

const ir::Node* Lowering::function(const SyntaxNode& node) {
  ScriptFunction* function = new_function(node, ScriptFunction::Form::kWritten);
  const Syntax name = node.child(grammar_.name);
  if (name != nullptr && kind(&node) != Kind::kMethod) function->name = name_of(name);
  function->binds_name = name != nullptr && kind(&node) == Kind::kFunction;
  function->arrow = kind(&node) == Kind::kArrow;
  function->is_async = function->context.awaits = has_token(node, "async");
  function->generator = has_token(node, "*");
  const size_t bound_before = bound_.size();
  function->parameters = parameters(node);
  if (function->binds_name) bound_.push_back(function->name);
  function->context.binds_undefined =
      std::ranges::any_of(std::span(bound_).subspan(bound_before), [](Symbol bound) { return *bound == "undefined"; });
  bound_.resize(bound_before);
  return closure(function);
}

// The helper is still called, since it may be anything, and the result is either's.
const ir::Node* Lowering::with_recovered_generator(Code call) {
  const auto arguments = call->operands.subspan(1);
  const auto is_last = [&](Code one) { return one->op == Op::kFunction && one->function == last_function_; };
  const auto given = std::ranges::find_if(arguments, is_last);
  if (given == arguments.end() || last_function_->form != ScriptFunction::Form::kWritten) return call;
  ScriptFunction* steps = last_function_;
  const uint32_t at = call->offset;
  const std::string_view helper = (*call)[0].name != nullptr ? std::string_view(*(*call)[0].name) : "";
  const std::string_view body = text(steps->syntax->child(grammar_.body));
  Code recovered = *given;
  if (arguments.size() == 1 && (*call)[0].op == Op::kMember && (helper == "m" || helper == "mark")) {
    if (!holds_steps(body)) return call;
    steps->is_compiled_generator = true;
  } else if (takes_state(*steps) && (helper == "__generator" || starts_as_steps(body))) {
    steps->recovered = temporary(*steps->syntax, "generator");
    ScriptFunction* generator = new_function(*steps->syntax, ScriptFunction::Form::kRecovered);
    generator->arrow = generator->generator = true;
    generator->steps = steps;
    generator->attempts = arguments.back()->op == Op::kList ? arguments.back() : nullptr;
    recovered = build_.make(Op::kCall, at, {closure(generator)});
  } else {
    return call;
  }
  const Symbol first = temporary(*steps->syntax, "generator");
  const Symbol second = temporary(*steps->syntax, "helper");
  return sequence(
      at, {declare(at, first, recovered), declare(at, second, call)},
      build_.make(Op::kIf, at,
                  {build_.make(Op::kOpaque, at), named(Op::kName, at, first), named(Op::kName, at, second)}));
}

const ir::Node* Lowering::parameters(const SyntaxNode& node) {
  Operands targets;
  if (const Syntax only = node.child(grammar_.parameter)) targets.push_back(target(only, Binding::kParameter));
  if (const Syntax list = node.child(grammar_.parameters)) {
    for (const SyntaxNode& parameter : list->named_children()) {
      const bool only_types_this =
          kind(&parameter) == Kind::kParameter && kind(parameter.child(grammar_.pattern)) == Kind::kThis;
      if (!only_types_this && parameter.faulty == 0) targets.push_back(target(&parameter, Binding::kParameter));
    }
  }
  return build_.make(Op::kList, node.begin, targets);
}

// Names an anonymous function, just lowered, after what it is assigned to.
const ir::Node* Lowering::called(Symbol name, Code value) {
  if (value->op == Op::kFunction && value->function == last_function_ && last_function_->name == nullptr)
    last_function_->name = name;
  return value;
}

// Outside strict mode, a function that a block declares is also seen after the block.
void Lowering::hoist_function(const SyntaxNode& node) {
  const bool is_local = context_.strict && scope_ != &function_scope_;
  const Code name = target(node.child(grammar_.name), is_local ? Binding::kLexical : Binding::kVar);
  const Code hoisted = assign(name, function(node));
  scope_->functions.push_back(hoisted);
}

// TypeScript's `constructor(private x)`.
Operands Lowering::parameter_properties(const SyntaxNode& function) {
  Operands stores;
  const Syntax list = function.child(grammar_.parameters);
  if (list == nullptr) return stores;
  for (const SyntaxNode& parameter : list->named_children()) {
    if (kind(&parameter) != Kind::kParameter) continue;
    if (child_of_kind(parameter, Kind::kModifier) == nullptr && !has_token(parameter, "readonly")) continue;
    const uint32_t at = parameter.begin;
    const Symbol name = name_of(parameter.child(grammar_.pattern));
    stores.push_back(assign(named(Op::kMember, at, name, {build_.make(Op::kThis, at)}), named(Op::kName, at, name)));
  }
  return stores;
}

const ir::Node* Lowering::class_value(const SyntaxNode& node) {
  const uint32_t at = node.begin;
  const Descent descent(*this, 2);
  const bool was_strict = std::exchange(context_.strict, true);
  Operands bases;
  if (const Syntax heritage = child_of_kind(node, Kind::kHeritage)) {
    const Syntax first = heritage->first_named();
    const Syntax base = kind(first) == Kind::kExtends ? first->child(grammar_.value) : first;
    if (kind(base) != Kind::kInert) bases.push_back(expression(base));
  }
  const Syntax name = node.child(grammar_.name);
  const Syntax members = node.child(grammar_.body);
  const Code type =
      named(Op::kClass, at, name != nullptr ? name_of(name) : build_.intern("<class>"),
            {build_.make(Op::kList, at, bases), members != nullptr ? class_body(*members) : build_.none()});
  context_.strict = was_strict;
  if (child_of_kind(node, Kind::kDecorator) == nullptr) return type;

  // A decorator may give back a replacement. The one nearest to the class comes first.
  const Code so_far = named(Op::kName, at, temporary(node, "class"));
  Operands steps;
  for (const SyntaxNode& decorator : node.named_children()) {
    if (kind(&decorator) != Kind::kDecorator) continue;
    const Code call = build_.make(Op::kCall, decorator.begin, {expression(&decorator), so_far});
    steps.push_back(assign(so_far, build_.make(Op::kCoalesce, decorator.begin, {call, so_far})));
  }
  steps.push_back(declare(at, so_far->name, type));
  std::ranges::reverse(steps);
  return sequence(at, std::move(steps), so_far);
}

const ir::Node* Lowering::class_body(const SyntaxNode& node) {
  Operands methods;
  Operands initializers;
  bool has_fields = false;
  std::unordered_set<std::string_view> of_instances;
  for (const SyntaxNode& member : node.named_children()) {
    if (kind(&member) == Kind::kMethod && !has_token(member, "static") && accessor_flags(member) == 0)
      of_instances.insert(text(member.child(grammar_.name)));
  }
  // One table has both kinds of member, so a static one goes beside the method of its name.
  Operands twins;
  const auto is_twin = [&](const SyntaxNode& member, Code name) {
    return name->op == Op::kText && of_instances.contains(name->text) && has_token(member, "static") &&
           accessor_flags(member) == 0;
  };
  const auto beside_method = [&](Code name, Code store) {
    const uint32_t at = store->offset;
    const Code method = build_.named(Op::kMember, at, name->text, {build_.make(Op::kThis, at)});
    return assign(store->operands[0], build_.make(Op::kIf, at, {build_.make(Op::kOpaque, at), method, store}));
  };
  for (const SyntaxNode& member : node.named_children()) {
    if (kind(&member) == Kind::kMethod) {
      const Code name = key(member.child(grammar_.name));
      const Code store = class_member(member, name, function(member));
      is_twin(member, name) ? twins.push_back(beside_method(name, store)) : methods.push_back(store);
    } else if (kind(&member) == Kind::kStaticBlock) {
      initializers.push_back(initializer(member.child(grammar_.body)));
    } else if (kind(&member) == Kind::kField) {
      const Syntax value = member.child(grammar_.value);
      const Syntax name =
          member.child(grammar_.property) != nullptr ? member.child(grammar_.property) : member.child(grammar_.name);
      if (has_token(member, "static") && value != nullptr) {
        const Code lowered_name = key(name);
        const Code store = class_member(member, lowered_name, initializer(value));
        initializers.push_back(is_twin(member, lowered_name) ? beside_method(lowered_name, store) : store);
      } else {
        has_fields = has_fields || value != nullptr;
        if (kind(name) == Kind::kComputed) initializers.push_back(initializer(name));
      }
    }
    member_decorators(member, initializers);
  }
  if (has_fields) {
    const Code fields = closure(new_function(node, ScriptFunction::Form::kFields));
    methods.push_back(declare(node.begin, build_.intern(ir::kFieldsMember), fields));
  }
  methods.insert(methods.end(), twins.begin(), twins.end());
  methods.insert(methods.end(), initializers.begin(), initializers.end());
  return build_.make(Op::kBlock, node.begin, methods);
}

const ir::Node* Lowering::class_member(const SyntaxNode& node, Code member_key, Code value) {
  const uint32_t at = node.begin;
  const uint16_t flags = accessor_flags(node);
  if (member_key->op != Op::kText) {
    return assign(flagged(build_.make(Op::kIndex, at, {build_.make(Op::kThis, at), member_key}), flags), value);
  }
  ir::Node* name = build_.named(Op::kName, at, std::string(ir::kMemberPrefix).append(member_key->text));
  return assign(flagged(name, flags | ir::kDeclaring), called(build_.intern(member_key->text), value));
}

uint16_t Lowering::accessor_flags(const SyntaxNode& member) {
  if (kind(&member) != Kind::kMethod) return 0;
  return has_token(member, "get") ? ir::kGetter : has_token(member, "set") ? ir::kSetter : 0;
}

// A static field's value or a static block runs as a function, in which the class's members hide no variable.
const ir::Node* Lowering::initializer(Syntax node) {
  const Kind is = kind(node);
  if (is == Kind::kInert || is == Kind::kArrow || is == Kind::kFunction || is == Kind::kString || is == Kind::kNumber) {
    return expression(node);
  }
  ScriptFunction* function = new_function(*node, ScriptFunction::Form::kInitializer);
  function->arrow = true;
  return build_.make(Op::kCall, node->begin, {closure(function)});
}

const ir::Node* Lowering::instance_fields(const SyntaxNode& class_body) {
  Operands stores;
  for (const SyntaxNode& member : class_body.named_children()) {
    const Syntax value = member.child(grammar_.value);
    if (kind(&member) != Kind::kField || value == nullptr || has_token(member, "static")) continue;
    const Syntax name =
        member.child(grammar_.property) != nullptr ? member.child(grammar_.property) : member.child(grammar_.name);
    const Code self = build_.make(Op::kThis, member.begin);
    const Code place = kind(name) == Kind::kPropertyName ? named(Op::kMember, member.begin, name_of(name), {self})
                                                         : build_.make(Op::kIndex, member.begin, {self, key(name)});
    stores.push_back(assign(place, called(place->name, expression(value))));
  }
  return close_scope(Op::kBlock, class_body.begin, function_scope_, stores);
}

// The decorators of a member or its parameters are called with the class and an unknown description of their place.
void Lowering::member_decorators(const SyntaxNode& node, Operands& out) {
  const auto call = [&](const SyntaxNode& decorator) {
    if (kind(&decorator) != Kind::kDecorator) return;
    const uint32_t at = decorator.begin;
    out.push_back(
        build_.make(Op::kCall, at, {expression(&decorator), build_.make(Op::kThis, at), build_.make(Op::kOpaque, at)}));
  };
  call(node);
  for (const SyntaxNode& child : node.named_children()) call(child);
  if (const Syntax list = node.child(grammar_.parameters)) {
    for (const SyntaxNode& parameter : list->named_children()) {
      for (const SyntaxNode& child : parameter.named_children()) call(child);
    }
  }
}

}  // namespace pkgward::frontend::js
