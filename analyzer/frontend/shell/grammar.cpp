#include "analyzer/frontend/shell/grammar.h"

extern "C" const TSLanguage* tree_sitter_bash();

namespace pkgward::frontend::shell {

const Grammar& Grammar::get() {
  static const std::initializer_list<std::pair<std::string_view, Kind>> kRows = {
      {"program", Kind::kStatements},
      {"do_group", Kind::kStatements},
      {"compound_statement", Kind::kCompound},
      {"subshell", Kind::kSubshell},
      {"list", Kind::kChain},
      {"pipeline", Kind::kChain},
      {"redirected_statement", Kind::kChain},
      {"negated_command", Kind::kChain},
      {"file_redirect", Kind::kFileRedirect},
      {"herestring_redirect", Kind::kHereString},
      {"heredoc_redirect", Kind::kHereDocument},
      {"heredoc_start", Kind::kHereStart},
      {"heredoc_body", Kind::kHereBody},
      {"heredoc_end", Kind::kHereEnd},
      {"command", Kind::kCommand},
      {"command_name", Kind::kCommandName},
      {"variable_assignment", Kind::kAssignment},
      {"declaration_command", Kind::kDeclaration},
      {"variable_assignments", Kind::kDeclaration},
      {"unset_command", Kind::kUnset},
      {"test_command", Kind::kTest},
      {"if_statement", Kind::kIf},
      {"elif_clause", Kind::kElif},
      {"else_clause", Kind::kElse},
      {"for_statement", Kind::kFor},
      {"c_style_for_statement", Kind::kCountingFor},
      {"while_statement", Kind::kWhile},
      {"case_statement", Kind::kCase},
      {"case_item", Kind::kCaseItem},
      {"function_definition", Kind::kFunction},
      {"binary_expression", Kind::kOperation},
      {"unary_expression", Kind::kOperation},
      {"postfix_expression", Kind::kOperation},
      {"parenthesized_expression", Kind::kOperation},
      {"ternary_expression", Kind::kOperation},
      {"test_operator", Kind::kTestOperator},
      {"word", Kind::kWord},
      {"number", Kind::kWord},
      {"regex", Kind::kWord},
      {"extglob_pattern", Kind::kWord},
      {"concatenation", Kind::kConcatenation},
      {"translated_string", Kind::kConcatenation},
      {"string", Kind::kString},
      {"raw_string", Kind::kRawString},
      {"ansi_c_string", Kind::kAnsiString},
      {"array", Kind::kArray},
      {"variable_name", Kind::kVariable},
      {"special_variable_name", Kind::kVariable},
      {"subscript", Kind::kSubscript},
      {"simple_expansion", Kind::kSimpleExpansion},
      {"expansion", Kind::kExpansion},
      {"arithmetic_expansion", Kind::kArithmetic},
      {"command_substitution", Kind::kCommandSubstitution},
      {"process_substitution", Kind::kProcessSubstitution},
  };
  static const Grammar kGrammar{.language = tree_sitter_bash(), .kinds = {tree_sitter_bash(), kRows}};
  return kGrammar;
}

}  // namespace pkgward::frontend::shell
