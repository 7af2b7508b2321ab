// Quoting and expansions.

#include <cctype>
#include <charconv>

#include "analyzer/frontend/shell/lowering.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::shell {
namespace {

constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

// The inside of $'...'.
void add_ansi_c(Word& word, std::string_view text) {
  static constexpr std::string_view kLetters = "abeEfnrtv\\'\"?";
  static constexpr std::string_view kMeanings = "\a\b\033\033\f\n\r\t\v\\'\"?";
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      word.add(text[i]);
      continue;
    }
    const char letter = text[i + 1];
    if (const size_t found = kLetters.find(letter); found != std::string_view::npos) {
      word.add(kMeanings[found]);
      ++i;
      continue;
    }
    const bool is_unicode = letter == 'u' || letter == 'U';
    const bool is_hex = is_unicode || letter == 'x';
    size_t most_digits = is_hex ? 2 : 3;
    if (is_unicode) most_digits = letter == 'u' ? 4 : 8;
    const std::string_view digits = text.substr(i + (is_hex ? 2 : 1), most_digits);
    uint32_t value = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), value, is_hex ? 16 : 8).ptr;
    if (end == digits.data() || value > 0x10FFFF) {
      word.add('\\');
      continue;
    }
    std::string bytes;
    if (is_unicode) append_utf8(bytes, value);
    word.add(is_unicode ? bytes : std::string(1, static_cast<char>(value)));
    if (value < 0x80 && std::isalnum(static_cast<int>(value)) != 0) word.note_escape();
    i = static_cast<size_t>(end - text.data()) - 1;
  }
}

bool is_expansion(Kind kind) {
  return kind == Kind::kSimpleExpansion || kind == Kind::kExpansion || kind == Kind::kArithmetic ||
         kind == Kind::kCommandSubstitution;
}

// The words of a literal with one {a,b} in it; else nothing.
std::vector<std::string> expand_braces(std::string_view spelled) {
  constexpr size_t kLongestExpanded = 1024;
  const size_t open = spelled.find('{');
  const size_t close = spelled.find('}');
  if (close == std::string_view::npos || open > close || spelled.size() > kLongestExpanded ||
      spelled.rfind('{') != open || spelled.find_first_of("$`'\"\\") != std::string_view::npos) {
    return {};
  }
  const std::vector<std::string_view> choices = split(spelled.substr(open + 1, close - open - 1), ',');
  if (choices.size() < 2) return {};
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const std::string_view choice : choices) {
    words.push_back(std::string(spelled.substr(0, open)).append(choice).append(spelled.substr(close + 1)));
  }
  return words;
}

}  // namespace

// One word where no splitting happens.
Lowering::Ir Lowering::word(const SyntaxNode* node) {
  if (node == nullptr) return build_.text(0, "");
  Word whole(build_, node->begin);
  add_piece(whole, *node);
  return whole.finish();
}

void Lowering::add_fields(const SyntaxList& nodes, Operands& fields) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    Syntax first = *nodes[i];
    if (const std::vector<std::string> words = expand_braces(source(first)); !words.empty()) {
      for (const std::string& text : words) fields.push_back(build_.text(first.begin, text));
      continue;
    }
    Word whole(build_, first.begin);
    add_piece(whole, first);
    // The grammar ends a word at a line continuation and in some runs of quotes; the shell does not.
    for (; i + 1 < nodes.size(); ++i) {
      std::string_view space = between(nodes[i]->end, nodes[i + 1]->begin);
      while (space.starts_with("\\\n")) space.remove_prefix(2);
      if (!space.empty() || source(*nodes[i + 1]).starts_with(' ')) break;
      add_piece(whole, *nodes[i + 1]);
    }
    Ir value = whole.finish();
    const bool splits = (whole.has_bare_expansion && !whole.has_quoted_space) || source(first).ends_with("[@]}\"");
    fields.push_back(splits ? make(Op::kFields, first, {value}) : value);
  }
}

