#pragma once

#include <boost/container/small_vector.hpp>
#include <unordered_set>
#include <utility>
#include <vector>

#include "analyzer/frontend/builder.h"
#include "analyzer/frontend/javascript/grammar.h"
#include "analyzer/frontend/javascript/source.h"

namespace pkgward::frontend::js {

// The temporary that holds the object of a `with` statement.
struct WithObject {
  Symbol temporary;
  const WithObject* outer;
};

// What a body inherits from the code around it.
struct Context {
  const Context* outer = nullptr;
  const WithObject* with = nullptr;
  bool strict = false;
  bool awaits = false;  // `await` is a keyword
  bool binds_undefined = false;
};

struct ScriptFunction : ir::Function {
  // kFields sets the instance fields of the class body `syntax`. kInitializer is a static field or block.
  // kRecovered is the generator that a compiler made `steps` of.
  enum class Form : uint8_t { kWritten, kFields, kInitializer, kRecovered };

  Form form = Form::kWritten;
  const SyntaxNode* syntax = nullptr;
  const ScriptFunction* steps = nullptr;
  const ir::Node* attempts = nullptr;  // the table of its `try` statements, where the helper is given one
  mutable Context context;
  mutable const ir::Node* body = nullptr;
};

// Lowers one file's top level or one function's body. After a syntax error any child may be missing, so whatever takes
// a pointer to syntax accepts null.
class Lowering {
 public:
  Lowering(Source& source, Builder& builder, Context& context)
      : source_(source), grammar_(source.grammar()), build_(builder), context_(context), with_(context.with) {}

  const ir::Node* file();
  const ir::Node* body(const ScriptFunction& function);

 private:
  using Op = ir::Op;
  using Syntax = const SyntaxNode*;
  using Code = const ir::Node*;

  enum class Binding : uint8_t { kNone, kVar, kLexical, kParameter };

  // What a block runs before and after its statements.
  struct Scope {
    Operands declarations;
    Operands functions;
    Operands imports;
    Operands late_exports;
  };

  // Counts levels of nesting while it lives.
  class Descent {
   public:
    explicit Descent(Lowering& lowering, size_t levels = 1) : depth_(lowering.depth_), levels_(levels) {
      depth_ += levels_;
    }
    ~Descent() { depth_ -= levels_; }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;

   private:
    size_t& depth_;
    size_t levels_;
  };

  // A longer chain of operators, calls or branches is cut into runs that a temporary joins.
  static constexpr size_t kLongestRun = 32;

  // lowering.cpp
  Kind kind(Syntax node) const { return node == nullptr ? Kind::kInert : grammar_.kinds[*node]; }
  std::string_view text(Syntax node) const;
  Syntax child_of_kind(const SyntaxNode& node, Kind wanted) const;
  bool has_token(const SyntaxNode& node, std::string_view token) const;
  Syntax unwrapped(Syntax node) const;
  Symbol name_of(Syntax node);
  bool is_too_deep(const SyntaxNode& node);
  Symbol temporary(const SyntaxNode& node, std::string_view role);
  ir::Node* named(Op op, uint32_t offset, Symbol name, std::initializer_list<Code> operands = {});
  Code assign(Code target, Code value);
  Code declare(uint32_t offset, Symbol name, Code value);
  Code sequence(uint32_t offset, Operands steps, Code last);
  Code salvage(const SyntaxNode& error);
  void salvage_within(const SyntaxNode& statement, Operands& out);

  // expressions.cpp
  Code expression(Syntax node);
  Code never_absent(Syntax node);
  Code variable(const SyntaxNode& node);
  Code string(const SyntaxNode& node);
  Code template_text(const SyntaxNode& node);
  void template_arguments(const SyntaxNode& node, Operands& out);
  Code new_target(uint32_t at);
  Code array(const SyntaxNode& node);
  Code object(const SyntaxNode& node);
  Code key(Syntax node);
  Code unary(const SyntaxNode& node);
  Code jsx(const SyntaxNode& node);
  Operands children(Syntax node, Operands out = {});

