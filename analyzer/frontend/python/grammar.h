#pragma once

#include "analyzer/frontend/syntax_tree.h"

namespace pkgward::frontend::python {

// clang-format off
enum class Kind : uint8_t {
  kOther,
  kBlock, kExpressionStatement, kIgnored, kImport, kImportFrom, kAliasedImport, kWildcardImport, kPrint, kChevron,
  kExec, kAssert, kReturn, kDelete, kRaise, kBreak, kContinue, kOuterNames, kTypeAlias,
  kIf, kElif, kElse, kFor, kWhile, kTry, kExcept, kFinally, kWith, kMatch,
  kFunction, kClass, kDecorated, kDecorator, kLambda, kTypedParameter, kDefaultParameter, kKeywordSeparator,
  kPositionalSeparator,
  kAssignment, kAugmentedAssignment, kWalrus, kAs, kWrapper, kYield, kAwait,
  kIdentifier, kAttribute, kSubscript, kSlice, kCall, kKeywordArgument, kSplat,
  kNot, kUnary, kBinary, kBoolean, kComparison, kConditional,
  kList, kTuplePattern, kDictionary, kPair, kComprehension, kForClause, kIfClause,
  kString, kStrings, kInterpolation, kInteger, kFloat, kTrue, kFalse, kNone,
  kCasePattern, kDottedName, kUnionPattern, kDictPattern, kClassPattern, kKeywordPattern, kSplatPattern,
};
// clang-format on

// The ids of tree-sitter-python's symbols and fields.
struct Grammar {
  static const Grammar& get();

  uint16_t field(std::string_view field_name) const { return field_id(language, field_name); }

  const TSLanguage* language;
  SymbolMap<Kind> kinds;
  uint16_t alias = field("alias");
  uint16_t alternative = field("alternative");
  uint16_t argument = field("argument");
  uint16_t arguments = field("arguments");
  uint16_t attribute = field("attribute");
  uint16_t body = field("body");
  uint16_t cause = field("cause");
  uint16_t condition = field("condition");
  uint16_t consequence = field("consequence");
  uint16_t definition = field("definition");
  uint16_t expression = field("expression");
  uint16_t format_specifier = field("format_specifier");
  uint16_t function = field("function");
  uint16_t guard = field("guard");
  uint16_t key = field("key");
  uint16_t left = field("left");
  uint16_t module_name = field("module_name");
  uint16_t name = field("name");
  uint16_t object = field("object");
  uint16_t oper = field("operator");
  uint16_t operators = field("operators");
  uint16_t parameters = field("parameters");
  uint16_t return_type = field("return_type");
  uint16_t right = field("right");
  uint16_t subject = field("subject");
  uint16_t subscript = field("subscript");
  uint16_t superclasses = field("superclasses");
  uint16_t type = field("type");
  uint16_t type_conversion = field("type_conversion");
  uint16_t value = field("value");
};

}  // namespace pkgward::frontend::python