void Lowering::add_piece(Word& word, Syntax node) {
  const auto descent = descend(node);
  if (!descent) return word.add(make(Op::kOpaque, node));
  std::string_view spelled = source(node);
  if (is_expansion(kind(node))) {
    word.has_bare_expansion = true;
    return word.add(expansion(node));
  }
  const auto inside = [&](std::string_view opening) {
    spelled.remove_prefix(std::min(spelled.size(), spelled.find(opening) + opening.size()));
    if (!spelled.empty()) spelled.remove_suffix(1);
    word.has_quoted_space = word.has_quoted_space || contains(spelled, " ");
    return spelled;
  };
  switch (kind(node)) {
    case Kind::kCommandName:
    case Kind::kConcatenation: {
      // Literal pieces are read as one run, since the grammar can split a $name that it missed.
      uint32_t run = node.begin;
      for (Syntax child : node.children()) {
        const bool is_marker =
            source(child) == "``" || (source(child) == "$" && text_.substr(child.end).starts_with('"'));
        if (!is_marker && child.size == 1 && (child.named == 0 || kind(child) == Kind::kWord)) continue;
        add_text(word, run, child.begin, Quoting::kNone);
        if (!is_marker) add_piece(word, child);
        run = child.end;
      }
      return add_text(word, run, node.end, Quoting::kNone);
    }
    case Kind::kRawString:
      return word.add(inside("'"));
    case Kind::kAnsiString:
      return add_ansi_c(word, inside("$'"));
    case Kind::kString: {
      const std::string_view content = inside("\"");
      const auto begin = static_cast<uint32_t>(content.data() - text_.data());
      return add_interpolated(word, node, begin, begin + static_cast<uint32_t>(content.size()));
    }
    case Kind::kArray:
      for (Syntax child : node.named_children()) {
        if (&child != node.first_named()) word.add(' ');
        add_piece(word, child);
      }
      return;
    case Kind::kProcessSubstitution:
      return word.add(flagged(make(Op::kCapture, node, {statements(node)}), ir::kAsFile));
    case Kind::kOperation:
      return word.add(arithmetic(node));
    default:
      break;
  }
  if (node.faulty != 0 || kind(node) == Kind::kSubshell) return word.add(make(Op::kOpaque, node, {statements(node)}));
  add_text(word, node.begin, node.end, Quoting::kNone);
}

// The inside of a double-quoted string or of a here-document.
void Lowering::add_interpolated(Word& word, Syntax node, uint32_t begin, uint32_t end) {
  const Quoting quoting = kind(node) == Kind::kString ? Quoting::kString : Quoting::kHereDocument;
  for (Syntax child : node.named_children()) {
    if (!is_expansion(kind(child))) continue;
    // The grammar counts white space before an expansion as part of it.
    const size_t space = std::min(source(child).find_first_of("$`\\"), source(child).size());
    add_text(word, begin, child.begin + static_cast<uint32_t>(space), quoting);
    word.add(expansion(child));
    word.has_quoted_space = true;
    begin = child.end;
  }
  add_text(word, begin, end, quoting);
}

void Lowering::add_text(Word& word, uint32_t begin, uint32_t end, Quoting quoting) {
  const bool is_bare = quoting == Quoting::kNone;
  const std::string_view text = between(begin, end);
  const bool starts_word = begin == 0 || contains(" \t\n=<>;&|(`-", text_.substr(begin - 1, 1));
  const bool names_home = is_bare && starts_word && (text == "~" || text.starts_with("~/"));
  if (names_home) word.add(build_.named(Op::kName, begin, "HOME"));
  for (size_t i = names_home ? 1 : 0; i < text.size(); ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    const bool is_escapable = is_bare ? next != '\0'
                                      : next == '$' || next == '`' || next == '\\' || next == '\n' ||
                                            (quoting == Quoting::kString && next == '"');
    if (text[i] == '\\' && is_escapable) {
      if (next != '\n') word.add(next);
      word.has_quoted_space = word.has_quoted_space || next == ' ';
      ++i;
    } else if (const size_t size = add_missed_expansion(word, static_cast<uint32_t>(begin + i), end); size > 0) {
      // Here the grammar has paired the backticks wrongly.
      if (is_bare && text[i] == '`') log_.add(ir::Gap::Kind::kSyntaxError, begin, end);
      (is_bare ? word.has_bare_expansion : word.has_quoted_space) = true;
      i += size - 1;
    } else {
      word.add(text[i]);
    }
  }
}

// The grammar overlooks expansions in some words and in parts of here-documents. Returns the size of the one that
// starts at `begin`, or 0.
size_t Lowering::add_missed_expansion(Word& word, uint32_t begin, uint32_t end) {
  const std::string_view text = between(begin, end);
  if (text[0] != '`' && (text[0] != '$' || text.size() == 1)) return 0;
  const bool has_braces = text.starts_with("${");
  if (text[0] == '$' && text[1] != '(') {
    const std::string_view rest = text.substr(has_braces ? 2 : 1);
    const std::string_view name = rest.substr(0, rest.find_first_not_of(kNameCharacters));
    if (name.empty()) return 0;
    // The operand of ${name:-...} is read on as text, so no command in it is lost.
    const bool is_closed = has_braces && rest.substr(name.size()).starts_with('}');
    Ir value = build_.named(Op::kName, begin, name);
    word.add(has_braces && !is_closed ? build_.make(Op::kOpaque, begin, {value}) : value);
    return 1 + name.size() + (has_braces ? 1 : 0) + (is_closed ? 1 : 0);
  }
  const size_t opening = text[0] == '`' ? 1 : 2;
  size_t close = opening;
  for (size_t open = 1; close < text.size(); ++close) {
    if (opening == 2 && text[close] == '(') ++open;
    if (text[close] == (opening == 2 ? ')' : '`') && --open == 0) break;
  }
  // Each level is parsed again, so few are allowed.
  constexpr size_t kLevelsOfReparse = 64;
  const GapLog::Descent descent(log_, begin, end, kLevelsOfReparse);
  if (close == text.size()) log_.add(ir::Gap::Kind::kSyntaxError, begin, end);
  if (!descent || close == text.size()) {
    word.add(build_.make(Op::kOpaque, begin));
    return text.size();
  }
  const bool is_arithmetic = text.starts_with("$((") && text[close - 1] == ')';
  Ir inner = is_arithmetic ? parse(begin + 1, static_cast<uint32_t>(begin + close + 1))
                           : parse(static_cast<uint32_t>(begin + opening), static_cast<uint32_t>(begin + close));
  word.add(build_.make(is_arithmetic ? Op::kOpaque : Op::kCapture, begin, {inner}));
  return close + 1;
}

