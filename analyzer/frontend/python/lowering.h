#pragma once

#include <deque>
#include <unordered_set>

#include "analyzer/frontend/builder.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/frontend/gap_log.h"
#include "analyzer/frontend/python/encoding.h"
#include "analyzer/frontend/python/grammar.h"
#include "analyzer/frontend/python/literals.h"
#include "analyzer/frontend/python/parsed_range.h"

namespace pkgward::frontend::python {

using ir::Op;
using ir::Operator;

// One Python file. Its members are defined in the file named above each group.
class Lowering final : public ir::Unit {
 public:
  Lowering(std::string_view source, SymbolTable& symbols, const LoweringOptions& options);

  std::string_view text() const override { return text_; }
  const ir::Node& top_level() override { return *top_level_; }
  const ir::Node& body(const ir::Function& function) override;
  const std::vector<ir::Gap>& gaps() const override { return log_.gaps(); }
  std::optional<ir::Ranges> take_inert_ranges() override { return std::exchange(inert_, std::nullopt); }
  std::string_view transcoded_from() const override { return decoded_.transcoded_from; }

 private:
  using Ir = const ir::Node*;
  using Syntax = const SyntaxNode&;
  using SyntaxList = std::vector<const SyntaxNode*>;

  struct LateFunction : ir::Function {
    const ParsedRange* range = nullptr;
    const SyntaxNode* syntax = nullptr;  // a block, or a lambda's expression
    Ir lowered = nullptr;
  };
  // The file, class or function that is being lowered.
  struct Scope {
    LateFunction* function = nullptr;
    bool is_class = false;
    Operands bound;             // each kName that it assigns
    std::vector<Symbol> outer;  // what it says is global or nonlocal
    std::unordered_set<Symbol> global;
    Symbol break_label = nullptr;  // set in a loop that has an `else`
  };
  enum class Binding : uint8_t { kScope, kDeclaring };
  struct Chain {
    SyntaxList operands;
    std::vector<std::string_view> operators;  // operators[i] follows operands[i]
  };

  Kind kind(Syntax node) const { return grammar_.kinds[node]; }
  uint32_t at(Syntax node) const { return range_->original(node.begin); }
  uint32_t end_of(Syntax node) const { return range_->original(node.end); }
  std::string_view between(uint32_t begin, uint32_t end) const {
    return text_.substr(begin, std::max(begin, end) - begin);
  }
  std::string_view source(Syntax node) const { return between(at(node), end_of(node)); }
  GapLog::Descent descend(Syntax node, size_t levels = 1) { return {log_, at(node), end_of(node), levels}; }
  ir::Node* make(Op op, Syntax node, std::initializer_list<Ir> operands = {}) {
    return build_.make(op, at(node), operands);
  }
  ir::Node* make(Op op, Syntax node, const Operands& operands) { return build_.make(op, at(node), operands); }
  Ir lower(const SyntaxNode* node) { return node != nullptr ? lower(*node) : build_.none(); }

  // lowering.cpp
  void enter(ParsedRange range);
  Ir lower(Syntax node);
  Ir lower_expression(Syntax node);
  Ir opaque(Syntax node);
  Ir sequence(Syntax node, const Operands& steps);
  Symbol symbol(const SyntaxNode* identifier);
  ir::Node* named(Op op, Syntax node, Symbol name, std::initializer_list<Ir> operands = {});
  ir::Node* temporary(Syntax node, std::string_view purpose);
  Ir store_temporary(Syntax node, std::string_view purpose, Ir value);
  bool holds(Syntax node, Kind wanted) const;
  bool has_token(Syntax node, std::string_view token) const;
  static SyntaxList named_children(Syntax node);

  // statements.cpp
  Ir block(Syntax node);
  Ir import_modules(Syntax node);
  Ir import_names(Syntax node);
  std::string dotted_name(Syntax node);
  Ir print_or_exec(Syntax node);
  Ir delete_targets(Syntax node);
  Ir if_statement(Syntax node);
  Ir loop(Syntax node);
  Ir try_statement(Syntax node);
  Ir handler(Syntax clause, Ir error);
  Ir with_statement(Syntax node);

  // definitions.cpp
  Ir scope_body(Syntax node, Scope& scope);
  Ir definition(Syntax node);
  Ir function(Syntax node, Symbol name);
  Ir parameter(Syntax node, Operands& prelude);
  Ir class_value(Syntax node, Symbol name);
  Ir field_order(Syntax body);
  Ir docstring(Syntax block);
  void keep_effects(const SyntaxNode* node, Operands& steps);

  // targets.cpp
  Ir bind(Syntax node, Symbol name, Binding binding = Binding::kScope);
  Ir target(const SyntaxNode* node, Binding binding = Binding::kScope);
  Ir assignment(Syntax node);
  Ir walrus(Syntax node);
  Ir match_statement(Syntax node);
  Ir pattern(Syntax node, Ir subject);
  Ir pattern_parts(Syntax node, Ir subject);
  Ir capture(Syntax identifier, Ir subject);

  // expressions.cpp
  Ir item(Syntax node);
  Ir items(Op op, Syntax node);
  Ir call(Syntax node);
  Ir subscript(Syntax node);
  Ir yield(Syntax node);
  Ir comprehension(Syntax node);
  Ir conditional(Syntax node);
  Ir unary(Syntax node);
  Ir operator_chain(Syntax node);
  Ir fold(const Chain& chain, size_t first, size_t last);
  Ir binary(Syntax node, std::string_view token, Ir left, Ir right);
  Ir comparison(Syntax node);

  // strings.cpp
  Ir string(Syntax node);
  Ir literal(uint32_t offset, const StringValue& value, bool bytes);
  Ir replacement_field(Syntax node);

  const Grammar& grammar_ = Grammar::get();
  DecodedSource decoded_;
  std::string_view text_;
  bool keeps_docstrings_;
  Builder build_;
  GapLog log_;
  std::optional<ir::Ranges> inert_;
  std::deque<ParsedRange> ranges_;
  const ParsedRange* range_ = nullptr;
  Scope* scope_ = nullptr;
  Ir top_level_ = nullptr;
};

}  // namespace pkgward::frontend::python
