// PowerShell's expressions. A list is a kList only until it is used, and then its items with spaces between them.

#include <array>
#include <charconv>
#include <utility>

#include "analyzer/frontend/windows/powershell.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::windows {
namespace {

enum Level : uint8_t { kLogical, kComparing, kAdding, kMultiplying, kListing };

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

std::optional<uint32_t> whole_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x");
  if (is_hex) text.remove_prefix(2);
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, is_hex ? 16 : 10);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

Level level_of(std::string_view token) {
  if (token == "-and" || token == "-or" || token == "-xor") return kLogical;
  if (token == "+" || token == "-") return kAdding;
  return token == "-f" || !token.starts_with('-') ? kMultiplying : kComparing;
}

}  // namespace

bool PowerShellReader::starts_value() const {
  if (next_is_one_of("$'\"([@!{-+,") || next_is("\u2018") || next_is("\u201C")) return true;
  // 7z is a command.
  const std::string_view digits = rest().substr(0, rest().find_first_not_of("0123456789"));
  return !digits.empty() && (!is_name_byte(peek(digits.size())) || next_is("0x"));
}

PowerShellReader::Ir PowerShellReader::value_of(Ir producer) {
  while (producer->op == Op::kBlock && producer->operands.size() == 1) producer = producer->operands[0];
  if (producer->op == Op::kAssign) return producer;
  if (producer->op == Op::kBlock && producer->operands.empty()) return make(Op::kList, producer->offset);
  // The word of a spelled `echo` lies after the command's start.
  const bool is_plain_value = producer->op == Op::kCommand && (*producer)[0].text == "echo" &&
                              producer->operands.size() > 1 && (*producer)[1].offset <= (*producer)[0].offset;
  if (!is_plain_value) return make(Op::kCapture, producer->offset, {producer});
  if (producer->operands.size() == 2) return producer->operands[1];
  return make(Op::kList, producer->offset, {producer->operands.begin() + 1, producer->operands.end()});
}

PowerShellReader::Ir PowerShellReader::output_of(Ir value) {
  if (value->op == Op::kCapture) return value->operands[0];
  if (value->op == Op::kAssign) return value;
  const bool has_items = value->op == Op::kList && !value->operands.empty();
  const uint32_t offset = has_items ? value->operands[0]->offset : value->offset;
  Operands words = {build_.text(offset, "echo")};
  if (has_items) {
    words.insert(words.end(), value->operands.begin(), value->operands.end());
  } else {
    words.push_back(as_text(value));
  }
  return make(Op::kCommand, offset, words);
}

PowerShellReader::Ir PowerShellReader::as_text(Ir value) {
  return value->op == Op::kList ? combine("-join", value, build_.text(value->offset, " ")) : value;
}

PowerShellReader::Ir PowerShellReader::expression(int level) {
  if (level == kListing) return list();
  Ir left = expression(level + 1);
  Operands sum;  // what is added to `left` so far, kept flat
  const auto settle = [&] {
    if (sum.empty()) return;
    Word whole(build_, left->offset);
    whole.add(as_text(left));
    for (Ir term : std::exchange(sum, {})) whole.add(as_text(term));
    left = finish(whole);
  };
  for (skip_space(); peek(1) != '=' && peek(1) != '>' && (next_is_one_of("+-*/%") || next_is("..")); skip_space()) {
    const uint32_t before = at_;
    const bool is_named = peek() == '-' && is_name_byte(peek(1)) && !is_digit(peek(1));
    advance(peek() == '.' ? 2 : 1);
    if (is_named) take_name();
    const std::string token = lowercase(text_.substr(before, at_ - before));
    if (level_of(token) != level) {
      at_ = before;
      break;
    }
    Ir right = expression(level + 1);
    if (token == "+") {
      sum.push_back(right);
    } else {
      settle();
      left = combine(token, left, right);
    }
  }
  settle();
  return left;
}