Lowering::Ir Lowering::expansion(Syntax node) {
  const auto descent = descend(node);
  if (!descent) return make(Op::kOpaque, node);
  const SyntaxNode* first = node.first_named();
  if (first == nullptr) return build_.text(node.begin, "");
  switch (kind(node)) {
    case Kind::kSimpleExpansion: {
      // $10 is $1 and a zero.
      const std::string_view name = source(*first);
      if (name.size() < 2 || std::isdigit(static_cast<unsigned char>(name[0])) == 0) return variable(*first);
      return make(Op::kConcat, node,
                  {build_.named(Op::kName, node.begin, name.substr(0, 1)), build_.text(node.begin, name.substr(1))});
    }
    case Kind::kArithmetic:
      return arithmetic(node);
    case Kind::kExpansion:
      return parameter(node);
    default:
      break;
  }
  // The grammar does not see a substitution that is nested with escaped backticks.
  const std::string_view spelled = trim(source(node));
  if (spelled.starts_with('`') && contains(spelled, "\\`")) {
    const auto open = static_cast<uint32_t>(spelled.data() - text_.data());
    if (contains(spelled, "\\\\`")) log_.add(ir::Gap::Kind::kSyntaxError, node.begin, node.end);
    return make(Op::kCapture, node, {parse(open + 1, node.end - 1, true)});
  }
  const SyntaxNode* file = kind(*first) == Kind::kFileRedirect ? first->child(grammar_.destination) : nullptr;
  if (file == nullptr || !source(*first).starts_with('<')) return make(Op::kCapture, node, {statements(node)});
  return make(Op::kCapture, node, {make(Op::kCommand, node, {build_.text(node.begin, "cat"), word(file)})});
}

// ${...}
Lowering::Ir Lowering::parameter(Syntax node) {
  Syntax name = *node.first_named();
  const SyntaxNode* oper = node.child(grammar_.oper);
  const bool is_whole = kind(name) == Kind::kVariable || source(name).ends_with("[@]") || source(name).ends_with("[*]");
  Ir value = nullptr;
  if (is_whole) {
    value = variable(name);
  } else {
    value = kind(name) == Kind::kSubscript ? arithmetic(name) : word(&name);
  }
  if (oper == nullptr) return value;
  Word rest(build_, oper->end);
  for (Syntax child : node.named_children()) {
    if (&child != &name) add_piece(rest, child);
  }
  Ir operand = rest.finish();
  const std::string_view token = oper->begin > name.begin ? source(*oper) : "";
  if (token == ":-" || token == "-") return make(Op::kOr, node, {value, operand});
  if (is_whole && (token == ":=" || token == "="))
    return make(Op::kOr, node, {value, make(Op::kAssign, node, {value, operand})});
  if (token == ":?" || token == "?") return make(Op::kOr, node, {value, make(Op::kOpaque, node, {operand})});
  // Quotes would tell a wildcard from a letter. No script can give a function the name of this command.
  if (kind(name) == Kind::kVariable && (token.starts_with('#') || token.starts_with('%')) &&
      between(oper->end, node.end).find_first_of("'\"\\") == std::string_view::npos) {
    return make(
        Op::kCapture, node,
        {make(Op::kCommand, node, {build_.text(node.begin, "$#"), build_.text(node.begin, token), operand, value})});
  }
  return make(Op::kOpaque, node, {value, operand});
}

Lowering::Ir Lowering::variable(Syntax node) {
  const std::string_view spelled = source(node);
  const std::string name = replace_all(spelled.substr(0, spelled.find('[')), "\\\n", "");
  return build_.named(Op::kName, node.begin, name == "*" ? "@" : name);
}

}  // namespace pkgward::frontend::shell
