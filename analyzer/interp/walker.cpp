#include "analyzer/interp/machine.h"

#include <utf8proc.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

using ir::Op;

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

Walker::Walker(Machine& machine)
    : machine_(machine), heap_(machine.heap), control_(machine.control), arguments_name_(machine.symbol("arguments")) {}

Value Walker::run_top_level(Module& module, Scope* scope, Hop hop, const Value& self) {
  Control::Entered entered(control_, &module, scope, hop.site);
  entered.frame.note = std::move(hop.note);
  entered.frame.self = !self.is_undefined()       ? self
                       : module.holder != nullptr ? machine_.members.peek(Value::of(module.holder), "exports")
                                                  : entered.frame.caller->self;
  module.phase = std::min(module.phase, control_.phase());
  module.presumed = heap_.taints.only(entered.frame.route, label::kPresumed);
  heap_.note_text(module.unit->text());
  Value last;
  const Control::Target end = control_.open_target(Flow::kReturn);
  // A certain exit does not end the walk: were the evaluator wrong about it, the rest would go unread.
  for (const ir::Node* statement : module.unit->top_level().operands) {
    last = eval(*statement);
    control_.resume();
  }
  control_.arrive(end);
  machine_.calls.run_deferred();
  return entered.frame.result.value_or(last);
}

// The instructions that decoders spend their time in come first, and the rest are kept out of this stack frame.
Value Walker::eval(const ir::Node& node) {
  heap_.step();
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
  const auto deeper = control_.deeper();
  Value value;
  switch (node.op) {
    case Op::kBinary:
      value = eval_binary(node);
      break;
    case Op::kMember:
    case Op::kIndex: {
      if (node[0].op == Op::kSuper && node.op == Op::kMember)
        return machine_.classes.super_member(node.name, site_of(node));
      const Value object = eval(node[0]);
      value = node.op == Op::kMember ? machine_.members.member(object, node.name, site_of(node))
                                     : machine_.members.index(object, eval(node[1]), site_of(node));
      if (node.has(ir::kOptional) && object.has(Value::kMaybeAbsent)) value = heap_.join(value, {});
      break;
    }
    case Op::kCall:
    case Op::kNew:
      value = eval_call(node);
      break;
    case Op::kAssign:
      value = eval(node[1]);
      assign(node[0], value);
      if (node.has(ir::kFollows)) follow(node[0], node[1]);
      break;
    case Op::kBlock:
      value = node.has(ir::kWith) ? eval_with(node) : eval_block(node);
      break;
    case Op::kIf:
      value = eval_if(node);
      break;
    default:
      value = eval_rare(node);
  }
  return value;
}

