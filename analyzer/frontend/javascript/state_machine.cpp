#include "analyzer/frontend/javascript/state_machine.h"

#include <re2/re2.h>

#include <optional>
#include <string>

namespace pkgward::frontend::js {
namespace {

using ir::Op;
using Code = const ir::Node*;

// Each may nest the next, so there is a limit.
constexpr size_t kMostSteps = 200;
constexpr std::string_view kDispatch =
    R"(\{\s*(?:(?:while\s*\(1\)|for\s*\(;;\))\s*\{?\s*)?switch\s*\([\w$]+\.(?:label|n|p(?:rev)?\s*=\s*[\w$]+\.n(?:ext)?)\))";

// TypeScript's instructions. Babel's `a` has the first two.
enum Instruction : uint8_t { kReturn = 2, kJump, kYield, kDelegate, kEndFinally = 7 };

// The last instruction of a block, and so on inwards.
Code last_of(Code node) {
  while ((node->op == Op::kBlock || node->op == Op::kScope) && !node->operands.empty()) node = node->operands.back();
  return node;
}

// Jumps forward become labelled breaks, jumps back become loops, and the tables of `try` become statements again.
class StepRecovery {
 public:
  StepRecovery(Builder& build, const ir::Function& steps, const ir::Node& dispatch)
      : build_(build), state_((*steps.parameters)[0].name), at_(steps.begin), cases_(dispatch.operands.subspan(1)) {
    const Symbol counter = dispatch[0].op == Op::kAssign ? dispatch[0][1].name : dispatch[0].name;
    is_typescript_ = counter == nullptr || *counter == "label";
    sent_ =
        build.named(Op::kMember, at_, counter != nullptr && *counter == "n" ? "v" : "sent", {named(Op::kName, state_)});
  }

  Code recover(const ir::Node* attempts) {
    is_target_.resize(cases_.size() + 1);
    last_jump_.resize(cases_.size());
    for (; current_ < cases_.size(); ++current_) {
      next_ = nullptr;
      bodies_.push_back(rewrite(&(*cases_[current_])[1], false));
    }
    for (size_t i = 0; attempts != nullptr && i < attempts->operands.size(); ++i) tables_.push_back(&(*attempts)[i]);
    for (const Code table : std::span(tables_).first(std::min(tables_.size(), kMostSteps))) add_attempt(*table);
    close_loops();
    return steps_between(0, cases_.size());
  }

 private:
  struct Region {
    enum class Kind : uint8_t { kLoop, kFinally, kCatch };
    Kind kind;
    size_t first;
    size_t second;  // where the handler or the finalizer starts
    size_t end;
  };

  ir::Node* named(Op op, Symbol name, std::initializer_list<Code> operands = {}) {
    ir::Node* node = build_.make(op, at_, operands);
    node->name = name;
    return node;
  }
  Symbol label(std::string_view role, size_t step) {
    return build_.intern("<" + std::string(role) + " " + std::to_string(step) + ">");
  }
  Code block(const Operands& statements) { return build_.make(Op::kBlock, at_, statements); }

  // The name, if the instruction is a member of the state.
  std::string_view field_of(const ir::Node& node) const {
    return node.op == Op::kMember && node[0].op == Op::kName && node[0].name == state_ ? std::string_view(*node.name)
                                                                                       : "";
  }
  // A `try` may start within a step, at a number that has no case of its own.
  std::optional<size_t> step_of(const ir::Node& number) const {
    std::optional<size_t> step;
    for (size_t i = 0; i < cases_.size() && number.op == Op::kNumber; ++i) {
      if ((*cases_[i])[0].op == Op::kNumber && (*cases_[i])[0].number <= number.number) step = i;
    }
    return step;
  }

  Code jump(Code target) {
    if (target != nullptr && target->op == Op::kIf)
      return build_.make(Op::kIf, target->offset,
                         {rewrite(&(*target)[0], true), jump(&(*target)[1]), jump(&(*target)[2])});
    const size_t step = (target != nullptr ? step_of(*target) : std::nullopt).value_or(current_ + 1);
    last_jump_[current_] = step;
    if (step == current_ + 1) return named(Op::kBreak, label("step", current_));
    if (step > current_) {
      is_target_[step] = true;
      return named(Op::kBreak, label("before", step));
    }
    const auto loop = std::ranges::find(regions_, step, &Region::first);
    (loop != regions_.end() ? *loop : regions_.emplace_back(Region{Region::Kind::kLoop, step, 0, 0})).end =
        current_ + 1;
    return named(Op::kContinue, label("loop", step));
  }

  Code yield(Code value, bool delegates, Code next, Code kept) {
    if (delegates) value = build_.make(Op::kSpread, value->offset, {value});
    return block({build_.make(Op::kAssign, at_, {kept, build_.make(Op::kYield, value->offset, {value})}), jump(next)});
  }

