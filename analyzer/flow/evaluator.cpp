#include "analyzer/flow/evaluator.h"

#include <utf8proc.h>

#include <algorithm>

#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

using ir::Op;

constexpr size_t kMostHops = 8;

// Emoji and scripts use such characters singly. A long run of them can only be a payload.
bool holds_invisible_run(std::string_view text) {
  constexpr size_t kRun = 12;
  size_t run = 0;
  for (size_t at = 0; at < text.size() && run < kRun;) {
    const auto code_point = static_cast<utf8proc_int32_t>(next_code_point(text, at));
    const utf8proc_property_t* property = utf8proc_get_property(code_point);
    run = property->ignorable != 0 || property->category == UTF8PROC_CATEGORY_CO ? run + 1 : 0;
  }
  return run >= kRun;
}

// Tools that print binary data escape a letter wherever it could be read as one more digit.
bool is_binary(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](unsigned char byte) { return byte < '\t'; });
}

}  // namespace

Evaluator::Evaluator(const Package& package, const Resolver& resolver, const Models& models, const Limits& limits,
                     bool lazy)
    : heap(limits.value_bytes),
      apis(models),
      recorder(heap),
      host(*this, package, resolver, limits, lazy),
      relevance(models, apis, heap),
      models(models) {
  names_ = {symbol("prototype"), symbol("constructor"), symbol("length"), symbol("arguments"), symbol("default")};
}

Evaluator::FrameScope::FrameScope(Evaluator& evaluator, Module* module, Object* scope, Site site)
    : evaluator_(evaluator) {
  frame.caller = evaluator.frame_;
  frame.module = module;
  frame.scope = scope;
  frame.site = site;
  frame.inherited = evaluator.guards();
  frame.route = evaluator.heap.taints.merge(frame.caller->route, module->concealment);
  frame.branch_id = evaluator.heap.branch_id();
  evaluator.frame_ = &frame;
}

std::string_view Evaluator::start(Phase phase, Hop entry, uint64_t steps, const std::function<void()>& body) {
  root_ = {.site = entry.site, .note = std::move(entry.note)};
  phase_ = phase;
  heap.taints.blurs = doubts_guesses && phase > Phase::kStartup;
  flow_ = Flow::kNormal;
  started_in_ = heap.clock();
  exited_ = thrown_ = probed_ = answered_ = callee_route_ = depth_ = 0;
  try_began_at_.reset();
  heap.allow_steps(steps);
  try {
    body();
    run_deferred();
    for (; !unneeded_handlers.empty(); run_deferred()) {
      const Skipped handler = unneeded_handlers.front();
      unneeded_handlers.pop_front();
      run_skipped(handler);
    }
    return {};
  } catch (const BudgetExceeded& exceeded) {
    heap.abandon_branches();
    return exceeded.limit;
  }
}

void Evaluator::report_limit(std::string_view limit, Site site) {
  constexpr uint64_t kRoom = 1 << 16;
  heap.allow_bytes(kRoom);
  heap.allow_steps(kRoom);
  emit("code.unread", site, {{"reason", Heap::literal(limit)}});
}

Value Evaluator::run_top_level(Module& module, Object* scope, Hop hop) {
  FrameScope entered(*this, &module, scope, hop.site);
  entered.frame.note = std::move(hop.note);
  entered.frame.self =
      module.holder != nullptr ? peek(Value::of(module.holder), "exports") : entered.frame.caller->self;
  if (module.layer_depth != 0 && !guest_this.is_undefined()) entered.frame.self = guest_this;
  module.phase = std::min(module.phase, phase_);
  Value last;
  // A certain exit does not end the walk: were the evaluator wrong about it, the rest would go unread.
  for (const ir::Node* statement : module.unit->top_level().operands) {
    last = eval(*statement);
    flow_ = Flow::kNormal;
  }
  run_deferred();
  return entered.frame.result.value_or(last);
}

// What it stores is dropped, since it is not known to run.
void Evaluator::run_skipped(const Skipped& branch) {
  if (std::exchange(branch_taken_[branch.branch], true)) return;
  const FrameScope entered(*this, branch.module, branch.scope, {branch.module->source, branch.branch->offset});
  const Heap::Branch outer = heap.begin_branch(0);
  eval(*branch.branch);
  flow_ = Flow::kNormal;
  run_deferred();
  heap.end_branch(outer);
}

