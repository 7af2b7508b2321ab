// The package's own functions: closures, parameters and results.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"

namespace pkgward {

using ir::Op;

Value Calls::make_function(const ir::Node& node) {
  const Frame& frame = control_.frame();
  Scope* scope = frame.scope;
  while (scope->type == Object::Type::kClass) scope = scope->outer;
  scope->capture();
  auto* function = heap_.make<Function>();
  function->scope = scope;
  function->code = node.function;
  function->module = frame.module;
  if (node.function->arrow || node.function->recovered != nullptr) {
    function->lexical_this = frame.self;
    function->owner = frame.callee != nullptr ? frame.callee->owner : nullptr;
  }
  machine_.effort().note_defined(*function);
  return Value::of(function);
}

bool Calls::is_computing(const Call& call) {
  if (control_.frame().computing_since == control_.unknowns()) return true;
  return !call.args.empty() && call.rest.is_undefined() && std::ranges::all_of(call.args, [](const Value& argument) {
    return argument.is_constant() || (argument.is_list() && !argument.object->open);
  });
}

// A compiler's helper only asks for the steps that the recovered generator has taken already, and is told that they
// are over. Any other helper shows itself by the receiver or the data that it gives them.
std::optional<Value> Calls::finish_steps(Function& steps, const Call& call) {
  Members& members = machine_.members;
  Scope* scope = steps.scope;
  while (scope != nullptr && scope->find(steps.code->recovered) == nullptr) scope = scope->outer;
  if (scope == nullptr || (call.self.is_object() && call.self.object != steps.lexical_this.object)) return std::nullopt;
  const Taint known = heap_.deep_taint(Value(scope->find(steps.code->recovered)->value));
  const Value state = call[0];
  Value sent = members.peek(state, "sent");
  if (sent.is_callable()) sent = call_apart(sent, {.site = call.site, .self = state}, 0);
  const Taint given = heap_.taints.merge(heap_.deep_taint(state), heap_.deep_taint(sent));
  if (heap_.taints.minus(heap_.taints.data(given), known) != 0) return std::nullopt;

  constexpr double kReturn = 2;
  const Value result = Value::unknown(heap_.taints.possible(heap_.taints.data(known)));
  if (members.peek(state, "a").is_callable())
    return invoke(state, "a", {.site = call.site, .args = {Value::of(kReturn), result}});
  if (members.peek(state, "abrupt").is_callable())
    return invoke(state, "abrupt", {.site = call.site, .args = {Heap::literal("return"), result}});
  return heap_.list({Value::of(kReturn), result});
}

Value Calls::run(Function& function, const Call& call) {
  if (const auto end = function.code->recovered != nullptr ? finish_steps(function, call) : std::nullopt) return *end;
  const ir::Node& body = function.module->unit->body(*function.code);
  if (!function.code->generator && !function.code->is_async) return run_body(function, body, call);
  control_.note_suspension();
  return machine_.early.run({Value::of(&function), call}, [&] { return run_body(function, body, call); });
}

Value Calls::run_body(Function& function, const ir::Node& body, const Call& call) {
  const bool computes = is_computing(call);
  const ir::Function& code = *function.code;
  const auto run = heap_.begin_run();
  const uint32_t entered_at = code.generator ? heap_.clock() : 0;
  Scope* scope = heap_.scope(function.scope);
  Control::Entered entered(control_, function.module, scope, call.site);
  Semantics& language = machine_.language();
  Frame& frame = entered.frame;
  frame.callee = &function;
  frame.call = &call;
  if (computes) frame.computing_since = control_.unknowns();
  frame.self = code.arrow ? function.lexical_this : language.traits.receiver_is_argument ? call[0] : call.self;
  const auto plain_route = control_.with_callee_route(0);
  if (code.generator) frame.yields = machine_.early.start_generator(function);
  if (code.binds_name) heap_.store(scope, code.name, Value::of(&function));
  bind_parameters(code, call);

  const Control::Target end = control_.open_target(Flow::kReturn);
  // What follows a yield runs later, as the end of a `with` does, so it overwrites nothing yet.
  if (language.traits.receiver_is_argument) frame.resumes_since = entered_at;
  const auto weak = heap_.weaken_stores_before(0);  // ends what a yield begins
  const Value last = machine_.walker.eval(body);
  const Control::Exit ended = control_.resume();
  if (ended.flow == Flow::kNormal) {
    const Value nothing = language.fall_through(last);
    frame.result = heap_.tainted(frame.result ? heap_.join(*frame.result, nothing) : nothing, frame.left);
  }
  control_.arrive(end);
  run_deferred();
  if (ended.flow == Flow::kThrow && control_.has_exact_handler()) control_.leave(ended);
  heap_.release(scope);
  if (frame.yields == nullptr) return frame.result.value_or(Value::unknown());
  if (frame.result && !frame.result->is_nullish())
    heap_.store(frame.yields, machine_.symbol(ir::kReturnedMember), *frame.result);
  return heap_.tainted(Value::of(frame.yields), heap_.taints.telling(frame.left));
}

void Calls::bind_parameters(const ir::Function& function, const Call& call) {
  if (machine_.language().traits.has_words) return bind_words(heap_, *control_.scope(), call.args);
  if (function.parameters == nullptr) return;
  Walker& walker = machine_.walker;
  size_t position = 0;
  for (const ir::Node* parameter : function.parameters->operands) {
    if (parameter->op == Op::kSpread && parameter->has(ir::kKeywords)) {
      Object* keywords = heap_.dict();
      for (const auto& [name, value] : call.keywords) {
        const auto takes_it = [&, name = name](const ir::Node* other) {
          return (other->op == Op::kDefault ? (*other)[0] : *other).name == name;
        };
        if (std::ranges::none_of(function.parameters->operands, takes_it)) heap_.store(keywords, name, value);
      }
      if (!call.rest.is_undefined()) heap_.store_unknown(keywords, call.rest);
      walker.assign((*parameter)[0], Value::of(keywords));
    } else if (parameter->op == Op::kSpread) {
      const Value rest = heap_.list(
          {call.args.begin() + static_cast<ptrdiff_t>(std::min(position, call.args.size())), call.args.end()});
      if (!call.rest.is_undefined()) heap_.store_unknown(rest.object, call.rest);
      walker.assign((*parameter)[0], rest);
      position = call.args.size();
    } else {
      const ir::Node& name = parameter->op == Op::kDefault ? (*parameter)[0] : *parameter;
      Value value = name.op == Op::kName && !call.keywords.empty() ? call.keyword(*name.name) : Value();
      if (value.is_undefined()) value = call[position];
      if (value.is_unknown() && name.op == Op::kName) {
        // A field named `query` is likely a web request's. A parameter of that name may be any query, and one named
        // `req` any request unless a response comes with it.
        const bool is_vague =
            *name.name == "query" || (*name.name == "req" && function.parameters->operands.size() < 2);
        const Taint named = machine_.members.secret_labels(value, name.name, walker.site_of(name));
        value = heap_.tainted(value, is_vague ? heap_.taints.without(named, label::kRequest) : named);
      }
      walker.assign(*parameter, value);
      ++position;
    }
  }
}

}  // namespace pkgward
