// The skimmer. Tokens can be told apart without a parser, except that a slash may divide or open a regular expression.
// The token before it nearly always settles that.

#include "analyzer/frontend/javascript/outline.h"

#include <algorithm>
#include <array>

#include "analyzer/frontend/javascript/tokens.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::js {
namespace {

// Below these sizes, setting a piece aside costs more than parsing it.
constexpr size_t kSmallestBody = 12;
constexpr size_t kSmallestData = 12;
constexpr size_t kDeepestBrackets = 100'000;

constexpr auto kBeforeOperand =
    std::to_array<std::string_view>({"return", "typeof", "case", "in", "instanceof", "new", "void", "delete", "throw",
                                     "else", "do", "default", "extends", "break", "continue", "debugger"});
constexpr auto kNamesOrKeywords = std::to_array<std::string_view>({"yield", "await", "of"});
constexpr auto kBeforeCondition = std::to_array<std::string_view>({"if", "for", "while", "with", "switch", "catch"});
constexpr auto kBeforeBlock = std::to_array<std::string_view>({"else", "try", "finally", "do", "catch"});

class Skimmer {
 public:
  explicit Skimmer(std::string_view text) : text_(text) {}

  std::optional<Outline> run() {
    if (text_.starts_with("\uFEFF")) wide_space(3);
    if (text_.substr(at_, 2) == "#!") comment(line_end(text_, at_));
    // kUnclosed lies past the end.
    while (at_ < text_.size()) token();
    if (at_ != text_.size() || open_.size() != 1) return std::nullopt;
    return std::move(outline_);
  }

 private:
  enum class Last : uint8_t {
    kOperator,
    kDot,
    kArrow,
    kWord,  // a name or keyword, which word_ holds
    kString,
    kValue,
    kParenthesis,  // the end of anything in parentheses but a condition
    kCondition,
    kUnclear,  // a closing brace of anything but a statement's block, or an increment after one
  };
  enum class Expected : uint8_t { kOperand, kOperator, kLikelyOperand, kLikelyOperator };
  enum class Role : uint8_t { kPlain, kCondition, kBlock, kBody, kSubstitution, kSpecifiers };

  struct Bracket {
    uint32_t inside = 0;
    uint32_t first_cut = 0;
    char closer = 0;
    Role role = Role::kPlain;
    bool is_data = false;
    bool holds_guess = false;
    bool awaits_class_body = false;
  };

  char peek(size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  void give_up() { at_ = kUnclosed; }
  bool follows(const auto& words) const {
    return last_ == Last::kWord && std::ranges::find(words, word_) != words.end();
  }

  void cut(size_t begin, size_t end, Cut::Type type) {
    const auto next = static_cast<uint32_t>(outline_.cuts.size() + 1);
    outline_.cuts.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(end), next, type});
  }

  void finish(size_t end, Last last, bool fits_data = false) {
    at_ = end;
    last_ = last;
    starts_line_ = false;
    open_.back().is_data &= fits_data;
  }

  Expected expected() const {
    switch (last_) {
      case Last::kWord:
        if (follows(kBeforeOperand)) return Expected::kOperand;
        if (follows(kNamesOrKeywords)) return Expected::kLikelyOperand;
        [[fallthrough]];
      // A line break ends `var name` and `import "name"`.
      case Last::kString:
        return starts_line_ ? Expected::kLikelyOperator : Expected::kOperator;
      case Last::kValue:
      case Last::kParenthesis:
        return Expected::kOperator;
      case Last::kUnclear:
        return Expected::kLikelyOperand;
      default:
        return Expected::kOperand;
    }
  }
  bool expects_operand() const {
    const Expected next = expected();
    return next == Expected::kOperand || next == Expected::kLikelyOperand;
  }