  // What a `return` of this value asks of the helper.
  Code instruction(Code value) {
    const uint32_t at = value->offset;
    if (value->op == Op::kIf)
      return build_.make(Op::kIf, at,
                         {rewrite(&(*value)[0], true), instruction(&(*value)[1]), instruction(&(*value)[2])});
    if (value->op == Op::kBlock && !value->operands.empty()) {
      Operands statements;
      for (const Code part : value->operands.first(value->operands.size() - 1))
        statements.push_back(rewrite(part, true));
      statements.push_back(instruction(value->operands.back()));
      return block(statements);
    }
    const std::string_view method = value->op == Op::kCall ? field_of((*value)[0]) : "";
    if (is_typescript_ ? value->op != Op::kList : method.empty())
      return yield(rewrite(value, true), false, next_, sent_);
    const auto operands = value->operands.subspan(is_typescript_ ? 0 : 1);
    const auto operand = [&](size_t i) { return i < operands.size() ? rewrite(operands[i], true) : build_.none(); };
    if (method == "d") return yield(operand(0), true, operand(1), sent_);
    if (method == "delegateYield") {
      const Code kept = build_.make(Op::kIndex, at, {named(Op::kName, state_), operand(1)});
      return yield(operand(0), true, operand(2), kept);
    }
    if (method == "f" || method == "finish") return jump(nullptr);
    const Code kind = operands.empty() ? build_.none() : operands[0];
    const auto is = [&](Instruction wanted) {
      return kind->op == Op::kNumber && kind->number == static_cast<double>(wanted);
    };
    if (is(kJump) || kind->text == "break" || kind->text == "continue") return jump(operand(1));
    if (is(kEndFinally)) return jump(nullptr);
    if (is(kYield) || is(kDelegate)) return yield(operand(1), is(kDelegate), nullptr, sent_);
    return build_.make(Op::kReturn, at, {operand(1)});
  }

  // Within a loop or a `switch` of the step's own, a `break` is that one's.
  Code rewrite(Code node, bool is_nested) {
    if (node->op == Op::kReturn) return instruction(&(*node)[0]);
    if (node->op == Op::kBreak && node->name == nullptr && !is_nested) return jump(next_);
    if (const std::string_view field = node->op == Op::kAssign ? field_of((*node)[0]) : "";
        field == "n" || field == "next" || field == "label") {
      next_ = &(*node)[1];
      return build_.none();
    }
    if (node->op == Op::kCall) {
      const ir::Node& callee = (*node)[0];
      if (field_of(callee) == "sent" || field_of(callee) == "catch") return sent_;
      if (callee.op == Op::kMember && field_of(callee[0]) == "trys" && node->operands.size() == 2) {
        tables_.push_back(&(*node)[1]);
        return build_.none();
      }
    }
    is_nested = is_nested || node->op == Op::kLoop || node->op == Op::kForEach || node->op == Op::kSwitch;
    Operands operands;
    for (const Code operand : node->operands) operands.push_back(rewrite(operand, is_nested));
    if (std::ranges::equal(operands, node->operands)) return node;
    ir::Node* copy = build_.make(node->op, node->offset, operands);
    const auto kept = copy->operands;
    *copy = *node;
    copy->operands = kept;
    return copy;
  }

  // [try, catch?, finally?, end?]. Without an end, the handler reaches to where the body's last jump leads.
  void add_attempt(const ir::Node& table) {
    const auto step = [&](size_t i) { return i < table.operands.size() ? step_of(table[i]) : std::nullopt; };
    if (table.op != Op::kList || table.operands.empty()) return;
    const auto [first, handler, finalizer, end] = std::tuple(step(0), step(1), step(2), step(3));
    if (!first) return;
    if (finalizer && end && *first < *finalizer && *finalizer < *end)
      regions_.push_back({Region::Kind::kFinally, *first, *finalizer, *end});
    if (!handler || *handler <= *first) return;
    const size_t after = finalizer.value_or(end.value_or(last_jump_[*handler - 1]));
    regions_.push_back({Region::Kind::kCatch, *first, *handler, after > *handler ? after : *handler + 1});
  }

  // A loop holds the whole of each statement that starts in it.
  void close_loops() {
    std::ranges::stable_sort(regions_, {}, &Region::first);
    for (Region& loop : regions_) {
      for (const Region& inner : regions_) {
        if (loop.kind == Region::Kind::kLoop && inner.first > loop.first && inner.first < loop.end)
          loop.end = std::max(loop.end, inner.end);
      }
    }
    std::ranges::sort(regions_, {},
                      [](const Region& one) { return std::tuple(one.first, SIZE_MAX - one.end, one.kind); });
  }