Value Walker::eval_rare(const ir::Node& node) {
  switch (node.op) {
    case Op::kNull:
      return Value::null();
    case Op::kBool:
      return Value::boolean(node.number != 0);
    case Op::kBytes:
      return Heap::literal_bytes(node.text, node.has(ir::kEscaped) && !is_binary(node.text)
                                                ? control_.mark(label::kEscapes, site_of(node))
                                                : 0);
    case Op::kRegex: {
      auto* regex = heap_.make<Regex>();
      regex->pattern = Heap::literal(node.text);
      regex->flags = Heap::literal(node.name != nullptr ? std::string_view(*node.name) : "");
      return Value::of(regex);
    }
    case Op::kConcat: {
      Value text = Heap::literal("");
      for (const ir::Node* part : node.operands) text = append_text(heap_, text, machine_.text_of(eval(*part)));
      return with_line_label(text, site_of(node));
    }
    case Op::kList:
      return eval_list(node);
    case Op::kRecord:
      return eval_record(node);
    case Op::kFunction:
      return machine_.calls.make_function(node);
    case Op::kClass:
      return machine_.classes.eval_class(node);
    case Op::kCollect:
      return eval_collect(node);
    case Op::kThis:
      return control_.frame().self.is_undefined() ? machine_.api_at("") : control_.frame().self;
    case Op::kSuper:
      return Value::unknown();
    case Op::kSlice: {
      const std::array parts = {eval(node[0]), eval(node[1]), eval(node[2]), eval(node[3])};
      const Value part = apply_slice(heap_, parts[0], parts[1], parts[2], parts[3], control_.family());
      const bool reverses = part.is_string() && part.size > 3 && to_index(parts[3]).value_or(1) != 1;
      return reverses ? heap_.tainted(part, control_.mark(label::kReversed, site_of(node))) : part;
    }
    case Op::kImport: {
      const Value module = machine_.outside().import_module(eval(node[0]), site_of(node), node.has(ir::kTopLevel));
      for (const Value& one : module.alternatives()) {
        if (one.is_object()) one.object->is_imported = true;
      }
      return module;
    }
    case Op::kImportName:
      return machine_.outside().import_name(eval(node[0]), node.name, site_of(node));
    case Op::kImportAll:
      machine_.outside().import_all(eval(node[0]), site_of(node));
      return {};
    case Op::kUnary:
      return eval_unary(node);
    case Op::kAnd:
    case Op::kOr:
    case Op::kCoalesce:
      return eval_logical(node);
    case Op::kAwait:
      return eval_await(node);
    case Op::kYield:
      return eval_yield(node);
    case Op::kDeclare:
      if (control_.frame().scope->find(node.name) == nullptr) heap_.store(control_.frame().scope, node.name, {});
      return {};
    case Op::kDelete:
      eval_delete(node[0]);
      return Value::boolean(true);
    case Op::kScope:
      return in_new_scope([&] { return eval_block(node); });
    case Op::kLoop:
      eval_loop(node);
      return {};
    case Op::kForEach:
      eval_for_each(node);
      return {};
    case Op::kSwitch:
      return eval_switch(node);
    case Op::kLabel:
      return eval_label(node);
    case Op::kTry:
      return eval_try(node);
    case Op::kEnter:
      return eval_enter(node);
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
      return machine_.outside().eval_shell(node);
    default: {
      control_.note_unknown();
      Taint taint = 0;
      for (const ir::Node* child : node.operands) {
        taint = heap_.taints.merge(taint, heap_.deep_taint(control_.fork(0, [&] { return eval(*child); })));
      }
      return Value::unknown(taint);
    }
  }
}

// A line that runs a download gets a label, which still holds it where code that is not followed has lost the text.
Value Walker::with_line_label(const Value& text, Site site) {
  constexpr size_t kShortestLine = 16;
  constexpr size_t kLongestLine = 1024;
  if (!text.is_text() || text.size > kLongestLine) return text;
  if (runs_by_itself(control_.phase())) machine_.outside().note_text(text.text(), site);
  if (text.size < kShortestLine) return text;
  const std::string_view line = text.text();
  if (!contains(line, " ") || !contains(line, "/") || (!contains_any(line, "|;&") && !contains(line, " /bin/")))
    return text;
  return heap_.tainted(text, machine_.outside().name_labels(Channel::kLine, line, site));
}

Value Walker::eval_text(const ir::Node& node) {
  Value text = with_line_label(Heap::literal(node.text), site_of(node));
  heap_.step(node.text.size() / 256);
  if (node.has(ir::kEscaped)) text = heap_.tainted(text, control_.mark(label::kEscapes, site_of(node)));
  if (text.has(Value::kAscii)) return text;
  if (text.has(Value::kPartial)) return heap_.tainted(text, control_.module()->holes);
  return holds_invisible_run(node.text) ? heap_.tainted(text, control_.mark(label::kInvisible, site_of(node))) : text;
}

Value Walker::eval_list(const ir::Node& node) {
  const Value list = heap_.list({});
  list.object->items.reserve(node.operands.size());
  for (const ir::Node* item : node.operands) {
    if (machine_.language().traits.has_words) {
      machine_.outside().expand_word(*item, list.object->items);
    } else if (item->op != Op::kSpread) {
      heap_.push(list.object, eval(*item));
    } else {
      const Value spread = machine_.members.items_of(eval((*item)[0]));
      for (const Value& one : spread.object->items) heap_.push(list.object, heap_.tainted(one, spread.taint));
      if (spread.object->open) heap_.store_unknown(list.object, heap_.tainted(spread.object->unlisted, spread.taint));
    }
  }
  return list;
}

