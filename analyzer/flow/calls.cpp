// Calls, whatever is called.

#include <algorithm>

#include "analyzer/flow/builtins/builtins.h"
#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"
#include "analyzer/flow/model_call.h"
#include "analyzer/model/hole.h"

namespace pkgward {
namespace {

using ir::Op;

constexpr uint32_t kDeepestIndirection = 2000;
constexpr size_t kMostOptions = 16;

// `isBuffer(f)` looks at its argument and does not call it.
bool is_question(std::string_view name) {
  return name.size() > 2 && name.starts_with("is") && (name[2] == '_' || (name[2] >= 'A' && name[2] <= 'Z'));
}

// The address that a model gave a database or RPC client, all of whose methods talk to it.
Value remote_of(Evaluator& evaluator, const Value& client) {
  Object* roles = client.is_api() && client.object != nullptr ? client.object->parent : nullptr;
  const Property* remote = roles != nullptr ? roles->find(evaluator.symbol("remote")) : nullptr;
  const Value address = remote != nullptr ? evaluator.text_of(Value(remote->value)) : Value();
  return address.is_text() && hole::find(address.text()) != 0 ? address : Value();
}

}  // namespace

void Evaluator::eval_arguments(const ir::Node& node, Call& call) {
  call.args.reserve(node.operands.size());
  for (const ir::Node* argument : node.operands.subspan(1)) {
    if (argument->op == Op::kKeyword) {
      call.keywords.emplace_back(argument->name, eval((*argument)[0]));
    } else if (argument->op != Op::kSpread) {
      call.args.push_back(eval(*argument));
    } else if (argument->has(ir::kKeywords)) {
      Object* keywords = heap.make(Object::Type::kDict);
      copy_properties(eval((*argument)[0]), keywords, call.site);
      for (const Property& keyword : keywords->properties) call.keywords.emplace_back(keyword.key, keyword.value);
      if (keywords->open)
        call.rest = Value::unknown(heap.taints.merge(call.rest.taint, heap.deep_taint(keywords->extra)));
    } else {
      const Value items = items_of(eval((*argument)[0]));
      heap.step(items.object->items.size());
      for (const Value& item : items.object->items) call.args.push_back(heap.tainted(item, items.taint));
      if (items.object->open) call.rest = heap.tainted(heap.join(items.object->extra, Value::unknown()), items.taint);
    }
  }
}

Value Evaluator::eval_call(const ir::Node& node) {
  const ir::Node& target = node[0];
  Call arguments{.site = site_of(node),
                 .constructs = node.op == Op::kNew,
                 .decorates = node.has(ir::kDecorating),
                 .spelled = target.op == Op::kMember};
  const bool is_method = target.op == Op::kMember || target.op == Op::kIndex;
  if ((is_method ? target[0] : target).op == Op::kSuper) return call_super(node, arguments);
  if (!is_method) {
    const Value callee = eval(target);
    eval_arguments(node, arguments);
    return call(callee, std::move(arguments));
  }
  const Value receiver = eval(target[0]);
  const Value key = target.op == Op::kIndex ? eval(target[1]) : Value();
  eval_arguments(node, arguments);
  if (target.op == Op::kMember) return invoke(receiver, target.name, std::move(arguments));
  if (key.is_text() && key.is_constant() && family() == Family::kJavaScript) {
    const Value named =
        receiver.is_api() ? heap.tainted(receiver, heap.taints.only(key.taint, label::kConcealed)) : receiver;
    return invoke(named, symbol(key.text()), std::move(arguments));
  }
  arguments.self = receiver;
  const Value callee = index(receiver, key, arguments.site);
  return call(callee, std::move(arguments));
}

Value Evaluator::invoke(const Value& receiver, Symbol name, Call arguments) {
  if (receiver.is_choice()) {
    Value result;
    for (const Value& choice : receiver.alternatives()) {
      const Value one = invoke(heap.tainted(choice, receiver.taint), name, arguments);
      result = result.is_undefined() ? one : heap.join(result, one);
    }
    return result;
  }
  arguments.self = receiver;
  arguments.method = name;
  if (const auto method = called_method(receiver, name)) return call(Value::api(*method), std::move(arguments));
  const Value callee = member(receiver, name, arguments.site);
  return call(callee, std::move(arguments));
}

Value Evaluator::call(const Value& callee, Call arguments) {
  if (flow_ != Flow::kNormal) return Value::unknown();
  heap.step();
  if (depth_ > kDeepestIndirection) throw BudgetExceeded{"call-depth"};
  ++depth_;
  Value result;
  if (callee.is_choice()) {
    for (const Value& choice : callee.alternatives()) {
      const Value one = fork(heap.taints.controls(callee.taint), [&] { return call(choice, arguments); });
      result = heap.join(result, one);
    }
  } else if (callee.is_api()) {
    result = call_api(callee, arguments);
  } else if (!callee.is_callable()) {
    const bool has_call_method =
        family() == Family::kPython && callee.is_object() && peek(callee, "__call__").is_callable();
    result = has_call_method ? invoke(callee, "__call__", std::move(arguments)) : unknown_call(callee, arguments);
  } else if (Object* object = callee.object; object->type == Object::Type::kBound) {
    arguments.args.insert(arguments.args.begin(), object->items.begin(), object->items.end());
    if (!object->self.is_undefined()) arguments.self = object->self;
    result = call(object->extra, std::move(arguments));
  } else if (object->type == Object::Type::kPostponed) {
    result = call(finish_import(object), std::move(arguments));
  } else if (object->type == Object::Type::kResolver) {
    object->extra = heap.tainted(object->open ? heap.join(object->extra, arguments[0]) : arguments[0], guards());
    object->open = true;
  } else if (object->type == Object::Type::kClass || arguments.constructs) {
    result = construct(callee, arguments);
  } else if (const Taint guard = heap.taints.controls(callee.taint); guard != 0) {
    result = fork(guard, [&] { return call_function(object, arguments); });
  } else {
    result = call_function(object, arguments);
  }
  --depth_;
  return result;
}

Value Evaluator::call_api(const Value& callee, Call& arguments) {
  const ApiNode& node = apis[callee.size];
  // What a decorator or a wrapper from outside gave back still leads to the function that it was given.
  if (callee.object != nullptr && callee.object->extra.is_callable() && node.model == nullptr &&
      arguments.method == nullptr) {
    return heap.join(call(callee.object->extra, arguments), Value::unknown());
  }
  if (node.model == nullptr) return unknown_call(callee, arguments);
  arguments.model = node.model;
  arguments.api = callee.size;
  if (arguments.self.is_undefined() && callee.object != nullptr)
    arguments.self = Value::api(node.parent, callee.object, callee.taint);
  // An instance's labels are those of its data too, which say nothing of how a method was named.
  const bool is_plainly_named = arguments.spelled && callee.object != nullptr;
  const Taint route = heap.taints.merge(is_plainly_named ? 0 : heap.taints.only(callee.taint, label::kConcealed),
                                        heap.taints.only(callee.taint, label::kConstructorWalk));
  const Taint outer_route = std::exchange(callee_route_, route);
  const Value result = call_model(*this, callee, arguments);
  callee_route_ = outer_route;
  return result;
}

Taint Evaluator::argument_taint(const Call& call) {
  Taint taint = heap.deep_taint(call.rest);
  for (const Value& argument : call.args) taint = heap.taints.merge(taint, heap.deep_taint(argument));
  for (const auto& [name, argument] : call.keywords) taint = heap.taints.merge(taint, heap.deep_taint(argument));
  return taint;
}

Value Evaluator::unknown_call(const Value& callee, const Call& arguments) {
  ++uncertainty_;
  const Taint given = argument_taint(arguments);
  // A library's function is likely to encode or wrap what it is given. Of any other, not even that is known.
  const Taint returned = callee.is_api() || arguments.model != nullptr ? given : heap.taints.blurred(given);
  Taint taint =
      heap.taints.merge(heap.taints.merge(returned, heap.deep_taint(callee)), heap.deep_taint(arguments.self));
  if (callee.is_api() && !apis[callee.size].known && apis[callee.size].imported) {
    if (const auto response = guess_request(*this, apis[callee.size].path, arguments)) taint = *response;
  }
  const Value remote = remote_of(*this, arguments.self);
  if (remote.is_text()) taint = send_request(*this, remote, Value::unknown(given), arguments.site, label::kResponse);
  // It may keep what it is given, as a form or an archive does, and may add to the containers that it is given.
  if (Object* kept = arguments.self.is_api() || arguments.self.is_object() ? arguments.self.object : nullptr) {
    if (kept->type != Object::Type::kScope) kept->taint = heap.taints.merge(kept->taint, returned);
    kept->open = true;
  }
  for (const Value& argument : arguments.args) {
    if (argument.is_object() && argument.object->type <= Object::Type::kDict) argument.object->open = true;
  }
  const Value result = callee.is_api() ? instance(apis.result(callee.size), taint) : Value::unknown(taint);
  if (result.is_api()) remember_role(*this, result, "remote", remote);
  if (result.is_api() && arguments[0].is_callable()) result.object->extra = arguments[0];
  if (!callee.is_api() && arguments.args.size() == 1 && arguments[0].is_callable() && arguments.method == nullptr) {
    offer_callbacks(callee, arguments, result);
    return heap.join(arguments[0], result);
  }
  offer_callbacks(callee, arguments, Value::unknown(taint));
  return result;
}

// Unread code may only register a function, as frameworks do with commands and handlers. JavaScript's own modules, and
// a client that has an answer to give, do call it.
void Evaluator::offer_callbacks(const Value& callee, const Call& arguments, const Value& argument) {
  const bool is_runtime = family() == Family::kJavaScript &&
                          (arguments.model != nullptr || (callee.is_api() && apis[apis[callee.size].parent].known));
  // At install, only what is plainly the handler of a subcommand is doubted.
  const bool is_subcommand = phase_ == Phase::kInstall && arguments.method != nullptr && *arguments.method == "action";
  const bool is_doubted = doubts_guesses && (phase_ == Phase::kImport || is_subcommand) && !is_runtime &&
                          !heap.taints.has(argument.taint, label::kResponse);
  // With no label to pass on, nothing is lost by leaving the function to its turn among those that users may call.
  if (is_doubted && heap.taints.data(argument.taint) == 0) return;
  const Restore phase(phase_, is_doubted ? Phase::kCall : phase_);
  run_callbacks(arguments, argument);
}

void Evaluator::run_callbacks(const Call& arguments, const Value& argument, Taint guard) {
  // On import, a Python function that is decorated or given by keyword is being registered, for a user to set off.
  const bool registers = phase_ == Phase::kImport && family() == Family::kPython &&
                         (arguments.model == nullptr || arguments.model->labels.empty());
  if ((registers && arguments.decorates) || (arguments.method != nullptr && is_question(*arguments.method))) return;
  const auto run = [&](const Value& candidate) {
    for (const Value& choice : candidate.alternatives()) {
      const bool is_function = choice.is_callable() && choice.object->type != Object::Type::kClass;
      if (is_function || (choice.is_api() && apis[choice.size].model != nullptr &&
                          apis[choice.size].model->op.starts_with("effect.") && choice.object == nullptr)) {
        // Its first parameter may be an error, and so absent.
        Value first = argument;
        if (!first.is_constant() && !first.is_unknown()) first.flags |= Value::kMaybeAbsent;
        call_back(choice, {.site = arguments.site, .args = {first}, .rest = argument}, guard);
      }
    }
  };
  const auto run_options = [&](const Value& options) {
    if (!options.is_object() || options.object->type != Object::Type::kRecord || options.object->parent != nullptr)
      return;
    for (size_t i = 0; i < options.object->properties.size() && options.object->properties.size() <= kMostOptions;
         ++i) {
      run(Value(options.object->properties[i].value));
    }
  };
  const auto run_tasks = [&](const Value& tasks) {
    for (size_t i = 0; tasks.is_list() && i < std::min(tasks.object->items.size(), kMostOptions); ++i) {
      const Value task = tasks.object->items[i];
      run(task);
      run_options(task);
    }
  };
  for (const Value& candidate : arguments.args) {
    run(candidate);
    if (arguments.self.is_api() || phase_ == Phase::kInstall) run_options(candidate);
    if (phase_ == Phase::kInstall) std::ranges::for_each(candidate.alternatives(), run_tasks);
  }
  for (const auto& [name, candidate] : arguments.keywords) {
    if (!registers || *name == "target") run(candidate);
  }
}

Value Evaluator::call_back(const Value& callee, Call arguments, Taint guard, bool later) {
  if (later) {
    heap.reserve(sizeof(Deferred));
    frame_->deferred.push_back({callee, std::move(arguments), heap.taints.merge(guard, guards()), phase_});
    return {};
  }
  const Taint thrown = thrown_;
  const Value result = fork(guard, [&] { return call(callee, std::move(arguments)); });
  thrown_ = thrown;
  return result;
}

void Evaluator::run_deferred() {
  while (!frame_->deferred.empty()) {
    for (Deferred& deferred : std::exchange(frame_->deferred, {})) {
      // No module is current between entry points, and the language of a call is its module's.
      std::optional<FrameScope> entered;
      const Object* function = deferred.callee.is_object() ? deferred.callee.object : nullptr;
      if (frame_->module == nullptr && function != nullptr && function->module != nullptr)
        entered.emplace(*this, function->module, function->parent, deferred.call.site);
      const Restore phase(phase_, deferred.phase);
      call_back(deferred.callee, std::move(deferred.call), deferred.guard);
    }
  }
}

}  // namespace pkgward