  // A loop that first asks whether to leave has that as its condition.
  Code take_condition(const Region& loop) {
    const Code body = bodies_[loop.first];
    const bool starts_attempt = next_region_ < regions_.size() && regions_[next_region_].first == loop.first;
    const Code test = body->operands.empty() || starts_attempt ? build_.none() : body->operands[0];
    if (test->op != Op::kIf || (*test)[2].op != Op::kNone || last_of(&(*test)[1])->name != label("before", loop.end) ||
        (*test)[1].operands.size() > 2)
      return build_.none();
    bodies_[loop.first] = block({body->operands.begin() + 1, body->operands.end()});
    return build_.operation(Op::kUnary, ir::Operator::kNot, test->offset, {&(*test)[0]});
  }

  Code statement(const Region& region) {
    const Code none = build_.none();
    if (region.kind == Region::Kind::kLoop) {
      const Symbol name = label("loop", region.first);
      const Code condition = take_condition(region);
      return named(Op::kLoop, name,
                   {condition, block({steps_between(region.first, region.end), named(Op::kBreak, name)}), none});
    }
    const Code body = steps_between(region.first, std::min(region.second, region.end));
    const Code second = steps_between(std::min(region.second, region.end), region.end);
    return region.kind == Region::Kind::kCatch ? build_.make(Op::kTry, at_, {body, sent_, second, none, none})
                                               : build_.make(Op::kTry, at_, {body, none, none, none, second});
  }

  Code steps_between(size_t first, size_t end) {
    Operands statements;
    for (size_t step = first; step < end;) {
      if (step > first && is_target_[step])
        statements = {named(Op::kLabel, label("before", step), {block(statements)})};
      while (next_region_ < regions_.size() && regions_[next_region_].first < step) ++next_region_;
      if (next_region_ == regions_.size() || regions_[next_region_].first != step) {
        statements.push_back(named(Op::kLabel, label("step", step), {bodies_[step]}));
        ++step;
        continue;
      }
      Region region = regions_[next_region_++];
      step = region.end = std::min(region.end, end);
      statements.push_back(statement(region));
    }
    return block(statements);
  }

  Builder& build_;
  Symbol state_;
  uint32_t at_;
  std::span<const Code> cases_;
  bool is_typescript_;
  Code sent_;
  size_t current_ = 0;
  Code next_ = nullptr;  // what the counter was last set to
  Operands bodies_;
  Operands tables_;
  std::vector<bool> is_target_;
  std::vector<size_t> last_jump_;
  std::vector<Region> regions_;
  size_t next_region_ = 0;
};

}  // namespace

bool takes_state(const ir::Function& function) {
  return function.parameters->operands.size() == 1 && (*function.parameters)[0].op == Op::kName;
}

bool starts_as_steps(std::string_view body) {
  constexpr size_t kSearchedBytes = 160;
  static const RE2 dispatch("^" + std::string(kDispatch), RE2::Latin1);
  const std::string_view start = body.substr(0, kSearchedBytes);
  return start.find("switch") != std::string_view::npos && RE2::PartialMatch(start, dispatch);
}

bool holds_steps(std::string_view body) {
  constexpr size_t kSearchedBytes = 4096;
  static const RE2 dispatch(kDispatch, RE2::Latin1);
  return RE2::PartialMatch(body.substr(0, kSearchedBytes), dispatch);
}

const ir::Node* recover_generator(Builder& build, const ir::Function& steps, const ir::Node& body,
                                  const ir::Node* attempts) {
  const uint32_t at = steps.begin;
  const Code state = &(*steps.parameters)[0];
  Operands statements;
  Code dispatch = &body;
  while (dispatch->op == Op::kBlock || dispatch->op == Op::kScope || dispatch->op == Op::kLoop) {
    const auto is_declaration = [](Code one) { return one->op == Op::kDeclare; };
    const auto parts = dispatch->op == Op::kLoop ? dispatch->operands.subspan(1, 1) : dispatch->operands;
    if (parts.empty() || !std::ranges::all_of(parts.first(parts.size() - 1), is_declaration)) break;
    statements.insert(statements.end(), parts.begin(), parts.end() - 1);
    dispatch = parts.back();
  }
  // With nothing to wait for, TypeScript writes no `switch`.
  if (dispatch->op != Op::kSwitch || ((*dispatch)[0].op != Op::kMember && (*dispatch)[0].op != Op::kAssign))
    dispatch = build.make(Op::kSwitch, at, {build.none(), build.make(Op::kPair, at, {build.none(), &body})});
  if (dispatch->operands.size() > kMostSteps) {
    const Code unknown = build.make(Op::kOpaque, at);
    return build.make(
        Op::kBlock, at,
        {build.make(Op::kAssign, at, {state, unknown}), build.make(Op::kLoop, at, {unknown, &body, build.none()})});
  }
  statements.push_back(build.make(Op::kAssign, at, {state, build.make(Op::kRecord, at)}));
  statements.push_back(StepRecovery(build, steps, *dispatch).recover(attempts));
  return build.make(Op::kBlock, at, statements);
}

}  // namespace pkgward::frontend::js