Value Walker::eval_record(const ir::Node& node) {
  const Value record = Value::of(machine_.language().traits.literal_is_dict ? heap_.dict() : heap_.record());
  bool has_functions = false;
  for (const ir::Node* field : node.operands) {
    if (field->op != Op::kPair) {
      machine_.members.copy_properties(eval(field->op == Op::kSpread ? (*field)[0] : *field), record.object,
                                       site_of(*field));
      continue;
    }
    const Value key = eval((*field)[0]);
    const Value value = eval((*field)[1]);
    has_functions = has_functions || value.is_callable();
    machine_.members.define(record, key, value, field->flags, site_of(*field));
  }
  if (has_functions && record.as<Record>() != nullptr) machine_.classes.escape_hooks(record.object, site_of(node));
  return record;
}

Value Walker::eval_unary(const ir::Node& node) {
  const Value operand = node.oper == ir::Operator::kNot ? eval_condition(node[0]) : eval(node[0]);
  if (operand.as<Record>() != nullptr) {
    if (const auto result = machine_.language().apply_operator(node.oper, operand, {}, site_of(node))) return *result;
  }
  if (node.oper == ir::Operator::kPlus && machine_.is_spelled_date(operand)) return operand;
  return apply_unary(heap_, node.oper, operand, control_.family());
}

// `name.indexOf(prefix) === 0` picks among the names of the environment as `startsWith` does.
std::optional<Value> Walker::eval_prefix_test(const ir::Node& node) {
  using enum ir::Operator;
  const bool is_equal = node.oper == kEqual || node.oper == kLooseEqual;
  const ir::Node& search = node[0];
  if ((!is_equal && node.oper != kNotEqual && node.oper != kLooseNotEqual) || node[1].op != Op::kNumber ||
      node[1].number != 0 || search.op != Op::kCall || search.operands.size() != 2 || search[0].op != Op::kMember ||
      *search[0].name != "indexOf")
    return std::nullopt;
  const ir::Node& searched = search[0][0];
  const bool changes_case = searched.op == Op::kCall && searched.operands.size() == 1 &&
                            searched[0].op == Op::kMember &&
                            (*searched[0].name == "toLowerCase" || *searched[0].name == "toUpperCase");
  const Value name = held_by(changes_case ? searched[0][0] : searched);
  if (!name.has(Value::kUnaskedName) && !name.has(Value::kPickedName)) return std::nullopt;
  const Value starts = machine_.calls.invoke(name, "startsWith", {.site = site_of(search), .args = {eval(search[1])}});
  return is_equal ? starts : apply_unary(heap_, kNot, starts, control_.family());
}