void Evaluator::run_child(const std::function<void()>& body) {
  const Taint exited = exited_;
  const Taint thrown = thrown_;
  body();
  exited_ = exited;
  thrown_ = thrown;
}

Taint Evaluator::mark(std::string_view label, Site site, std::string_view detail) {
  const Label* declared = models.vocabulary().label(label);
  if (declared == nullptr) throw Error("the models do not declare the label {}", label);
  return mark(std::vector{declared}, site, detail);
}

Taint Evaluator::mark(const std::vector<const Label*>& labels, Site site, std::string_view detail) {
  Taint taint = 0;
  for (const Label* label : labels) taint = heap.taints.merge(taint, heap.taints.mark(label, site, detail));
  probed_ = heap.taints.merge(probed_, heap.taints.controls(taint));
  answered_ = heap.taints.merge(answered_, heap.taints.only(taint, label::kResponse));
  return taint;
}

Taint Evaluator::quote(Taint taint) {
  return heap.taints.relabel(taint, label::kResponse, models.vocabulary().label(label::kQuoted));
}

Taint Evaluator::unquote(Taint taint) {
  return heap.taints.relabel(taint, label::kQuoted, models.vocabulary().label(label::kResponse));
}

void Evaluator::emit(std::string_view kind, Site site, std::span<const RoleValue> roles) {
  ++uncertainty_;
  if (kind.starts_with("network.") || kind == "process.run" || kind == "code.eval") ++sinks_reached;
  Taint route = heap.taints.merge(frame_->route, callee_route_);
  if (recorder.is_far_right(site)) route = heap.taints.merge(route, mark(label::kWhitespace, site));
  std::vector<RoleValue> all(roles.begin(), roles.end());
  all.push_back({kGuardRole, Value::unknown(guards())});
  all.push_back({kRouteRole, Value::unknown(route)});
  recorder.record(kind, phase_, site, all, family(), [&] {
    std::vector<Hop> path;
    for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller) {
      const Symbol name = frame->callee != nullptr ? frame->callee->function->name : nullptr;
      if (frame->caller != nullptr && (path.size() + 1 >= kMostHops || frame->site == root_.site)) continue;
      if (!frame->note.empty() || name != nullptr)
        path.push_back({frame->site, name == nullptr      ? frame->note
                                     : *name == "exports" ? "calls the module's export"
                                                          : "calls " + *name});
    }
    std::ranges::reverse(path);
    return path;
  });
}

// The instructions that decoders spend their time in come first, and the rest are kept out of this stack frame.
Value Evaluator::eval(const ir::Node& node) {
  heap.step();
  switch (node.op) {
    case Op::kNone:
      return {};
    case Op::kNumber: {
      Value number = Value::of(node.number);
      number.flags = node.has(ir::kFloat) ? Value::kFloat : 0;
      return number;
    }
    case Op::kText:
      return eval_text(node);
    case Op::kName:
      return load(node);
    default:
      break;
  }
  ++depth_;
  Value value;
  switch (node.op) {
    case Op::kBinary:
      value = eval_binary(node);
      break;
    case Op::kMember:
      value = member(eval(node[0]), node.name, site_of(node));
      break;
    case Op::kIndex: {
      const Value object = eval(node[0]);
      value = index(object, eval(node[1]), site_of(node));
      break;
    }
    case Op::kCall:
    case Op::kNew:
      value = eval_call(node);
      break;
    case Op::kAssign:
      if (frame_->callee == nullptr && postpones_imports && !runs_by_itself(phase_) && postpone_import(node)) break;
      value = eval(node[1]);
      assign(node[0], value);
      break;
    case Op::kBlock:
      value = eval_block(node);
      break;
    case Op::kIf:
      value = eval_if(node);
      break;
    default:
      value = eval_rare(node);
  }
  --depth_;
  return value;
}

