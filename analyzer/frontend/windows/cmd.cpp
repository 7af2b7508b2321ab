// cmd.exe: batch files and command lines.

#include <array>
#include <cctype>
#include <utility>

#include "analyzer/frontend/windows/script_reader.h"
#include "analyzer/frontend/windows/windows.h"
#include "analyzer/support/restore.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend {
namespace windows {
namespace {

class CmdReader final : public ScriptReader {
 public:
  CmdReader(std::string_view source, SymbolTable& symbols, const LoweringOptions& options)
      : ScriptReader(source, symbols, options) {
    // Any label may be jumped to, so an `exit` before it must not hide what follows.
    Operands sections = {statements()};
    Operands subroutines;
    while (!at_end()) {
      const uint32_t begin = at_;
      const std::string label = lowercase(take_name(":-."));
      skip_line();
      sections.push_back(statements());
      subroutines.push_back(define(begin, label, sections.back()));
    }
    if (sections.size() > 1) {
      for (Ir& section : sections)
        section = make(Op::kIf, section->offset, {make(Op::kOpaque, section->offset), section, build_.none()});
    }
    sections.insert(sections.begin(), subroutines.begin(), subroutines.end());
    top_level_ =
        sections.size() == 1 && sections[0]->op == Op::kBlock ? sections[0] : build_.make(Op::kBlock, 0, sections);
  }

 private:
  void skip_space() {
    while (accept(" ") || accept("\t") || accept("^\r\n") || accept("^\n")) {
    }
    if (next_is_twice_read_operator()) advance();
  }
  bool next_is_twice_read_operator() const {
    return !escapes_operators_ && peek() == '^' && contains("|&<>", rest().substr(1, 1));
  }
  bool ends_command() const { return at_end() || next_is_one_of("&|\r\n") || (open_groups_ > 0 && peek() == ')'); }

  // Up to a label or the end of the group.
  Ir statements() {
    const uint32_t begin = at_;
    Operands steps;
    for (;;) {
      while (next_is_one_of(" \t\r\n&|@,;")) advance();
      if (at_end() || (open_groups_ > 0 && peek() == ')')) break;
      if (peek() == ':' && peek(1) != ':' && open_groups_ == 0) break;
      if (peek() == ':') {
        skip_line();
      } else {
        steps.push_back(alternatives());
      }
    }
    return make(Op::kBlock, begin, steps);
  }

  // What `if` and `for` govern: the rest of the line.
  Ir line() {
    Operands steps = {alternatives()};
    while (accept("&")) steps.push_back(alternatives());
    return steps.size() == 1 ? steps[0] : make(Op::kBlock, steps[0]->offset, steps);
  }

  Ir alternatives() {
    Ir left = conjunction();
    while (accept("||")) left = make(Op::kOr, left->offset, {left, conjunction()});
    return left;
  }

  Ir conjunction() {
    Ir left = pipeline();
    while (accept("&&")) left = make(Op::kAnd, left->offset, {left, pipeline()});
    return left;
  }

  Ir pipeline() {
    Operands stages = {stage()};
    while (!next_is("||") && accept("|")) stages.push_back(stage());
    return stages.size() == 1 ? stages[0] : make(Op::kPipeline, stages[0]->offset, stages);
  }

