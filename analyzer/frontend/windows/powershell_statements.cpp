// PowerShell's statements and pipelines.

#include <utility>

#include "analyzer/frontend/windows/powershell.h"
#include "analyzer/frontend/windows/windows.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend {

std::unique_ptr<ir::Unit> lower_powershell(std::string_view source, SymbolTable& symbols,
                                           const LoweringOptions& options) {
  return std::make_unique<windows::PowerShellReader>(source, symbols, options);
}

namespace windows {

PowerShellReader::PowerShellReader(std::string_view source, SymbolTable& symbols, const LoweringOptions& options)
    : ScriptReader(source, symbols, options) {
  Ir all = statements('\0');
  top_level_ = all->op == Op::kBlock ? all : build_.make(Op::kBlock, 0);
}

void PowerShellReader::skip_space() {
  for (;;) {
    if (accept("<#")) {
      advance(std::min(rest().size(), rest().find("#>")) + 2);
    } else if (peek() == '#') {
      skip_line();
    } else if (!accept(" ") && !accept("\t") && !accept("\u00A0") && !accept("`\r\n") && !accept("`\n")) {
      return;
    }
  }
}

void PowerShellReader::skip_lines() {
  for (skip_space(); next_is_one_of("\r\n"); skip_space()) advance();
}

bool PowerShellReader::accept_after_lines(std::string_view keyword) {
  const uint32_t before = at_;
  skip_lines();
  if (accept_keyword(keyword)) return true;
  at_ = before;
  return false;
}

void PowerShellReader::expect(std::string_view token) {
  skip_lines();
  if (!accept(token) && (!at_end() || gaps().empty())) note_syntax_error();
}

// Reads the closer too.
PowerShellReader::Ir PowerShellReader::statements(char closer) {
  const uint32_t begin = at_;
  const bool outer = std::exchange(in_arguments_, false);
  Operands steps;
  for (skip_lines(); !at_end() && (closer == '\0' || peek() != closer); skip_lines()) {
    if (accept(";")) continue;
    const uint32_t before = at_;
    if (!next_is_one_of(")}|")) steps.push_back(statement());
    if (at_ != before) continue;
    note_syntax_error();
    advance();
  }
  if (closer != '\0') expect({&closer, 1});
  in_arguments_ = outer;
  return make(Op::kBlock, begin, steps);
}

PowerShellReader::Ir PowerShellReader::braces() {
  expect("{");
  return statements('}');
}

PowerShellReader::Ir PowerShellReader::condition() {
  expect("(");
  return value_of(statements(')'));
}

PowerShellReader::Ir PowerShellReader::statement() {
  const auto descent = descend();
  if (!descent) return give_up();
  const uint32_t begin = at_;
  if (accept_keyword("if")) return if_statement(begin);
  if (accept_keyword("try")) return try_statement(begin);
  if (accept_keyword("switch")) return switch_statement(begin);
  if (accept_keyword("function") || accept_keyword("filter")) return function(begin);
  if (accept_keyword("param")) return parameters();
  if (accept_keyword("begin") || accept_keyword("process") || accept_keyword("end")) return braces();
  if (accept_keyword("break")) return make(Op::kBreak, begin);
  if (accept_keyword("continue")) return make(Op::kContinue, begin);
  if (Ir loop = loop_statement(begin)) return loop;
  if (const bool returns = accept_keyword("return"); returns || accept_keyword("throw")) {
    skip_space();
    Ir output = ends_command() ? build_.none() : pipeline();
    return make(Op::kBlock, begin, {output, make(returns ? Op::kReturn : Op::kThrow, begin, {build_.none()})});
  }
  Ir left = pipeline();
  while (next_is("&&") || next_is("||")) {
    const Op op = peek() == '&' ? Op::kAnd : Op::kOr;
    advance(2);
    skip_lines();
    left = make(op, begin, {left, pipeline()});
  }
  return accept("&") ? make(Op::kBackground, begin, {left}) : left;
}

PowerShellReader::Ir PowerShellReader::if_statement(uint32_t begin) {
  std::vector<std::pair<Ir, Ir>> branches;
  do {
    Ir test = condition();
    branches.emplace_back(test, braces());
  } while (accept_after_lines("elseif"));
  Ir otherwise = accept_after_lines("else") ? braces() : build_.none();
  for (; !branches.empty(); branches.pop_back()) {
    otherwise = make(Op::kIf, begin, {branches.back().first, branches.back().second, otherwise});
  }
  return otherwise;
}

PowerShellReader::Ir PowerShellReader::try_statement(uint32_t begin) {
  Ir body = braces();
  Ir handlers = build_.none();
  while (accept_after_lines("catch")) {
    while (!at_end() && peek() != '{') advance();
    Ir handler = braces();
    handlers =
        handlers->op == Op::kNone ? handler : make(Op::kIf, begin, {make(Op::kOpaque, begin), handlers, handler});
  }
  Ir cleanup = accept_after_lines("finally") ? braces() : build_.none();
  return make(Op::kTry, begin, {body, build_.none(), handlers, build_.none(), cleanup});
}

// Null if no loop starts here.
PowerShellReader::Ir PowerShellReader::loop_statement(uint32_t begin) {
  if (accept_keyword("while")) return make(Op::kLoop, begin, {condition(), braces(), build_.none()});
  // Arithmetic is not computed, so the number of rounds is left open.
  if (accept_keyword("for")) {
    expect("(");
    return make(Op::kLoop, begin, {make(Op::kOpaque, begin, {value_of(statements(')'))}), braces(), build_.none()});
  }
  if (accept_keyword("do")) {
    Ir body = braces();
    if (!accept_after_lines("while") && !accept_after_lines("until")) note_syntax_error();
    return make(Op::kLoop, begin,
                {make(Op::kOpaque, begin), make(Op::kBlock, begin, {body, condition()}), build_.none()});
  }
  if (!accept_keyword("foreach")) return nullptr;
  expect("(");
  skip_lines();
  Ir item = variable();
  expect("in");
  Ir items = value_of(statements(')'));
  if (items->op != Op::kList) items = make(Op::kList, begin, {make(Op::kFields, begin, {items})});
  return make(Op::kForEach, begin, {item->op == Op::kName ? item : build_.none(), items, braces()});
}

// Any number of its clauses may run.
PowerShellReader::Ir PowerShellReader::switch_statement(uint32_t begin) {
  for (skip_space(); accept("-"); skip_space()) take_name();
  Ir subject = name(begin, "_");
  Operands steps = {make(Op::kAssign, begin, {subject, as_text(condition())})};
  expect("{");
  for (skip_lines(); !at_end() && peek() != '}'; skip_lines()) {
    if (accept(";")) continue;
    const uint32_t clause = at_;
    Ir test = make(Op::kOpaque, clause, {subject, argument()});
    steps.push_back(make(Op::kIf, clause, {test, braces(), build_.none()}));
    if (at_ == clause) advance();
  }
  expect("}");
  // One round of a loop, for `break` to leave.
  Ir once = make(Op::kList, begin, {build_.text(begin, "once")});
  return make(Op::kForEach, begin, {build_.none(), once, make(Op::kBlock, begin, steps)});
}

PowerShellReader::Ir PowerShellReader::function(uint32_t begin) {
  skip_space();
  std::string called = lowercase(take_name("-:."));
  called.erase(0, called.rfind(':') + 1);
  std::vector<Symbol> outer = std::exchange(parameters_, {});
  skip_lines();
  Operands steps;
  if (peek() == '(') steps.push_back(parameters());
  steps.push_back(braces());
  signatures_[called] = std::exchange(parameters_, std::move(outer));
  return define(begin, called, make(Op::kBlock, begin, steps));
}

// Assigns each one from $1, $2 and so on.
PowerShellReader::Ir PowerShellReader::parameters() {
  const uint32_t begin = at_;
  expect("(");
  const bool outer = std::exchange(in_arguments_, true);
  Operands steps;
  do {
    for (skip_lines(); peek() == '['; skip_lines()) type_name();
    if (peek() != '$') break;
    Ir parameter = variable();
    Ir value = name(parameter->offset, std::to_string(steps.size() + 1));
    skip_lines();
    if (accept("=")) value = make(Op::kOr, parameter->offset, {value, as_text(expression())});
    if (parameter->op != Op::kName) break;
    parameters_.push_back(parameter->name);
    steps.push_back(make(Op::kAssign, parameter->offset, {parameter, value}));
    skip_lines();
  } while (accept(","));
  in_arguments_ = outer;
  expect(")");
  return make(Op::kBlock, begin, steps);
}

bool PowerShellReader::ends_command() const { return at_end() || next_is_one_of("\r\n;|&)}"); }

PowerShellReader::Ir PowerShellReader::pipeline() {
  Operands stages = {stage(true)};
  while (!next_is("||") && accept("|")) {
    skip_lines();
    // A list that is spelled out goes down the pipeline item by item.
    Ir items = stages.size() == 1 && value_of(stages[0])->op == Op::kList ? value_of(stages[0]) : nullptr;
    const bool was_list = items != nullptr;
    Ir next = stage(false, &items);
    if (was_list && items == nullptr) stages.clear();
    stages.push_back(next);
  }
  return stages.size() == 1 ? stages[0] : make(Op::kPipeline, stages[0]->offset, stages);
}

// `oper` is the sign before the `=`, if there is one.
PowerShellReader::Ir PowerShellReader::assignment(Ir place, std::string_view spelled, Ir assigned, char oper) {
  const uint32_t begin = place->offset;
  if (place->op != Op::kName) {
    // An entry under a computed key adds to what the variable holds.
    const bool is_entry = place->op == Op::kOpaque && !place->operands.empty() && (*place)[0].op == Op::kName;
    if (!is_entry) return make(Op::kOpaque, begin, {place, as_text(assigned)});
    keys_.erase((*place)[0].name);
    return make(Op::kAssign, begin, {place->operands[0], make(Op::kOpaque, begin, {place, as_text(assigned)})});
  }
  Operands steps;
  if (assigned == last_table_.value && oper == '=') {
    Word whole(build_, begin);
    for (const auto& [key, value] : std::exchange(last_table_, {}).fields) {
      Ir field = name(begin, *place->name + "." + key);
      steps.push_back(make(Op::kAssign, begin, {field, value}));
      keys_[place->name].insert(key);
      whole.add(build_.text(begin, key + "="));
      whole.add(field);
      whole.add(' ');
    }
    assigned = finish(whole);
  }
  assigned = as_text(assigned);
  // Setting a property or an item adds to what the variable holds.
  const bool is_field = contains(*place->name, ".");
  const bool is_part =
      !is_field &&
      trim(spelled.substr(std::min(spelled.size(), spelled.rfind('$')))).find_first_of(".[") != std::string_view::npos;
  // Once the variable holds something else, its old fields say nothing.
  if (steps.empty() && !is_part) keys_.erase(place->name);
  if (is_part) assigned = make(Op::kConcat, begin, {build_.text(begin, " "), assigned});
  if (oper != '=' || is_part)
    assigned = make(oper == '+' || is_part ? Op::kConcat : Op::kOpaque, begin, {place, assigned});
  steps.push_back(make(Op::kAssign, begin, {place, assigned}));
  if (is_field) {
    Ir table = name(begin, place->name->substr(0, place->name->find('.')));
    steps.push_back(make(Op::kAssign, begin, {table, make(Op::kConcat, begin, {table, place})}));
  }
  return steps.size() == 1 ? steps[0] : make(Op::kBlock, begin, steps);
}

// A stage that goes through `items` itself sets that to null.
PowerShellReader::Ir PowerShellReader::stage(bool is_first, Ir* items) {
  const uint32_t begin = at_;
  Ir body = nullptr;
  if (is_first && starts_value()) {
    Ir value = expression();
    const std::string_view spelled = text_.substr(begin, at_ - begin);
    const bool is_compound = next_is_one_of("+-*/%") && peek(1) == '=';
    if (const char oper = peek(); is_compound || oper == '=') {
      advance(is_compound ? 2 : 1);
      skip_lines();
      return assignment(value, spelled, value_of(statement()), oper);
    }
    body = output_of(value);
  } else {
    body = command(items);
  }
  for (skip_space(); const std::optional<Redirection> found = accept_redirection(); skip_space()) {
    skip_space();
    if (found->oper != Operator::kNone) body = redirect(body, *found, as_text(argument()));
  }
  return body;
}

}  // namespace windows
}  // namespace pkgward::frontend
