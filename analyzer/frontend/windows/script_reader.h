#pragma once

#include <optional>
#include <unordered_map>

#include "analyzer/frontend/frontend.h"
#include "analyzer/frontend/gap_log.h"
#include "analyzer/frontend/shell/word.h"

namespace pkgward::frontend::windows {

using ir::Op;
using ir::Operator;

// What the hand-written parsers share: a cursor, and nodes whose nesting is bounded.
class ScriptReader : public ir::Unit {
 public:
  std::string_view text() const override { return text_; }
  const ir::Node& top_level() override { return *top_level_; }
  const ir::Node& body(const ir::Function& function) override { return *static_cast<const Defined&>(function).body; }
  const std::vector<ir::Gap>& gaps() const override { return log_.gaps(); }

 protected:
  using Ir = const ir::Node*;
  struct Defined : ir::Function {
    Ir body = nullptr;
  };

  ScriptReader(std::string_view source, SymbolTable& symbols, const LoweringOptions& options);

  bool at_end() const { return at_ >= end_; }
  std::string_view rest() const { return text_.substr(std::min(at_, end_), end_ - std::min(at_, end_)); }
  char peek(size_t ahead = 0) const { return at_ + ahead < end_ ? text_[at_ + ahead] : '\0'; }
  bool next_is_one_of(std::string_view bytes) const {
    return !at_end() && bytes.find(peek()) != std::string_view::npos;
  }
  void advance(size_t count = 1) { at_ = static_cast<uint32_t>(std::min<size_t>(end_, at_ + count)); }
  // Ignores case; `token` is in lower case.
  bool next_is(std::string_view token) const;
  bool accept(std::string_view token);
  // The same, unless a longer name goes on.
  bool accept_keyword(std::string_view keyword);
  // Letters, digits, underscores and any of `also`.
  std::string_view take_name(std::string_view also = {});
  void skip_line();
  void note_syntax_error() { log_.add(ir::Gap::Kind::kSyntaxError, std::min(at_, end_), std::min(at_ + 1, end_)); }
  // For recursion. If it is false, the caller returns give_up().
  GapLog::Descent descend() { return {log_, at_, end_}; }
  Ir give_up();

  Ir make(Op op, uint32_t offset, const Operands& operands = {}, Operator oper = Operator::kNone);
  Ir name(uint32_t offset, std::string_view variable) { return build_.named(Op::kName, offset, variable); }
  Ir environment_variable(uint32_t offset, std::string_view variable);
  // A function that ends at the cursor.
  Ir define(uint32_t begin, const std::string& called, Ir body);
  Ir command_name(Ir word);
  Ir finish(Word& word) { return bounded(word.finish()); }
  // Reads the operator of a redirection, if one is next. A join such as 2>&1 has the operator kNone.
  struct Redirection {
    Operator oper;
    bool of_errors;
  };
  std::optional<Redirection> accept_redirection();
  Ir redirect(Ir body, Redirection redirection, Ir file);

  std::string_view text_;
  uint32_t at_;
  uint32_t end_;
  Builder build_;
  GapLog log_;
  Ir top_level_ = nullptr;

 private:
  Ir bounded(Ir node);

  uint64_t max_depth_;
  std::unordered_map<Ir, uint64_t> heights_;  // chains nest without recursion, so descend() cannot bound them
};

bool is_name_byte(char byte);

}  // namespace pkgward::frontend::windows