Value Evaluator::eval_rare(const ir::Node& node) {
  switch (node.op) {
    case Op::kNull:
      return Value::null();
    case Op::kBool:
      return Value::boolean(node.number != 0);
    case Op::kBytes:
      return Heap::literal_bytes(
          node.text, node.has(ir::kEscaped) && !is_binary(node.text) ? mark(label::kEscapes, site_of(node)) : 0);
    case Op::kRegex: {
      Object* regex = heap.make(Object::Type::kRegex);
      regex->self = Heap::literal(node.text);
      regex->extra = Heap::literal(node.name != nullptr ? std::string_view(*node.name) : "");
      return Value::of(regex);
    }
    case Op::kConcat: {
      Value text = Heap::literal("");
      for (const ir::Node* part : node.operands) text = append_text(heap, text, text_of(eval(*part)));
      return text;
    }
    case Op::kList:
      return eval_list(node);
    case Op::kRecord:
      return eval_record(node);
    case Op::kFunction:
      return make_function(node);
    case Op::kClass:
      return eval_class(node);
    case Op::kCollect:
      return eval_collect(node);
    case Op::kThis:
      return frame_->self.is_undefined() ? api_at("") : frame_->self;
    case Op::kSuper:
      return Value::unknown();
    case Op::kSlice: {
      const std::array parts = {eval(node[0]), eval(node[1]), eval(node[2]), eval(node[3])};
      const Value part = apply_slice(heap, parts[0], parts[1], parts[2], parts[3], family());
      const bool reverses = part.is_string() && part.size > 3 && to_index(parts[3]).value_or(1) != 1;
      return reverses ? heap.tainted(part, mark(label::kReversed, site_of(node))) : part;
    }
    case Op::kImport:
      return host.import_module(eval(node[0]), site_of(node), node.has(ir::kTopLevel));
    case Op::kImportName:
      return host.import_name(eval(node[0]), node.name, site_of(node));
    case Op::kImportAll:
      host.import_all(eval(node[0]), site_of(node));
      return {};
    case Op::kUnary:
      return apply_unary(heap, node.oper, eval(node[0]), family());
    case Op::kAnd:
    case Op::kOr:
    case Op::kCoalesce:
      return eval_logical(node);
    case Op::kAwait: {
      const Value value = eval(node[0]);
      hold(heap.taints.merge(heap.taints.only(value.taint, label::kDelay),
                             heap.taints.only(value.taint, label::kPrompt)));
      return value;
    }
    case Op::kYield:
      return eval_yield(node);
    case Op::kDeclare:
      if (frame_->scope->find(node.name) == nullptr) heap.store(frame_->scope, node.name, {});
      return {};
    case Op::kDelete:
      if (node[0].op != Op::kName) assign(node[0], {});
      return Value::boolean(true);
    case Op::kScope:
      return eval_scoped([&] { return eval_block(node); });
    case Op::kLoop:
      eval_loop(node);
      return {};
    case Op::kForEach:
      eval_for_each(node);
      return {};
    case Op::kSwitch:
      return eval_switch(node);
    case Op::kLabel:
      eval(node[0]);
      if (flow_ == Flow::kBreak && flow_label_ == node.name) flow_ = Flow::kNormal;
      return {};
    case Op::kTry:
      return eval_try(node);
    case Op::kEnter: {
      const Value manager = eval(node[0]);
      if (manager.is_list()) return heap.any_item(*manager.object);
      Value entered = manager;
      for (const std::string_view name : {"__enter__", "__aenter__", "__exit__", "__aexit__"}) {
        if (!peek(manager, name).is_callable()) continue;
        const Value result = invoke(manager, name, {.site = site_of(node), .rest = Value::unknown()});
        if (name.ends_with("enter__")) entered = result;
      }
      return entered;
    }
    case Op::kReturn:
    case Op::kThrow:
    case Op::kBreak:
    case Op::kContinue:
      leave(node);
      return {};
    case Op::kCommand:
    case Op::kFields:
    case Op::kPipeline:
    case Op::kCapture:
    case Op::kRedirect:
    case Op::kBackground:
      return eval_shell(node);
    default: {
      ++uncertainty_;
      Taint taint = 0;
      for (const ir::Node* child : node.operands) {
        taint = heap.taints.merge(taint, heap.deep_taint(fork(0, [&] { return eval(*child); })));
      }
      return Value::unknown(taint);
    }
  }
}

Value Evaluator::eval_text(const ir::Node& node) {
  Value text = Heap::literal(node.text);
  heap.step(node.text.size() / 256);
  if (node.has(ir::kEscaped)) text.taint = mark(label::kEscapes, site_of(node));
  if (text.has(Value::kAscii)) return text;
  if (text.has(Value::kPartial)) return heap.tainted(text, frame_->module->holes);
  return holds_invisible_run(node.text) ? heap.tainted(text, mark(label::kInvisible, site_of(node))) : text;
}

