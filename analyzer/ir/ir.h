#pragma once

// The one instruction set that every language lowers to. It is a tree, and every instruction yields a value.
//
// Lowering removes: comments, types, parentheses, escapes, templates (kConcat), compound assignment and ++ (kAssign
// of a kBinary), optional chaining, decorators (calls), comprehensions (kCollect), import and export statements
// (kImport and kAssign), hoisting (kDeclare first), elif, do-while and shell `case`. Syntax with no instruction of its
// own becomes kOpaque, which keeps its children's effects and labels.
//
// Names are looked up along a chain of scopes: one for the file, one for each call and one for each kScope. kAssign to
// a kName writes the nearest scope that has the name, and else the file's. So a front end settles scoping by where it
// puts kDeclare. A name that no scope has is a global API, or in a shell an environment variable.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "analyzer/support/symbol.h"

namespace pkgward::ir {

// Operands are listed as (a, b, rest...). One marked ? is always there, but may be kNone.
enum class Op : uint8_t {
  kNone,     // an absent operand, undefined, or `pass`
  kNull,     // null, None
  kBool,     // number is 0 or 1
  kNumber,   // number
  kText,     // text, as UTF-8 with escapes resolved; a lone surrogate takes three bytes. May have kEscaped
  kBytes,    // text. May have kEscaped
  kRegex,    // text is the pattern and name the flags
  kConcat,   // (parts...), each turned into text
  kList,     // (items or kSpread...): array, list, tuple or set
  kRecord,   // (kPair or kSpread...): object or dict
  kPair,     // (key, value). With kGetter or kSetter, the value is a function that a read or a store calls
  kSpread,   // (value): ...x, *x, and **x in a dict. With kKeywords: **x in a call or a parameter list
  kKeyword,  // name (value): a keyword argument

  kFunction,  // function
  // name (kList of bases, body). Among the bases, a kKeyword is a Python keyword such as `metaclass`. The body runs in
  // a new scope whose variables become the class's members, so it declares and assigns each one. JavaScript: a member's
  // name is prefixed with kMemberPrefix, so that it hides no outer variable, and a member is one kAssign to a kName
  // with kDeclaring (and kGetter or kSetter). Static and instance members are not told apart; the instance fields are
  // one function, the member kFieldsMember.
  kClass,
  kCollect,  // (body): the list of all that kYield gives while the body runs in a new scope. kKeyed: a dict of pairs

  kName,    // name
  kThis,    // JavaScript only; Python's self is a parameter
  kSuper,   // JavaScript's `super`, and Python's `super(...)` as a whole
  kMember,  // name (object): o.name, and JavaScript's o["name"]
  kIndex,   // (object, key): o[key]
  kSlice,   // (object, start?, stop?, step?)
  kCall,    // (callee, arguments...). A kMember or kIndex callee gives the receiver
  kNew,     // (callee, arguments...)
  // (specifier): the module. JavaScript: for `import` and import(); `require` is a plain name. Python: the last module
  // of a dotted name, with leading dots if relative. With kTopLevel, the first one instead, as `import a.b` binds.
  kImport,
  kImportName,  // name (module): one export or submodule. JavaScript's default import is the name "default"
  kImportAll,   // (module): Python's `from m import *`; JavaScript's `export * from`

  kUnary,     // oper (value)
  kBinary,    // oper (left, right)
  kAnd,       // (left, right)
  kOr,        // (left, right)
  kCoalesce,  // (left, right): ??
  kAwait,     // (value)
  kYield,     // (value or kSpread)
  kOpaque,    // (children...)

  // name (): gives the current scope that variable, undefined unless the scope already has it.
  kDeclare,
  // (target, value), yielding the value. A target is a kName, kMember, kIndex or kSlice, a kList of targets, a kRecord
  // of kPair(key, target), either with a kSpread(target) for the rest, a kDefault, or kNone to skip one.
  kAssign,
  kDefault,  // (target, fallback)
  kDelete,   // (kName, kMember or kIndex)

  kBlock,     // (instructions...), yielding the last one's value
  kScope,     // (instructions...): a kBlock in a new scope
  kIf,        // (condition, then, else?), yielding the branch's value
  kLoop,      // name? (condition?, body, step?): name is its label. With kBodyFirst, do-while
  kForEach,   // name? (target, iterable, body): each round has a new scope. With kKeyed, JavaScript's for-in
  kSwitch,    // (subject, kPair(test?, body)...): bodies fall through, and a kNone test is the default
  kLabel,     // name (body): what a labelled kBreak leaves, when that is no loop
  kTry,       // (body, target?, handler?, else?, finally?). Several handlers are a chain of kIf on empty kOpaque
  kEnter,     // (value): what Python's `with value as` binds
  kReturn,    // (value?)
  kThrow,     // (value?)
  kBreak,     // name? ()
  kContinue,  // name? ()