  // chains.cpp
  Syntax chain_operand(const SyntaxNode& node) const;
  Code chain(const SyntaxNode& node);
  using Links = boost::container::small_vector<Syntax, 8>;
  Code chain_start(Syntax first, Links& links);
  Code link(const SyntaxNode& node, Code operand);
  Code binary(std::string_view token, uint32_t offset, Code left, Code right);
  Code branches(const SyntaxNode& node);

  // assignments.cpp
  Code bound_name(const SyntaxNode& node, Binding binding);
  Code target(Syntax node, Binding binding);
  Code list_pattern(const SyntaxNode& node, Binding binding);
  Code record_pattern(const SyntaxNode& node, Binding binding);
  Code pinned(Code place, const SyntaxNode& node, size_t first_write, Operands& steps);
  Code assignment(const SyntaxNode& node);
  Code compound_assignment(const SyntaxNode& node);
  Code update(const SyntaxNode& node, bool is_used);
  Code declaration(const SyntaxNode& node);

  // statements.cpp
  template <typename Fill>
  Code scoped(uint32_t offset, const Fill& fill) {
    Scope scope;
    Scope* outer = std::exchange(scope_, &scope);
    Operands statements;
    fill(statements);
    scope_ = outer;
    return close_scope(scope.declarations.empty() ? Op::kBlock : Op::kScope, offset, scope, statements);
  }
  Code close_scope(Op op, uint32_t offset, const Scope& scope, const Operands& statements);
  Code outermost(uint32_t offset, const SyntaxNode& list, Operands statements);
  void statements(const SyntaxNode& list, Operands& out);
  Code statement(Syntax node);
  Code effect(Syntax node);
  void check_leading_brace(const SyntaxNode& node);
  Code loop(const SyntaxNode& node, Symbol label);
  Code for_each(const SyntaxNode& node, Symbol label);
  Code labeled(const SyntaxNode& node);
  Code jump(const SyntaxNode& node);
  Code switch_statement(const SyntaxNode& node);
  Code try_statement(const SyntaxNode& node);
  Code with_statement(const SyntaxNode& node);

  // functions.cpp
  ScriptFunction* new_function(const SyntaxNode& node, ScriptFunction::Form form);
  Code closure(ScriptFunction* function);
  Code function(const SyntaxNode& node);
  Code with_recovered_generator(Code call);
  Code parameters(const SyntaxNode& node);
  Code called(Symbol name, Code value);
  void hoist_function(const SyntaxNode& node);
  Operands parameter_properties(const SyntaxNode& function);
  Code class_value(const SyntaxNode& node);
  Code class_body(const SyntaxNode& node);
  Code class_member(const SyntaxNode& node, Code member_key, Code value);
  uint16_t accessor_flags(const SyntaxNode& member);
  Code initializer(Syntax node);
  Code instance_fields(const SyntaxNode& class_body);
  void member_decorators(const SyntaxNode& node, Operands& out);

  // modules.cpp
  void import_statement(const SyntaxNode& node);
  Code export_statement(const SyntaxNode& node);
  Code export_declaration(const SyntaxNode& node, const SyntaxNode& declared);
  void export_from(const SyntaxNode& node, Code module);
  Code exported(uint32_t offset, Symbol name, Code value);
  Code open_object(Syntax name, Operands& steps);
  Code enumeration(const SyntaxNode& node);
  Code name_space(const SyntaxNode& node);

  Source& source_;
  const Grammar& grammar_;
  Builder& build_;
  Context& context_;
  const WithObject* with_;
  size_t depth_ = 0;
  Scope function_scope_;
  Scope* scope_ = &function_scope_;
  std::unordered_set<Symbol> variables_;
  std::vector<Symbol> bound_;    // every name declared so far, in order
  std::vector<Symbol> written_;  // likewise every name assigned to
  std::vector<std::pair<Symbol, Symbol>> label_aliases_;
  std::unordered_set<Syntax> salvaged_;
  ScriptFunction* last_function_ = nullptr;
};

}  // namespace pkgward::frontend::js