Value Evaluator::eval_list(const ir::Node& node) {
  const Value list = heap.list({});
  for (const ir::Node* item : node.operands) {
    if (family() == Family::kShell) {
      expand_word(*item, list.object->items);
    } else if (item->op != Op::kSpread) {
      heap.push(list.object, eval(*item));
    } else {
      const Value spread = items_of(eval((*item)[0]));
      for (const Value& one : spread.object->items) heap.push(list.object, heap.tainted(one, spread.taint));
      if (spread.object->open) heap.store_unknown(list.object, heap.tainted(spread.object->extra, spread.taint));
    }
  }
  return list;
}

Value Evaluator::eval_record(const ir::Node& node) {
  const Value record = Value::of(heap.make(family() == Family::kPython ? Object::Type::kDict : Object::Type::kRecord));
  for (const ir::Node* field : node.operands) {
    if (field->op != Op::kPair) {
      copy_properties(eval(field->op == Op::kSpread ? (*field)[0] : *field), record.object, site_of(*field));
      continue;
    }
    const Value key = eval((*field)[0]);
    Value value = eval((*field)[1]);
    if (field->has(ir::kGetter)) value.flags |= Value::kGetter;
    store_index(record, key, value, site_of(*field));
  }
  return record;
}

Value Evaluator::eval_binary(const ir::Node& node) {
  const Value left = eval(node[0]);
  const Value right = eval(node[1]);
  Value result = apply_binary(heap, node.oper, left, right, family());
  if (is_comparison(node.oper) && (result.taint != 0 || result.is_unknown())) {
    result.taint = compare(left, right, site_of(node));
    // Testing for a name is a probe too: `"CI" in os.environ`, `"pdb" in sys.modules`.
    if (node.oper == ir::Operator::kIn && right.is_api() && left.is_text()) {
      result.taint = heap.taints.merge(result.taint, heap.taints.controls(index(right, left, site_of(node)).taint));
    }
  }
  return result;
}

Value Evaluator::eval_logical(const ir::Node& node) {
  const Value left = eval(node[0]);
  std::optional<bool> goes_on = truth_of(left, family());
  if (node.op == Op::kOr && goes_on) goes_on = !*goes_on;
  if (node.op == Op::kCoalesce) {
    const bool is_known = left.kind < Value::Kind::kApi && !left.has(Value::kMaybeAbsent);
    goes_on = is_known ? std::optional(left.is_nullish()) : std::nullopt;
  }
  static const ir::Node nothing{};
  if (goes_on && !node[1].operands.empty()) note_branch(*goes_on ? node[1] : nothing, *goes_on ? nothing : node[1]);
  if (goes_on) return *goes_on ? heap.tainted(eval(node[1]), guard_of(left)) : left;
  // What `a && b` gives when a fails is falsy, and of no use but as such.
  Value kept = node.op == Op::kAnd ? Value::boolean(false) : left;
  if (node.op != Op::kAnd) kept.flags &= ~Value::kMaybeAbsent;
  return fork(
      guard_of(left), [&] { return eval(node[1]); }, [&] { return kept; });
}

Value Evaluator::eval_yield(const ir::Node& node) {
  if (frame_->yields == nullptr) frame_->yields = heap.list({}).object;
  Object* yields = frame_->yields;
  if (node[0].op == Op::kPair) {
    const Value key = eval(node[0][0]);
    store_index(Value::of(yields), key, eval(node[0][1]), site_of(node));
    return {};
  }
  const bool spreads = node[0].op == Op::kSpread;
  const Value value = eval(spreads ? node[0][0] : node[0]);
  const Value item = spreads ? heap.any_item(*items_of(value).object) : value;
  if (yields->type == Object::Type::kList) {
    heap.push(yields, item);
    yields->open = yields->open || spreads;
  } else {
    const Value pair = items_of(item);
    store_index(Value::of(yields), index(pair, Value::of(0.0), site_of(node)), index(pair, Value::of(1), site_of(node)),
                site_of(node));
  }
  // Generators mostly stand in for async functions, where a yield gives back what it waited for.
  return value;
}

Value Evaluator::eval_collect(const ir::Node& node) {
  Object* collected = heap.make(node.has(ir::kKeyed) ? Object::Type::kDict : Object::Type::kList);
  Object* outer = std::exchange(frame_->yields, collected);
  eval_scoped([&] { return eval(node[0]); });
  frame_->yields = outer;
  return Value::of(collected);
}

}  // namespace pkgward