  // Shells. A word is any instruction that yields text; `~` is the kName HOME, and $1 and $@ are kName "1" and "@".
  // Tests ([ ], [[ ]], `case`) are kBinary and kUnary, and a file test such as -f is the command `test -f WORD`.
  // A function definition assigns a kFunction with no parameters to the kName that is kMemberPrefix plus its name.
  kCommand,     // (words...), led by a kKeyword for each VAR=value before it. Yields its status as a truth value
  kFields,      // (word): an unquoted expansion, which splits at white space
  kPipeline,    // (stages...): each one's output is the next one's input
  kCapture,     // (body): its output as text, $(...). With kAsFile, <(...)
  kRedirect,    // oper (body, word): kReadFile, kWriteFile, kAppendFile or kFeedText. Joins such as 2>&1 are dropped
  kBackground,  // (body)
};

// clang-format off
enum class Operator : uint8_t {
  kNone,
  kAdd, kSubtract, kMultiply, kDivide, kFloorDivide, kModulo, kPower,
  kBitAnd, kBitOr, kBitXor, kShiftLeft, kShiftRight, kShiftRightUnsigned,
  kEqual, kNotEqual,            // ===, Python's == and `is`, a shell's = and -eq
  kLooseEqual, kLooseNotEqual,  // JavaScript's ==
  kLess, kLessEqual, kGreater, kGreaterEqual,
  kIn, kInstanceOf,
  kMatches,  // a shell's glob or regular expression match; the right side is the pattern
  kNot, kNegate, kPlus, kBitNot, kTypeOf, kVoid,
  kReadFile, kWriteFile, kAppendFile,
  kFeedText,  // a here-document or here-string
};
// clang-format on

enum Flag : uint16_t {
  kEscaped = 1 << 0,    // at least four letters or digits of the literal were written as escapes
  kDeclaring = 1 << 1,  // on a kName target: declare it in the current scope first
  kGetter = 1 << 2,
  kKeywords = 1 << 3,
  kKeyed = 1 << 4,
  kSetter = 1 << 5,
  kTopLevel = 1 << 6,
  kBodyFirst = 1 << 7,
  kAsFile = 1 << 8,
  kFloat = 1 << 9,        // on a Python kNumber that is no integer literal
  kDecorating = 1 << 10,  // on a kCall that a Python decorator stands for
  kInPlace = 1 << 11,     // on the kBinary of Python's `+=` and `|=`
  kOptional = 1 << 12,    // on a kMember or kIndex at or after JavaScript's `?.`
  kFollows = 1 << 13,     // on a kAssign whose target also gets what its source is given later
  kGlobal = 1 << 14,      // on a kName that its Python function calls `global`
  kWith = 1 << 15,        // on the kBlock of Python's `with`
};

constexpr std::string_view kMemberPrefix = ".";
// Of the variable that holds the default of a Python parameter.
constexpr std::string_view kDefaultPrefix = "<default ";
// Where a shell redirects output to any descriptor above the standard three.
constexpr std::string_view kExtraDescriptor = "/dev/fd/N";
constexpr std::string_view kFieldsMember = ".<fields>";
// The names of a Python class's annotated fields, in their order.
constexpr std::string_view kFieldOrder = "__match_args__";
// What a generator returned, on the list of what it yielded.
constexpr std::string_view kReturnedMember = ".<returned>";
// ES module exports are assigned to members of this variable, as CommonJS ones are to `module.exports`. The evaluator
// declares it, and the kName that import.meta lowers to.
constexpr std::string_view kExportsName = "<exports>";
constexpr std::string_view kImportMetaName = "<import.meta>";

struct Function;

struct Node {
  Op op = Op::kNone;
  Operator oper = Operator::kNone;
  uint16_t flags = 0;
  uint32_t offset = 0;  // where its source starts, in bytes of Unit::text()
  Symbol name = nullptr;
  std::string_view text;
  union {
    double number = 0;
    const Function* function;
  };
  std::span<const Node* const> operands;

  const Node& operator[](size_t index) const { return *operands[index]; }
  bool has(Flag flag) const { return (flags & flag) != 0; }
};

struct Function {
  Symbol name = nullptr;  // its own, or that of the variable or property it is assigned to; null if it has neither
  uint32_t begin = 0;     // its whole source in Unit::text(), parameters included
  uint32_t end = 0;
  bool arrow = false;      // takes `this` and `arguments` from around it
  bool generator = false;  // not known before Unit::body() in Python
  bool is_async = false;
  bool is_compiled_generator = false;  // it returns what a helper makes of its steps
  bool binds_name = false;             // a named function expression, which sees itself under `name`
  // Set if this is the state machine of a compiled generator: the variable that holds the generator rebuilt from it.
  Symbol recovered = nullptr;
  // A kList of targets, each name with kDeclaring. Python's keyword-only parameters follow a kSpread(target?).
  const Node* parameters = nullptr;
};

// One instruction a line, operands indented below it. Function bodies are not part of it.
std::string dump(const Node& node);

}  // namespace pkgward::ir