PowerShellReader::Ir PowerShellReader::combine(std::string_view token, Ir left, Ir right) {
  constexpr size_t kLongestSeparator = 16;
  const uint32_t offset = left->offset;
  if (token == "-f") return format(as_text(left), right);
  if (token == "-join" && left->op == Op::kList && right->op == Op::kText && right->text.size() <= kLongestSeparator) {
    Word whole(build_, offset);
    for (size_t i = 0; i < left->operands.size(); ++i) {
      if (i > 0) whole.add(right);
      whole.add(left->operands[i]);
    }
    return finish(whole);
  }
  if (token.ends_with("replace")) {
    const bool has_both = right->op == Op::kList;
    return method_call(
        left, build_.text(offset, "replace"),
        has_both ? Operands(right->operands.begin(), right->operands.end()) : Operands{right, build_.text(offset, "")});
  }
  const Operands sides = {as_text(left), as_text(right)};
  if (token == "-and") return make(Op::kAnd, offset, sides);
  if (token == "-or") return make(Op::kOr, offset, sides);
  // Comparisons ignore case and convert types, so none is decided here.
  return make(Op::kOpaque, offset, sides);
}

// '{1}{0}' -f a, b
PowerShellReader::Ir PowerShellReader::format(Ir pattern, Ir arguments) {
  const std::span<const Ir> items =
      arguments->op == Op::kList ? arguments->operands : std::span<const Ir>(&arguments, 1);
  const auto unformatted = [&] { return make(Op::kOpaque, pattern->offset, {pattern, as_text(arguments)}); };
  if (pattern->op != Op::kText) return unformatted();
  Word whole(build_, pattern->offset);
  // An item that is used twice could double the result at each level of nesting.
  std::vector<bool> used(items.size());
  for (std::string_view text = pattern->text; !text.empty();) {
    if (text[0] != '{' || text.starts_with("{{")) {
      whole.add(text[0]);
      text.remove_prefix(text.starts_with("{{") || text.starts_with("}}") ? 2 : 1);
      continue;
    }
    const size_t close = text.find('}');
    const size_t index = whole_number(text.substr(1, close - 1)).value_or(items.size());
    if (close == std::string_view::npos || index >= items.size() || used[index]) return unformatted();
    used[index] = true;
    whole.add(items[index]);
    text.remove_prefix(close + 1);
  }
  return std::ranges::count(used, false) == 0 ? finish(whole) : unformatted();
}

PowerShellReader::Ir PowerShellReader::list() {
  Ir first = unary();
  skip_space();
  if (in_arguments_ || peek() != ',') return first;
  Operands items = {as_text(first)};
  for (; accept(","); skip_space()) items.push_back(as_text(unary()));
  return make(Op::kList, first->offset, items);
}

PowerShellReader::Ir PowerShellReader::unary() {
  const auto descent = descend();
  if (!descent) return give_up();
  skip_lines();
  const uint32_t begin = at_;
  if (accept("!") || accept_keyword("-not")) return make(Op::kUnary, begin, {as_text(unary())}, Operator::kNot);
  if (accept_keyword("-join")) return combine("-join", unary(), build_.text(begin, ""));
  if (accept(",") || accept("+")) return unary();
  if (accept("-")) {
    if (!is_digit(peek())) take_name();
    return make(Op::kOpaque, begin, {as_text(unary())});
  }
  if (peek() != '[') return postfix(primary());
  const std::string type = type_name();
  if (next_is("::")) return postfix(build_.text(begin, type), true);
  skip_space();
  if (!starts_value() || next_is_one_of(",-+")) return build_.text(begin, type);
  Ir value = unary();
  if (type != "char" && type != "char[]") return value;
  const auto character = [&](Ir code) -> Ir {
    const std::optional<uint32_t> number = code->op == Op::kText ? whole_number(code->text) : std::nullopt;
    if (!number || *number > 0xFFFF) return code->op == Op::kText ? code : make(Op::kOpaque, code->offset, {code});
    std::string text;
    append_utf8(text, *number);
    return build_.text(code->offset, text);
  };
  if (value->op != Op::kList) return character(value);
  Operands characters;
  for (Ir code : value->operands) characters.push_back(character(code));
  return make(Op::kList, begin, characters);
}