  void token() {
    const char c = text_[at_];
    switch (c) {
      case '\r':
        if (peek(1) != '\n') cut(at_, at_ + 1, Cut::Type::kLineBreak);
        [[fallthrough]];
      case '\n':
        starts_line_ = true;
        [[fallthrough]];
      case ' ':
      case '\t':
      case '\v':
      case '\f':
        for (++at_; at_ < text_.size() && text_[at_] == ' ';) ++at_;
        return;
      case '"':
      case '\'':
        return string();
      case '`':
        return template_text();
      case '/':
        return slash();
      case '(':
        return open(
            ')', follows(kBeforeCondition) || (last_ == Last::kWord && awaits_loop_) ? Role::kCondition : Role::kPlain,
            false);
      case '[':
        return open(']', Role::kPlain, expects_operand());
      case '{':
        return open_brace();
      case ')':
      case ']':
      case '}':
        return close(c);
      case '.':
        if (is_digit(peek(1))) return number();
        return peek(1) == '.' && peek(2) == '.' ? finish(at_ + 3, Last::kOperator) : finish(at_ + 1, Last::kDot);
      case '#':
        return finish(at_ + 1, Last::kDot);
      case '=':
        return peek(1) == '>' ? finish(at_ + 2, Last::kArrow) : finish(at_ + 1, Last::kOperator);
      case '<':
        return less_than();
      case '+':
      case '-':
        return peek(1) == c ? increment() : finish(at_ + 1, Last::kOperator, c == '-');
      case ',':
      case ':':
      case '!':
        return finish(at_ + 1, Last::kOperator, true);
      default:
        if (is_digit(c)) return number();
        if (is_word_byte(c) || c == '\\') return word();
        if (static_cast<signed char>(c) >= 0) return finish(at_ + 1, Last::kOperator);
        if (const size_t size = wide_space_size(text_, at_); size != 0) return wide_space(size);
        return word();
    }
  }

  // The grammar refuses reserved words as the names of exports, and inserts no semicolon before a name like `in_use`.
  bool passes_for_keyword(std::string_view word) const {
    if (open_.back().role == Role::kSpecifiers) return word[0] >= 'a' && word[0] <= 'z' && word != "as";
    // It declares a resource only before a name.
    if (word == "using") {
      const size_t next = text_.substr(0, at_ + 64).find_first_not_of(" \t", at_ + word.size());
      return next != std::string_view::npos && contains("=.,;()[|&?:", text_.substr(next, 1));
    }
    if (!starts_line_ || word.size() <= 2 || !word.starts_with("in")) return false;
    return word.starts_with("instanceof") ? word != "instanceof" : static_cast<signed char>(word[2]) < 'a';
  }

  void word() {
    const size_t end = word_end(text_, at_);
    const std::string_view word = text_.substr(at_, end - at_);
    const bool is_property = last_ == Last::kDot;
    if (last_ == Last::kString && !starts_line_ && (word == "assert" || word == "with")) {
      // The grammar knows only some of the places for an import's attributes, and they change nothing here.
      if (const size_t after = attributes_end(text_, end); after != kUnclosed) return blank(after);
    }
    if (passes_for_keyword(word)) cut(at_, at_ + 1, Cut::Type::kInitial);
    awaits_loop_ = last_ == Last::kWord && word == "await" && word_ == "for";
    word_ = word;
    if (!is_property && word == "extends") open_.back().awaits_class_body = true;
    const bool fits_data =
        open_.back().is_data && (peek(word.size()) == ':' || word == "true" || word == "false" || word == "null");
    finish(end, is_property ? Last::kValue : Last::kWord, fits_data);
  }

  void number() {
    const size_t end = number_end(text_, at_);
    if (text_[end - 1] != '.') return finish(end, Last::kValue, true);
    // `1.` is a number and `1.5.` awaits a member. After a leading zero it depends on the digits.
    const std::string_view digits = text_.substr(at_, end - 1 - at_);
    if (digits.size() > 1 && digits[0] == '0') return give_up();
    finish(end, digits.find_first_not_of("0123456789_") == std::string_view::npos ? Last::kValue : Last::kDot);
  }

  void string() {
    const size_t end = string_end(text_, at_);
    if (end != kUnclosed && end > at_ + 2) cut(at_ + 1, end - 1, Cut::Type::kText);
    finish(end, Last::kString, true);
  }

  // At a backtick, or at the brace that ends a substitution.
  void template_text() {
    const size_t end = template_text_end(text_, at_ + 1);
    if (end == kUnclosed) return give_up();
    if (end > at_ + 1) cut(at_ + 1, end, Cut::Type::kText);
    finish(end + 1, Last::kValue);
    if (text_[end] == '$') open('}', Role::kSubstitution, false);
  }

  void blank(size_t end) {
    const bool breaks_line = line_end(text_.substr(0, end), at_) != end;
    cut(at_, end, breaks_line ? Cut::Type::kLineBreak : Cut::Type::kBlank);
    starts_line_ = starts_line_ || breaks_line;
    at_ = end;
  }
  void wide_space(size_t size) { blank(at_ + size); }

  void comment(size_t end) {
    if (end == kUnclosed) return give_up();
    outline_.comments.emplace_back(at_, end);
    blank(end);
  }

  // Scripts take these as comments, and modules refuse them.
  void html_comment() {
    outline_.has_html_comment = true;
    comment(line_end(text_, at_));
  }

  void less_than() {
    if (text_.substr(at_, 4) == "<!--") return html_comment();
    if (expects_operand()) return give_up();
    finish(at_ + (peek(1) == '<' ? 2 : 1), Last::kOperator);
  }

