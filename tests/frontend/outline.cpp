#include "tests/frontend/outline.h"

#include <gtest/gtest.h>

#include <array>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

struct Outliner {
  std::string list(std::span<const ir::Node* const> nodes, std::string_view separator) {
    std::vector<std::string> parts;
    for (const ir::Node* node : nodes) parts.push_back(spell(*node));
    return join(parts, separator);
  }

  std::string spell(const ir::Node& node) {
    ir::Node alone = node;
    alone.operands = {};
    if (node.op == ir::Op::kNone) return "_";
    if (node.op == ir::Op::kFunction) return function(*node.function);
    std::string head = ir::dump(alone);
    head.pop_back();
    for (const std::string_view obvious : {"name ", "text ", "number ", "bool ", "binary ", "unary ", "redirect "}) {
      if (!head.starts_with(obvious)) continue;
      head.erase(0, obvious.size());
      break;
    }
    head = node.op == ir::Op::kText ? replace_all(head, "\"", "'") : replace_all(head, " ", ":");
    if (with_offsets) head += "@" + std::to_string(node.offset);
    return node.operands.empty() ? head : head + "(" + list(node.operands, " ") + ")";
  }

  std::string function(const ir::Function& code) {
    const std::string body = list(unit.body(code).operands, "; ");
    std::string head = code.generator ? "generator" : "function";
    if (with_offsets) head += "@" + std::to_string(code.begin) + "-" + std::to_string(code.end);
    return head + "(" + list(code.parameters->operands, " ") + "){" + body + "}";
  }

  ir::Unit& unit;
  bool with_offsets;
};

std::string outline_of(Language language, std::string_view source, const LoweringOptions& options, bool with_offsets) {
  static constexpr auto kGapNames = std::to_array<std::string_view>({" !syntax", " !deep", " !encoding"});
  SymbolTable symbols;
  const std::unique_ptr<ir::Unit> unit = lower(language, source, symbols, options);
  EXPECT_EQ(ir::verify(*unit), "") << source;
  std::string text = Outliner{*unit, with_offsets}.list(unit->top_level().operands, "; ");
  for (const ir::Gap& gap : unit->gaps()) text += kGapNames.at(static_cast<size_t>(gap.kind));
  return text;
}

}  // namespace

std::string outline(Language language, std::string_view source, const LoweringOptions& options) {
  return outline_of(language, source, options, false);
}

std::string outline_with_offsets(Language language, std::string_view source, const LoweringOptions& options) {
  return outline_of(language, source, options, true);
}

std::string repeated(std::string_view text, size_t count) {
  std::string whole;
  for (size_t i = 0; i < count; ++i) whole += text;
  return whole;
}

}  // namespace pkgward