  Ir stage() {
    const auto descent = descend();
    if (!descent) return give_up();
    while (next_is_one_of(" \t@,;")) advance();
    const uint32_t begin = at_;
    if (accept_keyword("rem")) {
      skip_line();
      return make(Op::kBlock, begin);
    }
    if (accept_keyword("call")) {
      const Restore calling(is_calling_, true);
      return stage();
    }
    if (accept_keyword("if")) return if_statement(begin);
    if (accept_keyword("for")) return for_statement(begin);
    if (accept_keyword("set")) {
      if (Ir assigned = set_statement(begin)) return assigned;
      at_ = begin;
    }
    Ir group = nullptr;
    if (accept("(")) {
      ++open_groups_;
      group = statements();
      --open_groups_;
      if (!accept(")")) note_syntax_error();
    }
    Operands words;
    std::vector<std::pair<Redirection, Ir>> redirections;
    for (skip_space(); !ends_command(); skip_space()) {
      if (const std::optional<Redirection> found = accept_redirection()) {
        skip_space();
        if (found->oper != Operator::kNone) redirections.emplace_back(*found, word());
      } else if (group != nullptr) {
        break;
      } else {
        words.push_back(words.empty() ? command_name(word(true, ",;")) : word(true));
        while (words.size() == 1 && next_is_one_of(",;")) advance();
      }
    }
    if (words.empty()) words.push_back(build_.text(begin, ":"));
    respell(words);
    Ir body = group != nullptr ? group : make(Op::kCommand, begin, words);
    const bool jumps =
        words[0]->op == Op::kText &&
        (words[0]->text == "goto" || (words[0]->text.size() > 1 && words[0]->text[0] == ':' && !is_calling_));
    if (jumps) body = make(Op::kOpaque, begin, words);
    for (const auto& [redirection, file] : redirections) body = redirect(body, redirection, file);
    return body;
  }

  // Gives cmd's own commands the names and options that the models know.
  void respell(Operands& words) {
    constexpr auto kWithSwitches =
        std::to_array<std::string_view>({"cd", "del", "erase", "rd", "rmdir", "copy", "xcopy", "move"});
    if (words[0]->text == "type") words[0] = build_.text(words[0]->offset, "cat");
    if (std::ranges::count(kWithSwitches, words[0]->text) == 0) return;
    for (Ir& word : words) {
      if (word->text.size() == 2 && word->text[0] == '/')
        word = build_.text(word->offset, lowercase(word->text) == "/s" ? "-r" : "-f");
    }
  }

  Ir if_statement(uint32_t begin) {
    const auto keyword = [&](std::string_view spelled) {
      skip_space();
      return accept_keyword(spelled);
    };
    const auto operand = [&] {
      skip_space();
      return word(false, "=");
    };
    const bool ignores_case = keyword("/i");
    const bool is_negated = keyword("not");
    Ir condition = nullptr;
    if (keyword("exist")) {
      condition = make(Op::kCommand, begin, {build_.text(begin, "test"), build_.text(begin, "-e"), operand()});
    } else if (keyword("defined")) {
      Ir variable = operand();
      if (variable->op == Op::kText) variable = environment_variable(variable->offset, variable->text);
      condition = make(Op::kBinary, begin, {variable, build_.text(begin, "")}, Operator::kNotEqual);
    } else if (keyword("errorlevel")) {
      condition = make(Op::kOpaque, begin, {operand()});
    } else {
      Ir left = operand();
      skip_space();
      const bool is_equality = accept("==") || lowercase(take_name()) == "equ";
      Ir right = operand();
      condition = is_equality && !ignores_case ? make(Op::kBinary, begin, {left, right}, Operator::kEqual)
                                               : make(Op::kOpaque, begin, {left, right});
    }
    if (is_negated) condition = make(Op::kUnary, begin, {condition}, Operator::kNot);
    Ir then = line();
    return make(Op::kIf, begin, {condition, then, keyword("else") ? line() : build_.none()});
  }

