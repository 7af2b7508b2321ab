// PowerShell's strings, variables and bare words.

#include "analyzer/frontend/windows/powershell.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::windows {
namespace {

// The size of the quote that starts the text, or 0. Typographic quotes count as plain ones.
size_t quote_size(std::string_view text, char quote) {
  if (text.starts_with(quote)) return 1;
  const std::string_view last_bytes = quote == '"' ? "\x9C\x9D\x9E" : "\x98\x99\x9A\x9B";
  return text.size() >= 3 && text.starts_with("\xE2\x80") && contains(last_bytes, text.substr(2, 1)) ? 3 : 0;
}

}  // namespace

// One argument of a command, or its name.
PowerShellReader::Ir PowerShellReader::argument() {
  const auto descent = descend();
  if (!descent) return give_up();
  const bool is_group = next_is_one_of("({") || next_is("@(") || next_is("@{");
  const bool is_quoted =
      quote_size(rest(), '"') != 0 || quote_size(rest(), '\'') != 0 || next_is("@'") || next_is("@\"");
  if (is_group || is_quoted) return postfix(primary());
  const bool is_variable = next_is_one_of("$@") && (is_name_byte(peek(1)) || peek(1) == '{' || peek(1) == '(');
  return bare_word(is_variable ? postfix(primary()) : nullptr);
}

PowerShellReader::Ir PowerShellReader::bare_word(Ir start) {
  const auto ends_word = [&] {
    return ends_command() || next_is_one_of(" \t,({<>") || next_is("\u00A0") || next_is("`\n") || next_is("`\r");
  };
  if (start != nullptr && ends_word()) return start;
  Word whole(build_, start != nullptr ? start->offset : at_);
  if (start != nullptr) whole.add(as_text(start));
  if (start == nullptr && peek() == '~' && (peek(1) == '/' || peek(1) == '\\')) {
    whole.add(name(at_, "HOME"));
    advance();
  }
  const bool is_option = start == nullptr && peek() == '-';
  while (!ends_word()) {
    // -Name:value is -Name value.
    if (is_option && accept(":")) break;
    const uint32_t before = at_;
    if (peek() != '@') add_string(whole);
    if (at_ == before) add_expandable(whole);
  }
  return finish(whole);
}

PowerShellReader::Ir PowerShellReader::variable() {
  const uint32_t begin = at_;
  advance();
  std::string spelled;
  if (accept("{")) {
    for (; !at_end() && peek() != '}'; advance()) {
      if (peek() != '`') spelled += peek();
    }
    expect("}");
  } else if (next_is_one_of("?^$")) {
    advance();
    return make(Op::kOpaque, begin);
  } else {
    spelled = take_name();
    if (peek() == ':' && is_name_byte(peek(1))) {
      advance();
      spelled.append(":").append(take_name());
    }
  }
  spelled = lowercase(spelled);
  if (spelled.starts_with("env:")) return environment_variable(begin, spelled.substr(4));
  spelled.erase(0, spelled.find(':') + 1);
  if (spelled == "true" || spelled == "false") return build_.number(begin, spelled == "true" ? 1 : 0, Op::kBool);
  if (spelled == "null") return make(Op::kNull, begin);
  if (spelled == "psscriptroot") return build_.text(begin, ".");
  if (spelled == "home" || spelled == "pwd") return environment_variable(begin, spelled);
  if (spelled == "profile")
    return make(Op::kConcat, begin, {name(begin, "HOME"), build_.text(begin, "/Documents/PowerShell/profile.ps1")});
  if (spelled == "psitem") return name(begin, "_");
  return name(begin, spelled == "args" ? "@" : spelled);
}

// Reads a string or a here-string, if one is next.
void PowerShellReader::add_string(Word& word) {
  const bool is_here = next_is("@'") || next_is("@\"");
  const char quote = next_is("@\"") || quote_size(rest(), '"') != 0 ? '"' : '\'';
  if (!is_here && quote_size(rest(), quote) == 0) return;
  if (is_here) {
    skip_line();
    if (!next_is(std::string{'\n', quote, '@'})) advance(next_is("\r\n") ? 2 : 1);
  } else {
    advance(quote_size(rest(), quote));
  }
  const std::string here_end = {'\n', quote, '@'};
  while (!at_end()) {
    if (is_here && (accept(here_end) || (peek() == '\r' && accept('\r' + here_end)))) return;
    if (const size_t size = is_here ? 0 : quote_size(rest(), quote); size != 0) {
      advance(size);
      if (quote_size(rest(), quote) == 0) return;
      advance(quote_size(rest(), quote));
      word.add(quote);
    } else if (quote == '"') {
      add_expandable(word);
    } else {
      word.add(peek());
      advance();
    }
  }
  if (gaps().empty()) note_syntax_error();
}

// One character, escape, variable or $(...).
void PowerShellReader::add_expandable(Word& word) {
  if (accept("$(")) return word.add(as_text(value_of(statements(')'))));
  if (peek() == '$' && (is_name_byte(peek(1)) || peek(1) == '{')) {
    Ir value = variable();
    if (value->op != Op::kNull) word.add(value);
    return;
  }
  char byte = peek();
  if (accept("`") && !at_end()) {
    static constexpr std::string_view kLetters = "nrt";
    static constexpr std::string_view kMeanings = "\n\r\t";
    byte = peek();
    if (const size_t found = kLetters.find(byte); found != std::string_view::npos) {
      byte = kMeanings[found];
    } else if (is_name_byte(byte)) {
      word.note_escape();
    }
  }
  word.add(byte);
  advance();
}

}  // namespace pkgward::frontend::windows