  void increment() {
    if (starts_line_ && text_.substr(at_, 3) == "-->") return html_comment();
    const Expected before = starts_line_ ? Expected::kOperand : expected();
    if (before == Expected::kOperand) return finish(at_ + 2, Last::kOperator);
    finish(at_ + 2, before == Expected::kOperator ? Last::kValue : Last::kUnclear);
  }

  void slash() {
    if (peek(1) == '/') return comment(line_end(text_, at_));
    if (peek(1) == '*') return comment(block_comment_end(text_, at_));
    const Expected next = expected();
    if (next == Expected::kOperator) return finish(at_ + 1, Last::kOperator);
    const size_t end = regex_end(text_, at_);
    if (end == kUnclosed) {
      // Each such search may run to the end of a long line.
      searched_in_vain_ += line_end(text_, at_) - at_;
      if (next == Expected::kOperand || searched_in_vain_ > 2 * text_.size()) return give_up();
      return finish(at_ + 1, Last::kOperator);
    }
    const bool is_regex = next != Expected::kLikelyOperator;
    if (next != Expected::kOperand) {
      outline_.guesses.push_back({static_cast<uint32_t>(at_), is_regex});
      open_.back().holds_guess = true;
    }
    is_regex ? finish(word_end(text_, end), Last::kValue) : finish(at_ + 1, Last::kOperator);
  }

  void open_brace() {
    if (last_ == Last::kWord && (word_ == "import" || word_ == "export")) return open('}', Role::kSpecifiers, false);
    if (last_ == Last::kCondition || follows(kBeforeBlock)) return open('}', Role::kBlock, false);
    if (std::exchange(open_.back().awaits_class_body, false)) return open('}', Role::kPlain, false);
    if (last_ != Last::kParenthesis && last_ != Last::kArrow)
      return open('}', Role::kPlain, expected() == Expected::kOperand);
    open('}', Role::kBody, false);
    if (at_ != kUnclosed) cut(at_, at_, Cut::Type::kBody);
  }

  void open(char closer, Role role, bool is_data) {
    if (open_.size() > kDeepestBrackets) return give_up();
    finish(at_ + 1, Last::kOperator, is_data);
    open_.push_back({static_cast<uint32_t>(at_), static_cast<uint32_t>(outline_.cuts.size()), closer, role, is_data});
  }

  bool may_be_key(char closer) const { return closer == ']' && (peek(1) == ':' || peek(1) == '('); }

  void close(char closer) {
    const Bracket bracket = open_.back();
    if (bracket.closer != closer) return give_up();
    open_.pop_back();
    open_.back().holds_guess |= bracket.holds_guess;
    const size_t size = at_ - bracket.inside;
    if (bracket.role == Role::kBody) {
      const bool stays = bracket.holds_guess || size < kSmallestBody;
      outline_.cuts[bracket.first_cut] = {bracket.inside, static_cast<uint32_t>(at_),
                                          static_cast<uint32_t>(outline_.cuts.size()),
                                          stays ? Cut::Type::kKept : Cut::Type::kBody};
    } else if (bracket.is_data && size >= kSmallestData && !may_be_key(closer) && !outline_.has_html_comment) {
      outline_.cuts.resize(bracket.first_cut);
      cut(bracket.inside, at_, Cut::Type::kData);
    }
    if (bracket.role == Role::kSubstitution) return template_text();
    if (closer == ')') return finish(at_ + 1, bracket.role == Role::kCondition ? Last::kCondition : Last::kParenthesis);
    if (closer == ']') return finish(at_ + 1, Last::kValue, bracket.is_data);
    finish(at_ + 1, bracket.role == Role::kBlock ? Last::kOperator : Last::kUnclear, bracket.is_data);
  }

  std::string_view text_;
  size_t at_ = 0;
  Last last_ = Last::kOperator;
  std::string_view word_;
  bool awaits_loop_ = false;  // the last word was the end of `for await`
  bool starts_line_ = true;
  size_t searched_in_vain_ = 0;
  std::vector<Bracket> open_ = {Bracket()};
  Outline outline_;
};

}  // namespace

std::optional<Outline> skim(std::string_view text) { return Skimmer(text).run(); }

ir::Ranges Outline::inert_ranges() const {
  if (!guesses.empty()) return {};
  ir::Ranges ranges = comments;
  for (const Cut& cut : cuts) {
    if (cut.type == Cut::Type::kText) ranges.emplace_back(cut.begin, cut.end);
  }
  std::ranges::inplace_merge(ranges, ranges.begin() + static_cast<ptrdiff_t>(comments.size()));
  return ranges;
}

}  // namespace pkgward::frontend::js
