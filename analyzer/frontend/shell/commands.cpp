// Lists, pipelines, simple commands and their redirections.

#include <array>
#include <ranges>

#include "analyzer/frontend/shell/lowering.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::shell {
namespace {

// After `time` or `!`, the grammar takes the keywords of a compound command for names of commands.
bool leads_command(std::string_view word) {
  static constexpr auto kKeywords = std::to_array<std::string_view>(
      {"time", "coproc", "!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"});
  return std::ranges::find(kKeywords, word) != kKeywords.end();
}

}  // namespace

// The grammar hangs a redirection on the whole list before it, and the rest of a line below its here-document. So
// the pieces are read in source order and grouped again.
std::vector<Lowering::Stage> Lowering::stages_of(Syntax node) const {
  std::vector<Stage> stages(1);
  const std::span<const SyntaxNode> nodes = node.subtree();
  for (size_t i = 0; i < nodes.size();) {
    Syntax part = nodes[i];
    const Kind found = kind(part);
    i += found == Kind::kChain || found == Kind::kHereDocument ? 1 : part.size;
    if (found == Kind::kFileRedirect || found == Kind::kHereString || found == Kind::kHereDocument) {
      stages.back().redirects.push_back(&part);
    } else if (part.named == 0) {
      const std::string_view token = source(part);
      if (token == "!") stages.back().negated = !stages.back().negated;
      if (token == "&&" || token == "||") stages.push_back({.joint = token});
      if (token == "|" || token == "|&") stages.push_back({.joint = "|"});
    } else if (part.field == grammar_.argument) {
      stages.back().words.push_back(&part);
    } else if (found != Kind::kChain && found != Kind::kHereStart && found != Kind::kHereBody &&
               found != Kind::kHereEnd && part.field != grammar_.descriptor) {
      if (stages.back().body != nullptr) stages.push_back({.joint = "|"});  // what is left of a syntax error
      stages.back().body = &part;
    }
  }
  return stages;
}

Lowering::Ir Lowering::chain(Syntax node) {
  const std::vector<Stage> stages = stages_of(node);
  std::vector<size_t> starts;
  size_t changes = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].joint == "|") continue;
    if (!starts.empty() && stages[starts.back()].joint != stages[i].joint) ++changes;
    starts.push_back(i);
  }
  const auto descent = descend(node, changes);
  if (!descent) return make(Op::kOpaque, node);

  Operands run;  // pipelines that one operator joins
  Op joint = Op::kAnd;
  for (size_t i = 0; i < starts.size(); ++i) {
    const Op next = stages[starts[i]].joint == "||" ? Op::kOr : Op::kAnd;
    if (next != joint) run = {join_balanced(build_, joint, Operator::kNone, run)};
    joint = next;
    const size_t end = i + 1 < starts.size() ? starts[i + 1] : stages.size();
    run.push_back(pipeline(std::span(stages).subspan(starts[i], end - starts[i])));
  }
  return join_balanced(build_, joint, Operator::kNone, run);
}

Lowering::Ir Lowering::pipeline(std::span<const Stage> stages) {
  Operands commands;
  for (const Stage& parts : stages) {
    const size_t earlier_exits = exits_;
    Ir lowered = stage(parts);
    commands.push_back(stages.size() > 1 ? contained(lowered, earlier_exits) : lowered);
  }
  Ir whole = commands.size() == 1 ? commands[0] : build_.make(Op::kPipeline, commands[0]->offset, commands);
  return stages[0].negated ? negated(whole) : whole;
}

Lowering::Ir Lowering::stage(Stage parts) {
  if (parts.body == nullptr && parts.redirects.empty()) return build_.make(Op::kOpaque, 0);
  Syntax first = parts.body != nullptr ? *parts.body : *parts.redirects[0];
  const bool is_simple = parts.body == nullptr || kind(*parts.body) == Kind::kCommand;
  if (parts.body != nullptr && is_simple) {
    for (Syntax child : parts.body->children()) {
      if (kind(child) == Kind::kFileRedirect || kind(child) == Kind::kHereString) {
        parts.redirects.push_back(&child);
      } else if (child.named != 0 || child.field == grammar_.argument) {
        parts.words.push_back(&child);
      }
    }
  }
  // Only the first word after a redirection is its file.
  for (const SyntaxNode* redirection : parts.redirects) {
    const SyntaxNode* file = redirection->child(grammar_.destination);
    for (Syntax child : redirection->named_children()) {
      if (child.field == grammar_.destination && &child != file) parts.words.push_back(&child);
    }
  }
  // The grammar takes the 0 of `0>&1` for a word.
  std::erase_if(parts.words, [&](const SyntaxNode* part) {
    const std::string_view next = text_.substr(part->end, 1);
    return source(*part) == "0" && (next == "<" || next == ">");
  });
  std::ranges::sort(parts.words);
  std::ranges::sort(parts.redirects);

  const auto descent = descend(first, parts.redirects.size());
  if (!descent) return make(Op::kOpaque, first);
  Ir body = nullptr;
  if (!is_simple) {
    body = statement(first);
  } else if (parts.words.empty()) {
    body = make(Op::kCommand, first, {build_.text(first.begin, ":")});
  } else {
    body = command(parts);
  }
  // The last redirection wins, so it lies innermost.
  for (const SyntaxNode* redirection : std::views::reverse(parts.redirects)) body = redirect(body, *redirection);
  return body;
}

