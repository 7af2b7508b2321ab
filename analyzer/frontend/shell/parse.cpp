#include "analyzer/frontend/shell/parse.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "analyzer/frontend/shell/grammar.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::shell {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLongestRespelled = 256;

// None of these changes what is quoted or commented out, so they are safe anywhere.
std::string respelled(std::string_view script) {
  std::string copy(script);
  for (size_t at = 0; at < script.size(); ++at) {
    const char before = at > 0 ? script[at - 1] : '\n';
    const std::string_view rest = script.substr(at, kLongestRespelled);
    const bool precedes_name = rest.size() > 1 && std::isalnum(static_cast<unsigned char>(rest[1])) != 0;
    if (rest.starts_with("<>")) {
      copy.replace(at, 2, ">|");
    } else if (rest[0] == '\\' && before == '\n' && precedes_name) {
      copy[at] = '/';  // or the line is joined to the one before
    } else if (rest.starts_with("` ")) {
      // `a` `b` would be one substitution.
      const size_t next = rest.find_first_not_of(' ', 1);
      if (next != kNowhere && rest[next] == '`') copy.replace(at + 1, next - 1, next - 1, '/');
    } else if (rest.starts_with("for ")) {
      const size_t name_end = rest.find_first_of(" \t\n;'\"`$\\", 4);
      if (name_end != kNowhere && rest.substr(name_end).starts_with(" do")) copy[at + name_end] = ';';
    } else if (rest[0] == '{' && precedes_name && contains(" \t\n;|&(", {&before, 1})) {
      // {a,b} would open a group.
      const size_t close = rest.find_first_of("{} \t\n'\"`$\\", 1);
      if (close != kNowhere && rest[close] == '}') copy[at] = copy[at + close] = '/';
    }
  }
  return copy;
}

// Finds what the parser took for white space although the shell does not, and respells it in the copy.
class SpaceChecker {
 public:
  SpaceChecker(std::string& copy, uint32_t base) : copy_(copy), base_(base) {}

  std::vector<uint32_t> run(const SyntaxNode& root) && {
    for (const SyntaxNode& parent : root.subtree()) {
      const Kind kind = Grammar::get().kinds[parent];
      if (parent.size == 1 || parent.faulty != 0 || kind == Kind::kString || kind == Kind::kHereBody ||
          kind == Kind::kHereDocument || kind == Kind::kExpansion || kind == Kind::kWord) {
        continue;
      }
      uint32_t position = parent.begin;
      for (const SyntaxNode& child : parent.children()) {
        const Kind child_kind = Grammar::get().kinds[child];
        const bool is_redirection = child_kind == Kind::kFileRedirect || child_kind == Kind::kHereDocument;
        const bool is_one_line = kind == Kind::kCommand || kind == Kind::kFileRedirect || kind == Kind::kDeclaration ||
                                 kind == Kind::kUnset || (kind == Kind::kChain && is_redirection);
        // A token can start with the space before it.
        uint32_t start = child.begin;
        while (start < child.end && (copy_[start - base_] == '\n' || copy_[start - base_] == ' ')) ++start;
        check(position, start, is_one_line && position != parent.begin);
        position = child.end;
      }
      check(position, parent.end, false);
    }
    return std::move(misread_);
  }

 private:
  void check(uint32_t begin, uint32_t end, bool is_one_line) {
    if (begin >= end) return;
    const size_t first = begin - base_;
    const std::string_view space = std::string_view(copy_).substr(first, end - begin);
    const size_t comment = space.find('#');
    if (comment != kNowhere && !starts_word(first + comment)) {
      copy_[first + comment] = '/';
      misread_.push_back(begin);
    } else if (is_one_line && (comment != kNowhere || breaks_line(space))) {
      // A keyword takes no semicolon, and is seen as one once the line before it is ended.
      if (!follows_keyword(first)) copy_.replace(first, space.size(), ";" + std::string(space.size() - 1, ' '));
      misread_.push_back(begin);
    }
  }

  bool follows_keyword(size_t at) const {
    const size_t begin = at > 0 ? copy_.find_last_of(" \t\n;", at - 1) + 1 : 0;
    const std::string_view word = std::string_view(copy_).substr(begin, at - begin);
    return word == "then" || word == "else" || word == "do" || word == "in" || word == "{";
  }

  bool starts_word(size_t at) const {
    while (at >= 2 && copy_.compare(at - 2, 2, "\\\n") == 0 && !follows_comment(at - 2)) at -= 2;
    if (at == 0 || copy_[at - 1] == '\n') return true;
    return contains(" \t;&|()`", std::string_view(copy_).substr(at - 1, 1)) && (at < 2 || copy_[at - 2] != '\\');
  }

  // Roughly: a backslash continues no line in a comment.
  bool follows_comment(size_t at) const {
    const size_t found = copy_.find_last_of("#\n", at);
    return found != kNowhere && copy_[found] == '#';
  }

  static bool breaks_line(std::string_view space) {
    for (size_t at = space.find('\n'); at != kNowhere; at = space.find('\n', at + 1)) {
      if (at == 0 || space[at - 1] != '\\') return true;
    }
    return false;
  }

  std::string& copy_;
  uint32_t base_;
  std::vector<uint32_t> misread_;
};

}  // namespace

ParsedScript parse_script(std::string_view script, uint32_t base, bool in_backticks) {
  constexpr int kMostAttempts = 4;
  std::string copy = respelled(script);
  bool opens = true;
  for (size_t at = in_backticks ? copy.find("\\`") : kNowhere; at != kNowhere; at = copy.find("\\`", at)) {
    copy.replace(at, 2, opens ? "$(" : " )");
    opens = !opens;
  }
  for (int attempt = 1;; ++attempt) {
    SyntaxTree tree(Grammar::get().language, copy, base);
    std::vector<uint32_t> misread = SpaceChecker(copy, base).run(tree.root());
    if (misread.empty() || attempt == kMostAttempts) return {std::move(tree), std::move(misread)};
  }
}

}  // namespace pkgward::frontend::shell