  Ir for_statement(uint32_t begin) {
    skip_space();
    const bool reads_lines = next_is("/f");
    const bool searches = next_is("/r");
    Ir last_option = nullptr;
    for (; !ends_command() && !next_is_one_of("%<>"); skip_space()) last_option = word();
    advance(next_is("%%") ? 2 : 1);
    const char letter = peek();
    advance();
    skip_space();
    accept("in");
    skip_space();
    if (!accept("(")) note_syntax_error();
    ++open_groups_;
    Operands items;
    for (;;) {
      while (next_is_one_of(" \t\r\n,;&|<>")) advance();
      if (at_end() || accept(")")) break;
      const bool is_command = next_is_one_of("'`");
      const bool names_file =
          reads_lines && !is_command && (peek() != '"' || contains(lowercase(last_option->text), "usebackq"));
      Ir item = is_command ? quoted_command() : word(!searches && !names_file, ",;");
      if (names_file) item = make(Op::kCapture, begin, {make(Op::kCommand, begin, {build_.text(begin, "cat"), item})});
      if (searches && item->op == Op::kText && !last_option->text.starts_with('/'))
        item =
            make(Op::kCapture, begin, {make(Op::kCommand, begin, {build_.text(begin, "get-childitem"), last_option})});
      items.push_back(item);
    }
    --open_groups_;
    skip_space();
    if (!accept("do")) note_syntax_error();
    // With `tokens`, the next letters hold the line's later fields.
    const bool has_fields = reads_lines && contains(lowercase(last_option->text), "tokens") &&
                            std::isalpha(static_cast<unsigned char>(letter)) != 0;
    const auto next = static_cast<char>(letter + 1);
    const Restore letters(loop_letters_, loop_letters_ + letter + (has_fields ? next : letter));
    Ir body = line();
    if (has_fields) {
      Ir field = make(Op::kOpaque, begin, {name(begin, std::string{'%', letter})});
      body = make(Op::kBlock, begin, {make(Op::kAssign, begin, {name(begin, std::string{'%', next}), field}), body});
    }
    return make(Op::kForEach, begin, {name(begin, std::string{'%', letter}), make(Op::kList, begin, items), body});
  }

  Ir quoted_command() {
    const uint32_t begin = at_;
    const std::string closer = {peek(), ')'};
    advance();
    const size_t size = std::min(rest().size(), rest().find(closer));
    const uint32_t outer_end = std::exchange(end_, static_cast<uint32_t>(at_ + size));
    const int outer_groups = std::exchange(open_groups_, 0);
    const bool outer_escaping = std::exchange(escapes_operators_, false);
    Ir body = line();
    if (!at_end()) note_syntax_error();
    at_ = std::exchange(end_, outer_end);
    open_groups_ = outer_groups;
    escapes_operators_ = outer_escaping;
    advance();
    return make(Op::kCapture, begin, {body});
  }

  // Null if this `set` only lists variables.
  Ir set_statement(uint32_t begin) {
    skip_space();
    const bool is_computed = accept("/a") || accept("/p");
    skip_space();
    const bool is_quoted = accept("\"");
    const uint32_t name_begin = at_;
    while (!ends_command() && !next_is_one_of("=<>")) advance();
    Ir variable = environment_variable(name_begin, text_.substr(name_begin, at_ - name_begin));
    if (!accept("=")) return nullptr;
    Word value(build_, at_);
    bool in_quotes = is_quoted;
    while (in_quotes ? !at_end() && !next_is_one_of("\r\n") : !ends_command() && !next_is_one_of("<>")) {
      if (accept("\"")) {
        in_quotes = !in_quotes;
        if (!is_quoted) value.add('"');
      } else if (is_quoted && !in_quotes) {
        advance();
      } else {
        add_character(value, in_quotes);
      }
    }
    Ir result = is_computed ? make(Op::kOpaque, begin, {finish(value)}) : finish(value);
    while (const std::optional<Redirection> found = accept_redirection()) {
      skip_space();
      if (found->oper == Operator::kNone) continue;
      Ir file = word();
      if (found->oper == Operator::kReadFile)
        result = make(Op::kCapture, begin, {make(Op::kCommand, begin, {build_.text(begin, "type"), file})});
      skip_space();
    }
    // Its status is success, whatever was assigned.
    return make(Op::kBlock, begin, {make(Op::kAssign, begin, {variable, result}), build_.number(begin, 1, Op::kBool)});
  }

