// [ ], [[ ]] and arithmetic.

#include <array>

#include "analyzer/frontend/shell/lowering.h"

namespace pkgward::frontend::shell {
namespace {

Operator test_operator(std::string_view token, bool matches_patterns) {
  static constexpr auto kRows = std::to_array<std::pair<std::string_view, Operator>>({
      {"-eq", Operator::kEqual},
      {"-ne", Operator::kNotEqual},
      {"=~", Operator::kMatches},
      {"<", Operator::kLess},
      {"-lt", Operator::kLess},
      {"-le", Operator::kLessEqual},
      {">", Operator::kGreater},
      {"-gt", Operator::kGreater},
      {"-ge", Operator::kGreaterEqual},
  });
  if (token == "=" || token == "==" || token == "!=") return matches_patterns ? Operator::kMatches : Operator::kEqual;
  const auto* found = std::ranges::find(kRows, token, &std::pair<std::string_view, Operator>::first);
  return found != kRows.end() ? found->second : Operator::kNone;
}

bool ends_test_term(std::string_view token) {
  return token == "&&" || token == "||" || token == "-a" || token == "-o" || token == ")" || token == "\\)";
}

}  // namespace

// The grammar ranks test operators as if they were arithmetic, so only its tokens are used.
Lowering::Ir Lowering::test(Syntax node) {
  SyntaxList all;
  const std::span<const SyntaxNode> nodes = node.subtree();
  for (size_t i = 1; i < nodes.size();) {
    if (kind(nodes[i]) == Kind::kChain) return make(Op::kOpaque, node, {statement(nodes[i])});
    if (kind(nodes[i]) == Kind::kOperation) {
      ++i;
    } else {
      all.push_back(&nodes[i]);
      i += nodes[i].size;
    }
  }
  if (all.size() < 3) return make(Op::kOpaque, node);
  TestTokens tokens{std::span(all).subspan(1, all.size() - 2), source(node).starts_with("[[")};
  Operands parts = {test_list(tokens, Op::kOr)};
  for (const SyntaxNode* unread : tokens.rest) parts.push_back(word(unread));
  return parts.size() == 1 ? parts[0] : make(Op::kOpaque, node, parts);
}

Lowering::Ir Lowering::test_list(TestTokens& tokens, Op op) {
  Operands terms;
  for (;;) {
    terms.push_back(op == Op::kOr ? test_list(tokens, Op::kAnd) : test_term(tokens));
    const std::string_view next = tokens.rest.empty() ? "" : source(*tokens.rest[0]);
    if (op == Op::kOr ? next != "||" && next != "-o" : next != "&&" && next != "-a") break;
    tokens.rest = tokens.rest.subspan(1);
  }
  return join_balanced(build_, op, Operator::kNone, terms);
}

Lowering::Ir Lowering::test_term(TestTokens& tokens) {
  if (tokens.rest.empty()) return build_.make(Op::kOpaque, 0);
  const auto take = [&]() -> Syntax {
    Syntax taken = *tokens.rest[0];
    tokens.rest = tokens.rest.subspan(1);
    return taken;
  };
  const auto has_more = [&] { return !tokens.rest.empty() && !ends_test_term(source(*tokens.rest[0])); };
  const auto compare = [&](Operator oper, Ir left, Ir right) {
    return build_.operation(Op::kBinary, oper, left->offset, {left, right});
  };
  Syntax first = take();
  const auto descent = descend(first);
  if (!descent) return make(Op::kOpaque, first);
  const std::string_view spelled = source(first);
  if (spelled == "!") return negated(test_term(tokens));
  if (spelled == "(" || spelled == "\\(") {
    Ir inner = test_list(tokens, Op::kOr);
    if (!tokens.rest.empty()) take();
    return inner;
  }
  Ir left = word(&first);
  Ir empty = build_.text(first.begin, "");
  if (!has_more()) return compare(Operator::kNotEqual, left, empty);
  Syntax second = take();
  if (!has_more()) {
    if (spelled == "-z") return compare(Operator::kEqual, word(&second), empty);
    if (spelled == "-n") return compare(Operator::kNotEqual, word(&second), empty);
    return make(Op::kCommand, first, {build_.text(first.begin, "test"), left, word(&second)});
  }
  Syntax third = take();
  Ir right = word(&third);
  const bool is_pattern = tokens.matches_patterns && source(third).find_first_of("*?[") != std::string_view::npos;
  const Operator oper = test_operator(source(second), is_pattern);
  if (oper == Operator::kNone) return make(Op::kOpaque, first, {left, word(&second), right});
  if (source(second) != "!=") return compare(oper, left, right);
  return is_pattern ? negated(compare(oper, left, right)) : compare(Operator::kNotEqual, left, right);
}

// Values are text, so arithmetic is not computed: its result, and whatever it assigns, depend on all that it reads.
Lowering::Ir Lowering::arithmetic(Syntax node) {
  Operands parts;
  const std::span<const SyntaxNode> nodes = node.subtree();
  for (size_t i = 1; i < nodes.size();) {
    Syntax part = nodes[i];
    const Kind found = kind(part);
    const bool is_group = found == Kind::kOperation || found == Kind::kAssignment || found == Kind::kSubscript;
    i += is_group ? 1 : part.size;
    if (is_group) {
      const SyntaxNode* oper = part.child(grammar_.oper);
      const std::string_view token = oper != nullptr ? source(*oper) : "";
      const bool compares = token == "==" || token == "!=" || token == "<=" || token == ">=";
      const bool assigns =
          found == Kind::kAssignment || token == "++" || token == "--" || (token.ends_with('=') && !compares);
      const SyntaxNode* name = part.first_named();
      if (assigns && name != nullptr && name->size == 1) {
        parts.push_back(make(Op::kAssign, part, {variable(*name), make(Op::kOpaque, part)}));
      }
    } else if (found == Kind::kVariable) {
      parts.push_back(variable(part));
    } else if (part.named != 0 && found != Kind::kWord && part.field != grammar_.body) {
      parts.push_back(word(&part));
    }
  }
  return make(Op::kOpaque, node, parts);
}

}  // namespace pkgward::frontend::shell