Value Walker::eval_binary(const ir::Node& node) {
  if (const auto starts = eval_prefix_test(node)) return *starts;
  const Value left = eval(node[0]);
  const Value right = eval(node[1]);
  if (left.as<Record>() != nullptr || right.as<Record>() != nullptr || node.oper == ir::Operator::kInstanceOf) {
    if (const auto result = machine_.language().apply_operator(node.oper, left, right, site_of(node))) return *result;
  }
  if (left.is_object() && left.object->type == Object::Type::kDict &&
      (node.has(ir::kInPlace) || node.oper == ir::Operator::kBitOr)) {
    const Value merged = node.has(ir::kInPlace) ? left : Value::of(heap_.dict());
    if (merged.object != left.object) machine_.members.copy_properties(left, merged.object, site_of(node));
    machine_.members.copy_properties(right, merged.object, site_of(node));
    return merged;
  }
  Taints& taints = heap_.taints;
  const auto is_measured_from = [&](const Value& now, const Value& date) {
    return taints.has(now.taint, label::kDate) && machine_.is_fixed_date(date);
  };
  Value result = apply_binary(heap_, node.oper, left, right, control_.family());
  if (is_comparison(node.oper) && (result.taint != 0 || result.is_unknown())) {
    const uint64_t command_tests = control_.command_tests();
    result.taint = machine_.compare(left, right, site_of(node));
    if (control_.command_tests() != command_tests) command_tests_.insert(&node);
    // Testing for a name is a probe too: `"CI" in os.environ`, `"pdb" in sys.modules`.
    if (node.oper == ir::Operator::kIn && right.is_api() && left.is_text())
      result.taint =
          taints.merge(result.taint, taints.decided(machine_.members.index(right, left, site_of(node)).taint));
  } else if (node.oper == ir::Operator::kSubtract && (is_measured_from(left, right) || is_measured_from(right, left))) {
    result.taint = taints.merge(taints.data(result.taint), machine_.compare(left, right, site_of(node)));
  } else if ((node.oper == ir::Operator::kAdd || node.oper == ir::Operator::kSubtract) &&
             machine_.is_spelled_date(left) && !right.is_text() && heap_.deep_taint(right) == 0) {
    // Some days sooner or later, it is still a date that the package has picked.
    return left;
  } else if (node.oper == ir::Operator::kSubtract && taints.has(left.taint, label::kDate) &&
             (!right.is_constant() || (right.is_number() && right.number == 0))) {
    // A date less one that is no constant is how long something took.
    result.taint = taints.relabel(result.taint, label::kDate, control_.label(label::kTiming));
  }
  if (node.oper == ir::Operator::kModulo) return with_line_label(result, site_of(node));
  if (node.oper != ir::Operator::kAdd) return result;
  // Python's `+=` changes a list where it is, but not a tuple, and the two are not told apart.
  if (node.has(ir::kInPlace) && left.is_list() && taints.data(heap_.deep_taint(right)) != 0)
    heap_.store_unknown(left.object, Value::unknown(taints.possible(heap_.deep_taint(right))));
  return with_line_label(result, site_of(node));
}

Value Walker::wait_for(const Value& promise) {
  Value value = machine_.early.settled(promise);
  control_.hold(machine_.early.take_wait(value));
  return value;
}

Value Walker::eval_await(const ir::Node& node) {
  const Value value = wait_for(eval(node[0]));
  if (node[0].op == Op::kCall) machine_.early.note_finished(site_of(node[0]));
  return machine_.language().await(value, site_of(node)).value_or(value);
}

Value Walker::eval_yield(const ir::Node& node) {
  if (control_.frame().yields == nullptr) control_.frame().yields = heap_.list({}).object;
  Object* yields = control_.frame().yields;
  heap_.weaken_more(control_.frame().resumes_since);
  if (node[0].op == Op::kPair) {
    const Value key = eval(node[0][0]);
    machine_.members.store_index(Value::of(yields), key, eval(node[0][1]), site_of(node));
    return {};
  }
  const bool spreads = node[0].op == Op::kSpread;
  const Value value = eval(spreads ? node[0][0] : node[0]);
  if (put_in_yielded_ != 0 && value.is_object()) heap_.store_unknown(value.object, Value::unknown(put_in_yielded_));
  const Value items = spreads ? machine_.members.items_of(value) : Value();
  const Value item = spreads ? heap_.any_item(*items.object) : value;
  if (spreads && yields->type == Object::Type::kList && !items.object->open) {
    for (const Value& one : std::vector(items.object->items)) heap_.push(yields, heap_.tainted(one, items.taint));
  } else if (yields->type == Object::Type::kList) {
    heap_.push(yields, item);
    yields->open = yields->open || spreads;
  } else {
    const Value pair = machine_.members.items_of(item);
    machine_.members.store_index(Value::of(yields), machine_.members.index(pair, Value::of(0.0), site_of(node)),
                                 machine_.members.index(pair, Value::of(1), site_of(node)), site_of(node));
  }
  // Generators mostly stand in for async functions, where a yield gives back what it waited for.
  if (!machine_.language().traits.keys_are_members && !spreads && !machine_.early.is_generator(*yields)) return value;
  const Value awaited = machine_.early.returned_by(wait_for(value));
  const Value sent = machine_.early.sent_to(*yields);
  return sent.is_undefined() ? awaited : heap_.join(awaited, sent);
}

Value Walker::eval_collect(const ir::Node& node) {
  Object* collected = node.has(ir::kKeyed) ? heap_.dict() : heap_.list({}).object;
  Object* outer = std::exchange(control_.frame().yields, collected);
  in_new_scope([&] { return eval(node[0]); });
  control_.frame().yields = outer;
  return Value::of(collected);
}

