// Expressions, apart from chains and assignments.

#include "analyzer/frontend/javascript/literals.h"
#include "analyzer/frontend/javascript/lowering.h"

namespace pkgward::frontend::js {
namespace {

constexpr int kMostWithObjects = 8;

// Calls `on_text(offset, raw)` and `on_value(substitution)` by turns, starting and ending with text.
template <typename OnText, typename OnValue>
void walk_template(const SyntaxNode& node, const Source& source, const OnText& on_text, const OnValue& on_value) {
  uint32_t at = node.begin + 1;
  const auto text_until = [&](uint32_t end) { on_text(at, end > at ? source.text().substr(at, end - at) : ""); };
  for (const SyntaxNode& child : node.named_children()) {
    if (source.grammar().kinds[child] != Kind::kSubstitution) continue;
    text_until(child.begin);
    on_value(child);
    at = child.end;
  }
  text_until(node.end - 1);
}

}  // namespace

const ir::Node* Lowering::expression(Syntax node) {
  node = unwrapped(node);
  if (node == nullptr) return build_.none();
  const Descent descent(*this);
  const uint32_t at = node->begin;
  if (is_too_deep(*node)) return build_.make(Op::kOpaque, at);
  if (node->faulty != 0) return salvage(*node);
  switch (kind(node)) {
    case Kind::kName:
      return variable(*node);
    case Kind::kUndefined:
      return context_.binds_undefined ? variable(*node) : build_.none();
    case Kind::kPropertyName:
      return key(node);
    case Kind::kNull:
      return build_.make(Op::kNull, at);
    case Kind::kTrue:
      return build_.number(at, 1, Op::kBool);
    case Kind::kFalse:
      return build_.number(at, 0, Op::kBool);
    case Kind::kThis:
      return build_.make(Op::kThis, at);
    case Kind::kSuper:
      return build_.make(Op::kSuper, at);
    case Kind::kNumber:
      return build_.number(at, number_value(text(node)));
    case Kind::kString:
      return string(*node);
    case Kind::kTemplate:
      return template_text(*node);
    case Kind::kRegex: {
      ir::Node* regex = build_.named(Op::kRegex, at, text(node->child(grammar_.flags)));
      regex->text = text(node->child(grammar_.pattern));
      return regex;
    }
    case Kind::kArray:
      return array(*node);
    case Kind::kObject:
      return object(*node);
    case Kind::kMember:
    case Kind::kSubscript:
    case Kind::kCall:
    case Kind::kBinary:
      return chain(*node);
    case Kind::kNew:
      return build_.make(Op::kNew, at,
                         children(node->child(grammar_.arguments), {expression(node->child(grammar_.constructor))}));
    case Kind::kMetaProperty:
      return text(node).starts_with("import") ? build_.named(Op::kName, at, ir::kImportMetaName) : new_target(at);
    case Kind::kUnary:
      return unary(*node);
    case Kind::kTernary:
      return branches(*node);
    case Kind::kSequence: {
      Operands steps;
      for (const SyntaxNode& step : node->named_children()) {
        steps.push_back(&step + step.size == node + node->size ? expression(&step) : effect(&step));
      }
      return build_.make(Op::kBlock, at, steps);
    }
    case Kind::kAwait:
      return build_.make(Op::kAwait, at, {expression(node->first_named())});
    case Kind::kYield: {
      const Code value = expression(node->first_named());
      return build_.make(Op::kYield, at, {has_token(*node, "*") ? build_.make(Op::kSpread, at, {value}) : value});
    }
    case Kind::kAssignment:
      return assignment(*node);
    case Kind::kCompoundAssignment:
      return compound_assignment(*node);
    case Kind::kUpdate:
      return update(*node, true);
    case Kind::kFunction:
    case Kind::kArrow:
    case Kind::kMethod:
      return function(*node);
    case Kind::kClass:
      return class_value(*node);
    case Kind::kJsxElement:
      return jsx(*node);
    case Kind::kComputed:
    case Kind::kSubstitution:
    case Kind::kJsxExpression:
    case Kind::kDecorator:
      return expression(node->first_named());
    case Kind::kDeclarator:
      return declaration(*node);
    case Kind::kNamespace:
      return name_space(*node);
    case Kind::kInert:
      return build_.none();
    default: {
      Operands parts;
      for (const SyntaxNode& child : node->named_children()) parts.push_back(statement(&child));
      return build_.make(Op::kOpaque, at, parts);
    }
  }
}

// For the places where kNone means that there is no test.
const ir::Node* Lowering::never_absent(Syntax node) {
  const Code value = expression(node);
  if (value->op != Op::kNone || kind(node) == Kind::kInert) return value;
  return build_.operation(Op::kUnary, ir::Operator::kVoid, node->begin, {value});
}

const ir::Node* Lowering::variable(const SyntaxNode& node) {
  const uint32_t at = node.begin;
  const Symbol name = name_of(&node);
  Code value = named(Op::kName, at, name);
  std::vector<Symbol> objects;
  for (const WithObject* with = with_; with != nullptr && objects.size() < kMostWithObjects; with = with->outer) {
    objects.insert(objects.begin(), with->temporary);
  }
  for (const Symbol temporary : objects) {
    const Code object = named(Op::kName, at, temporary);
    const Code has_it = build_.operation(Op::kBinary, ir::Operator::kIn, at, {build_.text(at, *name), object});
    value = build_.make(Op::kIf, at, {has_it, named(Op::kMember, at, name, {object}), value});
  }
  return value;
}

const ir::Node* Lowering::string(const SyntaxNode& node) {
  const std::string_view quoted = text(&node);
  return cooked_text(build_, node.begin, quoted.size() < 2 ? "" : quoted.substr(1, quoted.size() - 2));
}

const ir::Node* Lowering::template_text(const SyntaxNode& node) {
  if (child_of_kind(node, Kind::kSubstitution) == nullptr) return string(node);
  Operands parts;
  walk_template(
      node, source_,
      [&](uint32_t at, std::string_view raw) {
        if (!raw.empty()) parts.push_back(cooked_text(build_, at, raw));
      },
      [&](const SyntaxNode& value) { parts.push_back(expression(&value)); });
  return build_.make(Op::kConcat, node.begin, parts);
}

// What a tag is called with: the list of texts, which has the member `raw`, and then the values.
// Whether the function was called with `new` is left open.
const ir::Node* Lowering::new_target(uint32_t at) {
  const Code unknown = build_.make(Op::kOpaque, at);
  return build_.make(Op::kIf, at,
                     {unknown, build_.named(Op::kMember, at, "constructor", {build_.make(Op::kThis, at)}), unknown});
}

void Lowering::template_arguments(const SyntaxNode& node, Operands& out) {
  const size_t first = out.size();
  out.emplace_back();
  Operands cooked;
  Operands raws;
  walk_template(
      node, source_,
      [&](uint32_t at, std::string_view raw) {
        cooked.push_back(cooked_text(build_, at, raw));
        raws.push_back(build_.text(at, raw));
      },
      [&](const SyntaxNode& value) { out.push_back(expression(&value)); });
  const uint32_t at = node.begin;
  const Code texts = named(Op::kName, at, temporary(node, "texts"));
  out[first] =
      build_.make(Op::kBlock, at,
                  {declare(at, texts->name, build_.make(Op::kList, at, cooked)),
                   assign(build_.named(Op::kMember, at, "raw", {texts}), build_.make(Op::kList, at, raws)), texts});
}

Operands Lowering::children(Syntax node, Operands out) {
  if (node == nullptr) return out;
  out.reserve(kUsualOperands);
  for (const SyntaxNode& child : node->named_children()) {
    const bool spreads = kind(&child) == Kind::kSpread;
    out.push_back(spreads ? build_.make(Op::kSpread, child.begin, {expression(child.first_named())})
                          : expression(&child));
  }
  return out;
}

const ir::Node* Lowering::array(const SyntaxNode& node) {
  if (const Code data = source_.data_at(node)) return data;
  Operands items;
  bool awaits_item = true;
  for (const SyntaxNode& child : node.children()) {
    if (kind(&child) == Kind::kSpread) {
      items.push_back(build_.make(Op::kSpread, child.begin, {expression(child.first_named())}));
    } else if (child.named != 0) {
      items.push_back(expression(&child));
    } else if (awaits_item && text(&child) == ",") {
      items.push_back(build_.none());
    }
    awaits_item = child.named == 0;
  }
  return build_.make(Op::kList, node.begin, items);
}

const ir::Node* Lowering::object(const SyntaxNode& node) {
  if (const Code data = source_.data_at(node)) return data;
  Operands fields;
  const auto add = [&](const SyntaxNode& field, Code name, Code value, uint16_t flags = 0) {
    if (name->op == Op::kText && value->op == Op::kFunction) called(build_.intern(name->text), value);
    fields.push_back(flagged(build_.make(Op::kPair, field.begin, {name, value}), flags));
  };
  for (const SyntaxNode& field : node.named_children()) {
    if (kind(&field) == Kind::kPair) {
      const Code name = key(field.child(grammar_.key));
      add(field, name, expression(field.child(grammar_.value)));
    } else if (kind(&field) == Kind::kMethod) {
      const Code name = key(field.child(grammar_.name));
      add(field, name, function(field), accessor_flags(field));
    } else if (kind(&field) == Kind::kName) {
      add(field, key(&field), variable(field));
    } else {
      const Code spread = expression(kind(&field) == Kind::kSpread ? field.first_named() : &field);
      fields.push_back(build_.make(Op::kSpread, field.begin, {spread}));
    }
  }
  return build_.make(Op::kRecord, node.begin, fields);
}

const ir::Node* Lowering::key(Syntax node) {
  const bool is_name = kind(node) == Kind::kPropertyName || kind(node) == Kind::kName;
  return is_name ? cooked_text(build_, node->begin, text(node)) : expression(node);
}

const ir::Node* Lowering::unary(const SyntaxNode& node) {
  using enum ir::Operator;
  const std::string_view token = text(node.child(grammar_.oper));
  const Code value = expression(node.child(grammar_.argument));
  if (token == "delete") {
    const bool is_place = value->op == Op::kName || value->op == Op::kMember || value->op == Op::kIndex;
    if (is_place) return build_.make(Op::kDelete, node.begin, {value});
    return build_.make(Op::kBlock, node.begin, {value, build_.number(node.begin, 1, Op::kBool)});
  }
  if (token == "-" && value->op == Op::kNumber) return build_.number(node.begin, -value->number);
  ir::Operator oper = kVoid;
  if (token == "!") oper = kNot;
  if (token == "-") oper = kNegate;
  if (token == "+") oper = kPlus;
  if (token == "~") oper = kBitNot;
  if (token == "typeof") oper = kTypeOf;
  return build_.operation(Op::kUnary, oper, node.begin, {value});
}

// What an element becomes is up to the compiler's settings, so only its components and embedded code are kept.
const ir::Node* Lowering::jsx(const SyntaxNode& node) {
  Operands parts;
  for (const SyntaxNode& child : node.named_children()) {
    const bool is_plain_tag = kind(&child) == Kind::kName && text(&child) >= "a";
    if (!is_plain_tag && kind(&child) != Kind::kInert) parts.push_back(expression(&child));
  }
  return build_.make(Op::kOpaque, node.begin, parts);
}

}  // namespace pkgward::frontend::js
