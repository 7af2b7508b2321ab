#pragma once

#include <deque>

#include "analyzer/frontend/frontend.h"
#include "analyzer/frontend/gap_log.h"
#include "analyzer/frontend/shell/grammar.h"
#include "analyzer/frontend/shell/word.h"

namespace pkgward::frontend::shell {

using ir::Op;
using ir::Operator;

// One sh or bash script. Its members are defined in the file named above each group.
class Lowering final : public ir::Unit {
 public:
  Lowering(std::string_view source, SymbolTable& symbols, const LoweringOptions& options);

  std::string_view text() const override { return text_; }
  const ir::Node& top_level() override { return *top_level_; }
  const ir::Node& body(const ir::Function& function) override;
  const std::vector<ir::Gap>& gaps() const override { return log_.gaps(); }

 private:
  using Ir = const ir::Node*;
  using Syntax = const SyntaxNode&;
  using SyntaxList = std::vector<const SyntaxNode*>;

  struct LateFunction : ir::Function {
    const SyntaxNode* syntax = nullptr;
    Ir lowered = nullptr;
  };
  // One command of a list or pipeline, with the pieces that the grammar scatters around it.
  struct Stage {
    std::string_view joint;  // the &&, || or | before it
    bool negated = false;
    const SyntaxNode* body = nullptr;
    SyntaxList redirects;
    SyntaxList words;
  };
  enum class Quoting : uint8_t { kNone, kString, kHereDocument };
  // The words and operators of a test that are not read yet.
  struct TestTokens {
    std::span<const SyntaxNode* const> rest;
    bool matches_patterns;
  };

  Kind kind(Syntax node) const { return grammar_.kinds[node]; }
  std::string_view between(uint32_t begin, uint32_t end) const {
    return text_.substr(begin, std::max(begin, end) - begin);
  }
  std::string_view source(Syntax node) const { return between(node.begin, node.end); }
  GapLog::Descent descend(Syntax node, size_t levels = 1) { return {log_, node.begin, node.end, levels}; }
  ir::Node* make(Op op, Syntax node, std::initializer_list<Ir> operands = {}) {
    return build_.make(op, node.begin, operands);
  }
  ir::Node* make(Op op, Syntax node, const Operands& operands) { return build_.make(op, node.begin, operands); }
  Ir negated(Ir value) { return build_.operation(Op::kUnary, Operator::kNot, value->offset, {value}); }

  // lowering.cpp
  Ir parse(uint32_t begin, uint32_t end, bool in_backticks = false);
  Ir statement(Syntax node);
  Ir statements(Syntax node, std::string_view after = {}, std::string_view before = {});
  Ir contained(Ir body, size_t earlier_exits);
  Ir if_statement(Syntax node);
  Ir loop(Syntax node);
  Ir case_statement(Syntax node);
  Ir function(Syntax node);
  Ir declaration(Syntax node);
  Ir assignment(Syntax node);

  // commands.cpp
  Ir chain(Syntax node);
  std::vector<Stage> stages_of(Syntax node) const;
  Ir pipeline(std::span<const Stage> stages);
  Ir stage(Stage parts);
  Ir command(const Stage& parts);
  Ir redirect(Ir body, Syntax node);
  Ir here_document(Syntax node);

  // conditions.cpp
  Ir test(Syntax node);
  Ir test_list(TestTokens& tokens, Op op);
  Ir test_term(TestTokens& tokens);
  Ir arithmetic(Syntax node);

  // words.cpp
  Ir word(const SyntaxNode* node);
  void add_fields(const SyntaxList& nodes, Operands& fields);
  void add_piece(Word& word, Syntax node);
  void add_interpolated(Word& word, Syntax node, uint32_t begin, uint32_t end);
  void add_text(Word& word, uint32_t begin, uint32_t end, Quoting quoting);
  size_t add_missed_expansion(Word& word, uint32_t begin, uint32_t end);
  Ir expansion(Syntax node);
  Ir parameter(Syntax node);
  Ir variable(Syntax node);

  const Grammar& grammar_ = Grammar::get();
  std::string_view text_;
  Builder build_;
  GapLog log_;
  std::deque<SyntaxTree> trees_;
  Ir top_level_ = nullptr;
  size_t exits_ = 0;  // commands lowered so far that can end a shell
  size_t open_loops_ = 0;
};

}  // namespace pkgward::frontend::shell