void Walker::eval_arguments(const ir::Node& node, Call& call) {
  call.args.reserve(node.operands.size() - 1);
  for (const ir::Node* argument : node.operands.subspan(1)) {
    if (argument->op == Op::kKeyword) {
      call.keywords.emplace_back(argument->name, eval((*argument)[0]));
    } else if (argument->op != Op::kSpread) {
      call.args.push_back(eval(*argument));
      // After a spread of unknown length it may be at any later place.
      if (!call.rest.is_undefined())
        call.rest =
            heap_.tainted(call.rest, heap_.taints.possible(heap_.taints.data(heap_.deep_taint(call.args.back()))));
    } else if (argument->has(ir::kKeywords)) {
      Object* keywords = heap_.dict();
      machine_.members.copy_properties(eval((*argument)[0]), keywords, call.site);
      for (const Property& keyword : keywords->properties) call.keywords.emplace_back(keyword.key, keyword.value);
      if (keywords->open)
        call.rest = Value::unknown(heap_.taints.merge(call.rest.taint, heap_.deep_taint(keywords->unlisted)));
    } else {
      const Value items = machine_.members.items_of(eval((*argument)[0]));
      heap_.step(items.object->items.size());
      for (const Value& item : items.object->items) call.args.push_back(heap_.tainted(item, items.taint));
      if (items.object->open)
        call.rest = heap_.tainted(heap_.join(items.object->unlisted, Value::unknown()), items.taint);
    }
  }
}

Value Walker::after_filling(const ir::Node& call, const Value& result) {
  const Value filled = control_.take_filled();
  if (filled.is_undefined()) return result;
  for (const ir::Node* argument : call.operands) {
    if (argument == call.operands[0] && argument->op == Op::kMember) argument = argument->operands[0];
    const Value held = argument->op == Op::kName ? load(*argument) : Value();
    if (held.kind == filled.kind && held.data == filled.data) store_name(*argument, Value::unknown(filled.taint));
  }
  return result;
}

Value Walker::eval_call(const ir::Node& node) {
  const ir::Node& target = node[0];
  Calls& calls = machine_.calls;
  Call arguments{.site = site_of(node),
                 .constructs = node.op == Op::kNew,
                 .decorates = node.has(ir::kDecorating),
                 .spelled = target.op == Op::kMember,
                 .is_tested = &node == condition_};
  const bool is_method = target.op == Op::kMember || target.op == Op::kIndex;
  if ((is_method ? target[0] : target).op == Op::kSuper) {
    eval_arguments(node, arguments);
    return machine_.classes.call_super(target, arguments);
  }
  if (!is_method) {
    const Value callee = eval(target);
    eval_arguments(node, arguments);
    return after_filling(node, calls.call(callee, std::move(arguments)));
  }
  const Value receiver = eval(target[0]);
  const Value key = target.op == Op::kIndex ? eval(target[1]) : Value();
  eval_arguments(node, arguments);
  if (target.op == Op::kMember) {
    if (is_vague(receiver) && is_changing_method(*target.name)) keep_in(target[0], arguments.args);
    const uint64_t command_tests = control_.command_tests();
    const Value result = calls.invoke(receiver, target.name, std::move(arguments));
    if (control_.command_tests() != command_tests && *target.name == "includes") command_tests_.insert(&node);
    return after_filling(node, result);
  }
  if (key.is_text() && key.is_constant() && machine_.language().traits.keys_are_members) {
    const Taint hidden = receiver.is_api() ? heap_.taints.only(key.taint, label::kConcealed) : 0;
    return after_filling(node, calls.invoke(heap_.tainted(receiver, hidden), key.text(), std::move(arguments)));
  }
  arguments.self = receiver;
  const Value callee = machine_.members.index(receiver, key, arguments.site);
  // An entry of a table of subcommands.
  const auto named = control_.under_command(heap_.taints.has(key.taint, label::kCommandLine));
  return after_filling(node, calls.call(callee, std::move(arguments)));
}

}  // namespace pkgward
