#pragma once

#include <cstdint>

#include "analyzer/frontend/syntax_tree.h"

namespace pkgward::frontend::js {

enum class Dialect : uint8_t { kJavaScript, kTypeScript, kTsx };

// The node types of all three grammars. Types that lower alike share a kind, and kInert ones do nothing when run.
// clang-format off
enum class Kind : uint8_t {
  kOther, kName, kPropertyName, kUndefined, kNull, kTrue, kFalse, kThis, kSuper, kNumber, kString, kTemplate,
  kSubstitution, kRegex, kArray, kObject, kPair, kComputed, kSpread, kDefault, kWrapper, kMember, kSubscript, kCall,
  kNew, kImportKeyword, kMetaProperty, kUnary, kBinary, kTernary, kSequence, kAwait, kYield, kAssignment,
  kCompoundAssignment, kUpdate, kFunction, kArrow, kClass, kJsxElement, kJsxExpression, kParameter, kModifier,
  kMethod, kField, kStaticBlock, kHeritage, kExtends, kDecorator, kExpressionStatement, kBlock, kVar, kLexical,
  kDeclarator, kFunctionDeclaration, kClassDeclaration, kIf, kElse, kFor, kForIn, kWhile, kDo, kSwitch, kCase, kTry,
  kWith, kLabeled, kReturn, kThrow, kBreak, kContinue, kImport, kImportClause, kImportRequire, kImportAlias,
  kSpecifiers, kAllAs, kExport, kEnum, kEnumAssignment, kNamespace, kInert,
};
// clang-format on

struct Grammar {
  static const Grammar& of(Dialect dialect);

  const TSLanguage* language;
  SymbolMap<Kind> kinds;

  // Field ids.
  uint16_t alias = field_id(language, "alias");
  uint16_t alternative = field_id(language, "alternative");
  uint16_t argument = field_id(language, "argument");
  uint16_t arguments = field_id(language, "arguments");
  uint16_t body = field_id(language, "body");
  uint16_t condition = field_id(language, "condition");
  uint16_t consequence = field_id(language, "consequence");
  uint16_t constructor = field_id(language, "constructor");
  uint16_t declaration = field_id(language, "declaration");
  uint16_t finalizer = field_id(language, "finalizer");
  uint16_t flags = field_id(language, "flags");
  uint16_t function = field_id(language, "function");
  uint16_t handler = field_id(language, "handler");
  uint16_t increment = field_id(language, "increment");
  uint16_t index = field_id(language, "index");
  uint16_t initializer = field_id(language, "initializer");
  uint16_t key = field_id(language, "key");
  uint16_t kind = field_id(language, "kind");
  uint16_t label = field_id(language, "label");
  uint16_t left = field_id(language, "left");
  uint16_t name = field_id(language, "name");
  uint16_t object = field_id(language, "object");
  uint16_t oper = field_id(language, "operator");
  uint16_t parameter = field_id(language, "parameter");
  uint16_t parameters = field_id(language, "parameters");
  uint16_t pattern = field_id(language, "pattern");
  uint16_t property = field_id(language, "property");
  uint16_t right = field_id(language, "right");
  uint16_t source = field_id(language, "source");
  uint16_t value = field_id(language, "value");
};

}  // namespace pkgward::frontend::js
