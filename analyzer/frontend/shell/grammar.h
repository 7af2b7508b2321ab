#pragma once

#include "analyzer/frontend/syntax_tree.h"

namespace pkgward::frontend::shell {

// clang-format off
enum class Kind : uint8_t {
  kOther,
  kStatements, kCompound, kSubshell, kChain, kFileRedirect, kHereString, kHereDocument, kHereStart, kHereBody, kHereEnd,
  kCommand, kCommandName, kAssignment, kDeclaration, kUnset, kTest, kOperation, kTestOperator,
  kIf, kElif, kElse, kFor, kCountingFor, kWhile, kCase, kCaseItem, kFunction,
  kWord, kConcatenation, kString, kRawString, kAnsiString, kArray, kVariable, kSubscript,
  kSimpleExpansion, kExpansion, kArithmetic, kCommandSubstitution, kProcessSubstitution,
};
// clang-format on

// The ids of tree-sitter-bash's symbols and fields.
struct Grammar {
  static const Grammar& get();

  uint16_t field(std::string_view field_name) const { return field_id(language, field_name); }

  const TSLanguage* language;
  SymbolMap<Kind> kinds;
  uint16_t argument = field("argument");
  uint16_t body = field("body");
  uint16_t descriptor = field("descriptor");
  uint16_t destination = field("destination");
  uint16_t fallthrough = field("fallthrough");
  uint16_t name = field("name");
  uint16_t oper = field("operator");
  uint16_t redirect = field("redirect");
  uint16_t value = field("value");
  uint16_t variable = field("variable");
};

}  // namespace pkgward::frontend::shell
