// The package's own functions: closures, parameters, and the summaries that keep evaluation finite.

#include <algorithm>
#include <bit>

#include "analyzer/flow/evaluator.h"
#include "analyzer/support/hash.h"

namespace pkgward {
namespace {

using ir::Op;

constexpr uint32_t kDeepestEvaluation = 1500;
constexpr uint32_t kDeepestGuessedRecursion = 12;
constexpr uint64_t kMostStepsInGuessedRecursion = 10'000;
// A function's own steps, after which calls that bring nothing new are not followed.
struct Costs {
  uint64_t repeats;
  uint64_t unknown_arguments;
  uint64_t any_arguments;
};
constexpr Costs kCostsByItself = {1'000, 5'000, 200'000};
constexpr Costs kCostsInLibrary = {300, 1'500, 20'000};  // at import, unless all arguments are constants
constexpr Costs kCostsWhenCalled = {200, 600, 6'000};
constexpr uint32_t kDeepestRecursion = 100;
constexpr uint32_t kLevelsInHelper = 2;
constexpr uint32_t kLongestColdFunction = 600;
constexpr uint32_t kMoreColdCallsWithLabels = 3;

uint64_t identity_of(const Value& value) {
  const uint64_t hash = mix_hash(static_cast<uint64_t>(value.kind), value.taint);
  if (value.is_string()) return mix_hash(hash, TextHash()(value.text().substr(0, 256)) + value.size);
  if (value.is_api()) return mix_hash(hash, value.size);
  return value.is_unknown() ? hash : mix_hash(hash, std::bit_cast<uint64_t>(value.number));
}

}  // namespace

Value Evaluator::make_function(const ir::Node& node) {
  Object* scope = frame_->scope;
  while (scope->type == Object::Type::kClass) scope = scope->parent;
  scope->capture();
  Object* function = heap.make(Object::Type::kFunction, scope);
  function->function = node.function;
  function->module = frame_->module;
  if (node.function->arrow) {
    function->self = frame_->self;
    function->owner = frame_->callee != nullptr ? frame_->callee->owner : nullptr;
  }
  if (defined_.insert(node.function).second) closures.push_back(function);
  return Value::of(function);
}

std::optional<Value> Evaluator::summary(const Object& function, const Call& call, Profile& profile,
                                        uint64_t& signature) {
  if (profile.active > 0 && profile.entered_in != heap.branch_id()) {
    const bool has_constants = std::ranges::all_of(call.args, &Value::is_constant) && call.rest.is_undefined();
    const bool is_long =
        profile.active >= kDeepestGuessedRecursion || heap.steps() - profile.entered_at > kMostStepsInGuessedRecursion;
    // A bundle's loader calls itself for every module, each time with another constant.
    if (is_long && (!has_constants || profile.active >= 4 * kDeepestGuessedRecursion))
      return guess_result(profile, call);
  }
  if (profile.active >= kDeepestRecursion && !is_computing(call)) return guess_result(profile, call);
  const bool is_in_library =
      phase_ == Phase::kImport && postpones_imports && !std::ranges::all_of(call.args, &Value::is_constant);
  const Costs& costs = is_in_library ? kCostsInLibrary : runs_by_itself(phase_) ? kCostsByItself : kCostsWhenCalled;
  if (profile.cost < costs.repeats) return std::nullopt;

  signature = mix_hash(mix_hash(std::bit_cast<uint64_t>(&function), runs_by_itself(phase_) ? guards() : 0),
                       static_cast<uint64_t>(phase_));
  signature = mix_hash(signature, identity_of(call.self));
  bool is_vague = !call.rest.is_undefined();
  const auto add = [&](const Value& argument) {
    signature = mix_hash(signature, identity_of(argument));
    is_vague = is_vague || argument.is_unknown() || argument.is_choice();
  };
  std::ranges::for_each(call.args, add);
  for (const auto& [name, argument] : call.keywords) add(argument);
  const Taint labels = heap.taints.data(argument_taint(call));
  signature = mix_hash(signature, labels);
  if (const auto found = profile.results.find(signature); found != profile.results.end()) return found->second;
  if (profile.cost < (is_vague ? costs.unknown_arguments : costs.any_arguments)) return std::nullopt;
  // Labels that it has not seen are still followed, or a costly function could be used to launder them.
  if (labels != 0 && profile.results.try_emplace(heap.taints.kinds(labels)).second) return std::nullopt;
  offer_callbacks({}, call, Value::unknown(heap.taints.blurred(labels)));
  return guess_result(profile, call);
}

// What other callers got from it is a wilder guess than what this one gives it.
Value Evaluator::guess_result(const Profile& profile, const Call& call) {
  return Value::unknown(
      heap.taints.merge(heap.taints.blurred(profile.result, 2), heap.taints.blurred(argument_taint(call))));
}

bool Evaluator::is_computing(const Call& call) const {
  if (frame_->computing_since == uncertainty_) return true;
  return !call.args.empty() && call.rest.is_undefined() && std::ranges::all_of(call.args, [](const Value& argument) {
    return argument.is_constant() || (argument.is_list() && !argument.object->open);
  });
}

// Code that runs by itself is always followed. A function that is passed over here is still tried by itself if it
// reaches a sink, so what is lost is a constant or a label that only it would have carried there.
bool Evaluator::is_worth_following(const Object& function, const Call& call, Profile& profile) {
  if (runs_by_itself(phase_) || frame_->callee == nullptr) return true;
  if (!profile.heat || (profile.heat == Relevance::Heat::kCold && profile.heat_round != heat_round)) {
    profile.heat = relevance.heat_of(function);
    profile.heat_round = heat_round;
  }
  const bool is_callback = function.function->name == nullptr && function.born >= started_in_;
  if (profile.heat != Relevance::Heat::kCold || is_callback || frame_->computing_since == uncertainty_) return true;
  const bool is_short = function.function->end - function.function->begin < kLongestColdFunction * cold_calls;
  if (frame_->cold_depth < cold_calls && (is_short || is_computing(call))) return true;
  return frame_->cold_depth < cold_calls + kMoreColdCallsWithLabels && heap.taints.data(argument_taint(call)) != 0;
}

bool Evaluator::offers_new_function(const Call& call) {
  return std::ranges::any_of(call.args, [&](const Value& argument) {
    if (!argument.is_object() || argument.object->type != Object::Type::kFunction) return false;
    return !std::exchange(profiles_[argument.object->function].offered, true);
  });
}

Value Evaluator::call_function(Object* function, Call& call) {
  Profile& profile = profiles_[function->function];
  if (depth_ > kDeepestEvaluation) {
    // Its effects are found later from an empty stack. One that is being evaluated has been read already.
    if (profile.active == 0 && !std::exchange(profile.postponed, true)) {
      function->parent->capture();
      root_.deferred.push_back({Value::of(function), call, guards(), phase_});
    }
    ++uncertainty_;
    return Value::unknown(argument_taint(call));
  }
  if (!is_worth_following(*function, call, profile)) {
    ++uncertainty_;
    const Value result = guess_result(profile, call);
    run_callbacks(call, result);
    return result;
  }
  uint64_t signature = 0;
  // A helper that runs the function it is given, as compilers emit for `async`, is no repeat while that one is new.
  const bool is_exempt = offers_new_function(call);
  const uint32_t unsummarized = is_exempt            ? kLevelsInHelper
                                : profile.active > 0 ? std::max(frame_->unsummarized, 1U) - 1
                                                     : 0;
  const bool is_in_helper =
      frame_->unsummarized > 0 && function->born >= frame_->scope->born && function->function->name == nullptr;
  if (const auto known = is_exempt || is_in_helper ? std::nullopt : summary(*function, call, profile, signature)) {
    ++uncertainty_;
    return *known;
  }

  struct Activation {
    Profile& profile;
    uint32_t outer_branch;
    ~Activation() {
      --profile.active;
      profile.entered_in = outer_branch;
    }
  } const activation{profile, std::exchange(profile.entered_in, heap.branch_id())};
  const uint64_t began_at = heap.steps();
  if (profile.active++ == 0) profile.entered_at = began_at;
  const uint64_t uncertainty = uncertainty_;
  const uint64_t outer_callee_steps = std::exchange(callee_steps_, 0);

  const Value result = run_function(function, call, profile.heat == Relevance::Heat::kCold, unsummarized);

  const uint64_t steps = heap.steps() - began_at;
  if (uncertainty_ != uncertainty) {
    profile.cost += steps - std::min(steps, callee_steps_);
    profile.result = heap.taints.merge(profile.result, result.taint);
    if (signature != 0) profile.results[signature] = result;
  }
  callee_steps_ = outer_callee_steps + steps;
  return result;
}

Value Evaluator::run_function(Object* function, const Call& call, bool cold, uint32_t unsummarized) {
  const bool computes = is_computing(call);
  const ir::Function& code = *function->function;
  const ir::Node& body = function->module->unit->body(code);
  Object* scope = heap.make(Object::Type::kScope, function->parent);
  FrameScope entered(*this, function->module, scope, call.site);
  Frame& frame = entered.frame;
  frame.callee = function;
  frame.call = &call;
  frame.unsummarized = unsummarized;
  frame.cold_depth = frame.caller->cold_depth + (cold ? 1 : 0);
  if (computes) frame.computing_since = uncertainty_;
  frame.self = code.arrow ? function->self : family() == Family::kPython ? call[0] : call.self;
  const Taint outer_route = std::exchange(callee_route_, 0);
  if (code.generator) frame.yields = heap.list({}).object;
  if (code.binds_name) heap.store(scope, code.name, Value::of(function));
  bind_parameters(code, call);

  const Value last = eval(body);
  const Flow ended = std::exchange(flow_, Flow::kNormal);
  if (ended == Flow::kNormal) {
    const Value nothing = family() == Family::kPython ? Value::null() : family() == Family::kShell ? last : Value();
    frame.result = heap.tainted(frame.result ? heap.join(*frame.result, nothing) : nothing, frame.left);
  }
  run_deferred();
  // An exception travels on only through code that was simply computed; see run_top_level.
  if (ended == Flow::kThrow && try_began_at_ == uncertainty_) flow_ = Flow::kThrow;
  heap.release(scope);
  callee_route_ = outer_route;
  return frame.yields != nullptr ? Value::of(frame.yields) : frame.result.value_or(Value::unknown());
}

void Evaluator::bind_parameters(const ir::Function& function, const Call& call) {
  if (family() == Family::kShell) return host.bind_shell_arguments(frame_->scope, call.args);
  if (function.parameters == nullptr) return;
  size_t position = 0;
  for (const ir::Node* parameter : function.parameters->operands) {
    if (parameter->op == Op::kSpread && parameter->has(ir::kKeywords)) {
      Object* keywords = heap.make(Object::Type::kDict);
      for (const auto& [name, value] : call.keywords) heap.store(keywords, name, value);
      if (!call.rest.is_undefined()) heap.store_unknown(keywords, call.rest);
      assign((*parameter)[0], Value::of(keywords));
    } else if (parameter->op == Op::kSpread) {
      const Value rest = heap.list(
          {call.args.begin() + static_cast<ptrdiff_t>(std::min(position, call.args.size())), call.args.end()});
      if (!call.rest.is_undefined()) heap.store_unknown(rest.object, call.rest);
      assign((*parameter)[0], rest);
      position = call.args.size();
    } else {
      const ir::Node& name = parameter->op == Op::kDefault ? (*parameter)[0] : *parameter;
      Value value = name.op == Op::kName && !call.keywords.empty() ? call.keyword(*name.name) : Value();
      if (value.is_undefined()) value = call[position];
      if (value.is_unknown() && name.op == Op::kName && !runs_by_itself(phase_)) {
        value = unknown_member(value, name.name, site_of(name));
      }
      assign(*parameter, value);
      ++position;
    }
  }
}

}  // namespace pkgward