  Ir word(bool splits = false, std::string_view also_ends = {}) {
    const uint32_t begin = at_;
    Word whole(build_, begin);
    bool in_quotes = false;
    while (!at_end() && !next_is_one_of("\r\n")) {
      if (!in_quotes && (ends_command() || next_is_one_of(" \t<>") || next_is_one_of(also_ends))) break;
      if (accept("\"")) {
        in_quotes = !in_quotes;
        whole.has_quoted_space = true;
      } else if (!in_quotes && next_is_twice_read_operator()) {
        advance();
      } else {
        add_character(whole, in_quotes);
      }
    }
    Ir value = finish(whole);
    return splits && whole.has_bare_expansion && !whole.has_quoted_space ? make(Op::kFields, begin, {value}) : value;
  }

  void add_character(Word& whole, bool in_quotes) {
    if (Ir value = next_is_one_of("%!") ? expansion() : nullptr) {
      whole.has_bare_expansion = whole.has_bare_expansion || value->op != Op::kText;
      return whole.add(value);
    }
    if (!in_quotes && accept("^")) {
      if (accept("\r\n") || accept("\n") || at_end()) return;
      if (is_name_byte(peek())) whole.note_escape();
    }
    whole.add(peek());
    advance();
  }

  // Null, with nothing read, if the % or ! stands for itself.
  Ir expansion() {
    constexpr size_t kLongestExpansion = 256;
    const uint32_t begin = at_;
    const char mark = peek();
    if (mark == '%') {
      if (Ir parameter = numbered_or_loop_parameter()) return parameter;
      if (accept("%%")) return build_.text(begin, "%");
    }
    const std::string_view inside = rest().substr(1, kLongestExpansion);
    const size_t close = inside.find(mark);
    const std::string_view variable = inside.substr(0, std::min(close, inside.find(':')));
    if (close == std::string_view::npos || variable.empty() ||
        variable.find_first_of(" \t\"&|<>/") != std::string_view::npos ||
        inside.substr(0, close).find_first_of("\r\n") != std::string_view::npos) {
      return nullptr;
    }
    advance(close + 2);
    Ir value = environment_variable(begin, variable);
    return variable.size() == close ? value : make(Op::kOpaque, begin, {value});
  }

  // %1, %*, %%a and their forms with ~.
  Ir numbered_or_loop_parameter() {
    constexpr size_t kMostModifiers = 12;
    const uint32_t begin = at_;
    const bool is_doubled = peek(1) == '%';
    size_t last = is_doubled ? 2 : 1;
    const auto is_loop_letter = [&](char byte) { return loop_letters_.find(byte) != std::string::npos; };
    const bool is_modified = peek(last) == '~';
    if (is_modified) {
      for (++last; last < kMostModifiers && std::isalpha(static_cast<unsigned char>(peek(last))) != 0 &&
                   !is_loop_letter(peek(last));)
        ++last;
    }
    const char which = peek(last);
    const bool is_numbered = !is_doubled && ((which >= '0' && which <= '9') || which == '*');
    if (!is_numbered && !(is_loop_letter(which) && (is_doubled || !is_name_byte(peek(last + 1))))) return nullptr;
    const bool is_script_folder = next_is("%~dp0");
    advance(last + 1);
    if (is_script_folder) return build_.text(begin, "./");
    return name(begin, is_numbered ? std::string(1, which == '*' ? '@' : which) : std::string{'%', which});
  }

  int open_groups_ = 0;
  bool is_calling_ = false;
  bool escapes_operators_ = true;  // not so in the command of `for /f`, which is read twice
  std::string loop_letters_;
};

}  // namespace
}  // namespace windows

std::unique_ptr<ir::Unit> lower_cmd(std::string_view source, SymbolTable& symbols, const LoweringOptions& options) {
  return std::make_unique<windows::CmdReader>(source, symbols, options);
}

}  // namespace pkgward::frontend