Lowering::Ir Lowering::command(const Stage& parts) {
  Operands operands;
  SyntaxList words;
  for (const SyntaxNode* part : parts.words) {
    const SyntaxNode* name = kind(*part) == Kind::kAssignment ? part->child(grammar_.name) : nullptr;
    if (name != nullptr) {
      operands.push_back(build_.named(Op::kKeyword, part->begin, source(*name), {word(part->child(grammar_.value))}));
    } else if (!words.empty() || !leads_command(source(*part))) {
      words.push_back(part);
    }
  }
  add_fields(words, operands);
  const uint32_t offset = parts.words[0]->begin;
  if (operands.empty() || operands.back()->op == Op::kKeyword) operands.push_back(build_.text(offset, ":"));
  const std::string_view called = operands[0]->text;
  const bool jumps = open_loops_ > 0 && operands.size() == 1 && (called == "break" || called == "continue");
  if (jumps || called == "exit" || called == "exec" || called == "return") ++exits_;
  if (jumps) return build_.make(called == "break" ? Op::kBreak : Op::kContinue, offset);
  return build_.make(Op::kCommand, offset, operands);
}

Lowering::Ir Lowering::redirect(Ir body, Syntax node) {
  const auto wrap = [&](Operator oper, Ir inner, Ir place) {
    return build_.operation(Op::kRedirect, oper, inner->offset, {inner, place});
  };
  if (kind(node) == Kind::kHereDocument) return wrap(Operator::kFeedText, body, here_document(node));
  const SyntaxNode* descriptor = node.child(grammar_.descriptor);
  const SyntaxNode* destination = nullptr;
  std::string_view token;
  for (Syntax child : node.children()) {
    if (child.named == 0 && token.empty()) token = source(child);
    if (child.named != 0 && &child != descriptor && destination == nullptr) destination = &child;
  }
  if (destination == nullptr || token.ends_with('-')) return body;
  Ir place = word(destination);
  if (kind(node) == Kind::kHereString) return wrap(Operator::kFeedText, body, place);
  const bool is_literal = place->op == Op::kText;
  if (token.ends_with('&') && is_literal && place->text.find_first_not_of("0123456789-") == std::string_view::npos) {
    const bool is_extra = token == ">&" && descriptor == nullptr && place->text.size() == 1 && place->text[0] >= '3';
    return is_extra ? wrap(Operator::kAppendFile, body, build_.text(node.begin, ir::kExtraDescriptor)) : body;
  }
  if (token == "<" || token == "<&") return wrap(Operator::kReadFile, body, place);
  const Operator oper = token.ends_with(">>") ? Operator::kAppendFile : Operator::kWriteFile;
  if (descriptor == nullptr || source(*descriptor) != "2") return wrap(oper, body, place);
  // Redirecting errors leaves the output where it was.
  if (is_literal && place->text == "/dev/null") return body;
  Ir nothing = make(Op::kCommand, node, {build_.text(node.begin, ":")});
  return build_.make(Op::kBlock, body->offset, {wrap(oper, nothing, place), body});
}

Lowering::Ir Lowering::here_document(Syntax node) {
  bool is_quoted = false;
  bool strips_tabs = false;
  const SyntaxNode* body = nullptr;
  for (Syntax child : node.children()) {
    if (child.named == 0 && source(child) == "<<-") strips_tabs = true;
    if (kind(child) == Kind::kHereStart) is_quoted = source(child).find_first_of("'\"\\") != std::string_view::npos;
    if (kind(child) == Kind::kHereBody) body = &child;
  }
  if (body == nullptr) return build_.text(node.begin, "");
  // The grammar leaves out the first line's indentation.
  uint32_t begin = body->begin;
  while (begin > 0 && (text_[begin - 1] == ' ' || text_[begin - 1] == '\t')) --begin;
  Word content(build_, begin);
  if (is_quoted) {
    content.add(between(begin, body->end));
  } else {
    add_interpolated(content, *body, begin, body->end);
  }
  Ir whole = content.finish();
  if (!strips_tabs) return whole;

  Word stripped(build_, begin);
  bool starts_line = true;
  for (Ir part : whole->op == Op::kConcat ? whole->operands : std::span(&whole, 1)) {
    if (part->op != Op::kText) {
      stripped.add(part);
      starts_line = false;
    }
    for (const char byte : part->text) {
      if (starts_line && byte == '\t') continue;
      stripped.add(byte);
      starts_line = byte == '\n';
    }
  }
  return stripped.finish();
}

}  // namespace pkgward::frontend::shell
