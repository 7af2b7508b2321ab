#include <algorithm>
#include <charconv>
#include <utility>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Gyp hands its files to Python's eval. This reads the literals alone, so a file that it accepts runs no code.
class PythonLiteral {
 public:
  PythonLiteral(std::string_view text, Document& document)
      : text_(text), at_(text.size() - without_bom(text).size()), document_(document) {}

  Setting whole() {
    Setting root = value(0);
    if (next() != '\0' || at_ != text_.size()) refuse();
    return root;
  }

 private:
  [[noreturn]] void refuse() const {
    throw Error("line {} is not a plain Python literal", std::ranges::count(text_.substr(0, at_), '\n') + 1);
  }

  // The next character that is neither space nor comment.
  char next() {
    while (at_ < text_.size()) {
      if (text_[at_] == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (contains(" \t\r\n\f\\", text_.substr(at_, 1))) {
        ++at_;
      } else {
        return text_[at_];
      }
    }
    return '\0';
  }

  bool take(char wanted) {
    if (next() != wanted) return false;
    ++at_;
    return true;
  }

  bool at_string() {
    const size_t prefix = next() == 'r' ? 1 : 0;
    const std::string_view quote = text_.substr(at_ + prefix, 1);
    return quote == "'" || quote == "\"";
  }

  Setting value(size_t depth) {
    if (depth == kDeepestSetting) throw Error("it nests more than {} levels deep", kDeepestSetting);
    if (take('{')) return container(Setting::Kind::kTable, '}', depth);
    if (take('[')) return container(Setting::Kind::kList, ']', depth);
    if (take('(')) {
      Setting tuple = container(Setting::Kind::kList, ')', depth);
      return tuple.items.size() == 1 ? std::move(tuple.items.front()) : std::move(tuple);
    }
    if (!at_string()) return scalar();
    Setting joined{.kind = Setting::Kind::kText, .offset = static_cast<uint32_t>(at_ + 1)};
    while (at_string() || (take('+') && at_string())) append_string(joined.text);
    if (next() != 'a' || !text_.substr(at_).starts_with("and")) return joined;
    at_ += 3;
    Setting right = value(depth + 1);
    return joined.text.empty() ? std::move(joined) : std::move(right);
  }

  Setting scalar() {
    size_t end = std::min(text_.find_first_not_of("-0123456789.", at_), text_.size());
    for (const std::string_view word : {"True", "False", "None"}) {
      if (text_.substr(at_).starts_with(word)) end = at_ + word.size();
    }
    if (end == at_) refuse();
    const size_t start = std::exchange(at_, end);
    return {.kind = Setting::Kind::kScalar, .text = std::string(text_.substr(start, end - start))};
  }

  Setting container(Setting::Kind kind, char closer, size_t depth) {
    Setting setting{.kind = kind, .offset = static_cast<uint32_t>(at_ - 1)};
    while (!take(closer)) {
      Setting item = value(depth + 1);
      if (setting.is_table()) {
        if (!take(':')) refuse();
        std::string key = std::move(item.text);
        item = value(depth + 1);
        item.key = std::move(key);
      }
      setting.items.push_back(std::move(item));
      if (!take(',') && next() != closer) refuse();
    }
    if (setting.is_table()) document_.seal(setting);
    return setting;
  }

  void append_string(std::string& out) {
    const bool raw = take('r');
    std::string quote(3, text_[at_]);
    if (!text_.substr(at_).starts_with(quote)) quote.resize(1);
    for (at_ += quote.size(); !text_.substr(at_).starts_with(quote);) {
      if (at_ + 1 >= text_.size()) refuse();
      if (text_[at_] != '\\') {
        out += text_[at_++];
      } else if (raw) {
        out += text_.substr(at_, 2);
        at_ += 2;
      } else {
        append_escape(out);
      }
    }
    at_ += quote.size();
  }

  void append_escape(std::string& out) {
    constexpr std::string_view kLetters = "abfnrtv\\'\"";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"";
    const char letter = text_[++at_];
    if (letter >= '0' && letter <= '7') return append_numbered(out, 3, 8);
    ++at_;
    if (letter == 'x') return append_numbered(out, 2, 16);
    if (letter == 'u') return append_numbered(out, 4, 16);
    if (letter == 'U') return append_numbered(out, 8, 16);
    if (letter == 'N') refuse();  // a character by its Unicode name could spell anything
    if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
      out += kMeanings[known];
    } else if (letter == '\r') {
      if (text_.substr(at_).starts_with('\n')) ++at_;
    } else if (letter != '\n') {
      out.append({'\\', letter});
    }
  }

  void append_numbered(std::string& out, size_t most_digits, int base) {
    const std::string_view digits = text_.substr(at_, most_digits);
    uint32_t code_point = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code_point, base);
    if (error != std::errc() || code_point > 0x10FFFF) refuse();
    at_ += end - digits.data();
    append_utf8(out, code_point);
  }

  std::string_view text_;
  size_t at_;
  Document& document_;
};

}  // namespace

void parse_gyp_document(std::string_view text, Document& document) {
  document.root = PythonLiteral(text, document).whole();
}

}  // namespace pkgward
