// String literals, adjacent ones and f-strings.

#include <utility>

#include "analyzer/frontend/python/lowering.h"

namespace pkgward::frontend::python {

Lowering::Ir Lowering::string(Syntax node) {
  Operands parts;
  StringValue pending;
  bool is_bytes = false;
  for (const SyntaxNode* piece : kind(node) == Kind::kStrings ? named_children(node) : SyntaxList{&node}) {
    const std::string_view spelled = source(*piece);
    const Quoting quoting = quoting_at(spelled);
    // Python 2's `backticks`, which the grammar takes for a string.
    if (quoting.quote.empty()) {
      log_.add(ir::Gap::Kind::kSyntaxError, at(*piece), end_of(*piece));
      return make(Op::kOpaque, node);
    }
    is_bytes = quoting.bytes;
    uint32_t position = at(*piece) + static_cast<uint32_t>(quoting.opening_size());
    for (Syntax field : piece->named_children()) {
      if (kind(field) != Kind::kInterpolation) continue;
      pending.append(between(position, at(field)), quoting);
      if (!pending.text.empty()) parts.push_back(literal(position, std::exchange(pending, {}), false));
      parts.push_back(replacement_field(field));
      position = end_of(field);
    }
    pending.append(between(position, end_of(*piece) - static_cast<uint32_t>(quoting.quote.size())), quoting);
  }
  if (parts.empty()) return literal(at(node), pending, is_bytes);
  if (!pending.text.empty()) parts.push_back(literal(at(node), pending, false));
  return make(Op::kConcat, node, parts);
}

Lowering::Ir Lowering::literal(uint32_t offset, const StringValue& value, bool bytes) {
  constexpr size_t kFewestTellingEscapes = 4;
  return flagged(build_.text(offset, value.text, bytes ? Op::kBytes : Op::kText),
                 value.escaped_alphanumerics >= kFewestTellingEscapes ? ir::kEscaped : 0);
}

// A field with a conversion or a format becomes "{!r:spec}".format(value).
Lowering::Ir Lowering::replacement_field(Syntax node) {
  const auto descent = descend(node, 3);
  const SyntaxNode* expression = node.child(grammar_.expression);
  if (!descent || expression == nullptr) return make(Op::kOpaque, node);
  const SyntaxNode* conversion = node.child(grammar_.type_conversion);
  const SyntaxNode* specifier = node.child(grammar_.format_specifier);
  // In a field, `x:=5` is x with the format "=5".
  const bool has_false_walrus = kind(*expression) == Kind::kWalrus;
  Ir value = has_false_walrus ? opaque(*expression) : lower(*expression);
  if (conversion != nullptr || specifier != nullptr) {
    Operands pattern;
    std::string pending = "{" + std::string(conversion != nullptr ? source(*conversion) : "");
    if (specifier != nullptr) {
      uint32_t position = at(*specifier);
      for (Syntax field : specifier->named_children()) {
        pending += between(position, at(field));
        pattern.push_back(build_.text(position, std::exchange(pending, {})));
        pattern.push_back(replacement_field(field));
        position = end_of(field);
      }
      pending += between(position, end_of(*specifier));
    }
    pattern.push_back(build_.text(at(node), pending + "}"));
    Ir format = pattern.size() == 1 ? pattern[0] : make(Op::kConcat, node, pattern);
    value = make(Op::kCall, node, {build_.named(Op::kMember, at(node), "format", {format}), value});
  }
  if (!has_token(node, "=")) return value;
  return make(Op::kConcat, node, {build_.text(at(node), std::string(source(*expression)) + "="), value});
}

}  // namespace pkgward::frontend::python
