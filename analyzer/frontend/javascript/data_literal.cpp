#include "analyzer/frontend/javascript/data_literal.h"

#include <algorithm>

#include "analyzer/frontend/javascript/literals.h"
#include "analyzer/frontend/javascript/tokens.h"

namespace pkgward::frontend::js {
namespace {

constexpr size_t kDeepestData = 24;

bool is_plain_number(std::string_view token) {
  if (token.size() > 2 && token.starts_with("0x"))
    return token.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string_view::npos;
  const auto skip_digits = [&] {
    const size_t count = std::min(token.find_first_not_of("0123456789"), token.size());
    token.remove_prefix(count);
    return count != 0;
  };
  const auto skip = [&](std::string_view any_of) {
    const bool found = !token.empty() && any_of.find(token[0]) != std::string_view::npos;
    token.remove_prefix(found ? 1 : 0);
    return found;
  };
  const bool has_whole_part = skip_digits();
  if (skip(".") ? !skip_digits() : !has_whole_part) return false;
  if (!skip("eE")) return token.empty();
  skip("+-");
  return skip_digits() && token.empty();
}

class DataReader {
 public:
  DataReader(std::string_view text, uint32_t begin, Builder& builder) : text_(text), at_(begin), build_(builder) {}

  // Brackets with nothing else in them may be a pattern.
  const ir::Node* read() {
    const ir::Node* node = value(0);
    return has_scalar_ ? node : nullptr;
  }

 private:
  const ir::Node* value(size_t depth) {
    const char first = next();
    const uint32_t begin = at_;
    if (first == '[' || first == '{') return depth < kDeepestData ? collection(first == '{', depth + 1) : nullptr;
    has_scalar_ = true;
    if (first == '-' || first == '!') {
      ++at_;
      const ir::Node* operand = number();
      if (operand == nullptr) return nullptr;
      return first == '-' ? build_.number(begin, -operand->number)
                          : build_.operation(ir::Op::kUnary, ir::Operator::kNot, begin, {operand});
    }
    if (!starts_word(first)) return scalar();
    const std::string_view word = take(word_end(text_, at_));
    if (word == "null") return build_.make(ir::Op::kNull, begin);
    return word == "true" || word == "false" ? build_.number(begin, word == "true" ? 1 : 0, ir::Op::kBool) : nullptr;
  }

  static bool starts_word(char c) { return is_word_byte(c) && !is_digit(c); }

  std::string_view take(size_t end) {
    const std::string_view token = text_.substr(at_, end - at_);
    at_ += static_cast<uint32_t>(token.size());
    return token;
  }

  // Moves to the next token and gives its first byte.
  char next() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
        ++at_;
      } else if (c == '/' && text_.substr(at_, 2) == "//") {
        take(line_end(text_, at_));
      } else if (c == '/' && text_.substr(at_, 2) == "/*") {
        take(block_comment_end(text_, at_));
      } else {
        return c;
      }
    }
    return '\0';
  }

  bool accept(char wanted) {
    if (next() != wanted) return false;
    ++at_;
    return true;
  }

  const ir::Node* number() {
    next();
    const uint32_t begin = at_;
    const std::string_view token = take(number_end(text_, at_));
    return is_plain_number(token) ? build_.number(begin, number_value(token)) : nullptr;
  }

  const ir::Node* scalar() {
    const char first = next();
    if (first != '"' && first != '\'') return number();
    const uint32_t begin = at_;
    const size_t end = string_end(text_, at_);
    return end == kUnclosed ? nullptr : cooked_text(build_, begin, take(end).substr(1, end - begin - 2));
  }

  const ir::Node* field(size_t depth) {
    const bool is_name = starts_word(next());
    const uint32_t begin = at_;
    const ir::Node* key = is_name ? cooked_text(build_, begin, take(word_end(text_, at_))) : scalar();
    const ir::Node* content = key != nullptr && accept(':') ? value(depth) : nullptr;
    return content == nullptr ? nullptr : build_.make(ir::Op::kPair, begin, {key, content});
  }

  const ir::Node* collection(bool is_record, size_t depth) {
    const uint32_t begin = at_++;
    const char closer = is_record ? '}' : ']';
    const size_t first = items_.size();
    while (!accept(closer)) {
      const bool is_hole = !is_record && next() == ',';
      const ir::Node* item = is_hole ? build_.none() : is_record ? field(depth) : value(depth);
      if (item == nullptr || (!accept(',') && next() != closer)) return nullptr;
      items_.push_back(item);
    }
    const ir::Node* node =
        build_.make(is_record ? ir::Op::kRecord : ir::Op::kList, begin, std::span(items_).subspan(first));
    items_.resize(first);
    return node;
  }

  std::string_view text_;
  uint32_t at_;
  Builder& build_;
  bool has_scalar_ = false;
  Operands items_;  // of all the open collections
};

}  // namespace

const ir::Node* read_data_literal(std::string_view text, uint32_t begin, Builder& builder) {
  return DataReader(text, begin, builder).read();
}

}  // namespace pkgward::frontend::js