PowerShellReader::Ir PowerShellReader::postfix(Ir value, bool is_static) {
  for (;; is_static = false) {
    if (accept("[")) {
      Ir index = value_of(statements(']'));
      value = index->op == Op::kText ? field_of(value, index->text)
                                     : make(Op::kOpaque, value->offset, {as_text(value), as_text(index)});
      continue;
    }
    if (value->op == Op::kName && (accept("++") || accept("--"))) {
      return make(Op::kAssign, value->offset, {value, make(Op::kOpaque, value->offset, {value})});
    }
    const bool has_member =
        peek() == '.' && (is_name_byte(peek(1)) || (peek(1) != '\0' && contains("'\"$(", rest().substr(1, 1))));
    if (!accept("::") && !(has_member && accept("."))) return value;
    const uint32_t begin = at_;
    Ir member = is_name_byte(peek()) ? build_.text(begin, take_name()) : as_text(primary());
    accept(".invoke");
    if (!accept("(")) {
      // A type's constant reads as its name.
      value = member->op != Op::kText ? make(Op::kOpaque, begin, {as_text(value), member})
              : is_static             ? member
                                      : field_of(value, member->text);
      continue;
    }
    if (const std::string called = lowercase(member->text); (called == "foreach" || called == "where") && accept("{")) {
      Ir each = each_item(nullptr, called == "where");
      expect(")");
      value = make(Op::kCapture, value->offset, {make(Op::kPipeline, value->offset, {output_of(value), each})});
      continue;
    }
    const bool outer = std::exchange(in_arguments_, true);
    Operands arguments;
    for (skip_lines(); !at_end() && peek() != ')'; skip_lines()) {
      arguments.push_back(as_text(expression()));
      skip_lines();
      if (!accept(",")) break;
    }
    in_arguments_ = outer;
    expect(")");
    const bool constructs = is_static && lowercase(member->text) == "new";
    value = method_call(is_static ? nullptr : value, constructs ? value : member, arguments);
  }
}

// The table itself stands for a field that it is not known to have.
PowerShellReader::Ir PowerShellReader::field_of(Ir table, std::string_view key) {
  const auto known = table->op == Op::kName ? keys_.find(table->name) : keys_.end();
  if (known == keys_.end() || !known->second.contains(lowercase(key))) return table;
  return name(table->offset, *table->name + "." + lowercase(key));
}

PowerShellReader::Ir PowerShellReader::primary() {
  const uint32_t begin = at_;
  if (accept("(") || accept("$(") || accept("@(")) return value_of(statements(')'));
  if (accept("@{")) return hash_table();
  // A script block is assumed to run.
  if (accept("{")) return make(Op::kCapture, begin, {statements('}')});
  Word whole(build_, begin);
  add_string(whole);
  if (at_ != begin) return finish(whole);
  if (next_is_one_of("$@")) return variable();
  if (!is_digit(peek())) {
    if (!at_end() || gaps().empty()) note_syntax_error();
    return make(Op::kOpaque, begin);
  }
  take_name();
  if (peek() == '.' && is_digit(peek(1))) take_name(".");
  return build_.text(begin, text_.substr(begin, at_ - begin));
}

// As the text "key=value key=value ".
PowerShellReader::Ir PowerShellReader::hash_table() {
  const auto descent = descend();
  if (!descent) return give_up();
  Word whole(build_, at_);
  std::vector<std::pair<std::string, Ir>> fields;
  bool has_plain_keys = true;
  const bool outer = std::exchange(in_arguments_, false);
  for (skip_lines(); !at_end() && peek() != '}'; skip_lines()) {
    if (accept(";")) continue;
    const uint32_t begin = at_;
    Ir key = is_name_byte(peek()) ? build_.text(begin, take_name("-.")) : as_text(primary());
    whole.add(key);
    expect("=");
    skip_lines();
    if (at_ == begin) break;
    whole.add('=');
    Ir value = as_text(value_of(statement()));
    fields.emplace_back(lowercase(key->text), value);
    has_plain_keys = has_plain_keys && key->op == Op::kText;
    whole.add(value);
    whole.add(' ');
  }
  in_arguments_ = outer;
  expect("}");
  Ir table = finish(whole);
  last_table_ = {has_plain_keys ? table : nullptr, std::move(fields)};
  return table;
}

// Reads [Name] or an attribute, and returns what is inside, in lower case.
std::string PowerShellReader::type_name() {
  advance();
  const uint32_t begin = at_;
  for (size_t open = 1; !at_end(); advance()) {
    if (peek() == '[') ++open;
    if (peek() == ']' && --open == 0) break;
  }
  const std::string_view inside = text_.substr(begin, at_ - begin);
  expect("]");
  return lowercase(inside);
}

}  // namespace pkgward::frontend::windows
