#include "analyzer/frontend/python/skimmer.h"

#include <algorithm>
#include <array>

#include "analyzer/frontend/python/encoding.h"
#include "analyzer/frontend/python/literals.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::python {
namespace {

constexpr size_t kShortestCutContent = 12;
constexpr int kDeepestField = 32;
constexpr size_t kNotFound = std::string_view::npos;

constexpr std::array<bool, 256> kWordBytes = [] {
  std::array<bool, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    const size_t letter = byte | 0x20;
    table[byte] = byte >= 0x80 || byte == '_' || (byte >= '0' && byte <= '9') || (letter >= 'a' && letter <= 'z');
  }
  return table;
}();

bool is_word_byte(char byte) { return kWordBytes[static_cast<unsigned char>(byte)]; }

// Where the closing quote of a literal with no fields starts.
size_t closing_quote(std::string_view text, size_t content, std::string_view quote) {
  const char* bytes = text.data();
  const size_t size = text.size();
  const char mark = quote[0];
  const bool is_triple = quote.size() == 3;
  for (size_t at = content; at < size; ++at) {
    const char byte = bytes[at];
    if (byte == '\\') {
      at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
    } else if (byte == mark && text.substr(at).starts_with(quote)) {
      return at;
    } else if (byte == '\n' && !is_triple) {
      break;
    }
  }
  return kNotFound;
}

// Each step returns false if the source is malformed.
class Skimmer {
 public:
  Skimmer(std::string_view text, size_t begin, bool cuts_bodies, ir::Ranges* inert)
      : text_(text), at_(begin), cuts_bodies_(cuts_bodies), inert_(inert) {}

  std::optional<std::vector<Cut>> run() && {
    while (at_ < text_.size()) {
      if (!logical_line()) return std::nullopt;
    }
    if (!close_body()) return std::nullopt;
    return std::move(cuts_);
  }

 private:
  struct OpenBody {
    size_t header_indent;
    size_t begin;
    size_t earlier_cuts;
  };

  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  void cut(Cut::Kind kind, size_t begin, size_t end) {
    cuts_.push_back({kind, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)});
    if (inert_ != nullptr && (kind == Cut::Kind::kComment || kind == Cut::Kind::kContent))
      inert_->emplace_back(begin, end);
  }

  bool logical_line() {
    constexpr size_t kTabStop = 8;
    size_t indent = 0;
    for (;; ++at_) {
      const char byte = peek();
      if (byte == ' ') {
        ++indent;
      } else if (byte == '\t') {
        indent += kTabStop - indent % kTabStop;
      } else if (byte == '\f') {
        indent = 0;
      } else {
        break;
      }
    }
    // A continuation within the indentation has rules of its own.
    if (peek() == '\\') return false;
    const bool is_blank = at_ == text_.size() || peek() == '#' || peek() == '\n' || peek() == '\r';
    if (!is_blank && body_ && indent <= body_->header_indent && !close_body()) return false;
    return tokens(indent);
  }

  bool close_body() {
    if (!body_) return true;
    if (token_end_ <= body_->begin) return false;
    const auto first = cuts_.begin() + static_cast<ptrdiff_t>(body_->earlier_cuts);
    const auto last = std::find_if(first, cuts_.end(), [&](const Cut& later) { return later.begin >= token_end_; });
    cuts_.insert(cuts_.erase(first, last),
                 {Cut::Kind::kBody, static_cast<uint32_t>(body_->begin), static_cast<uint32_t>(token_end_)});
    body_.reset();
    return true;
  }

  bool tokens(size_t indent) {
    size_t brackets = 0;
    bool in_header = false;
    bool starts_statement = true;
    while (at_ < text_.size()) {
      const char byte = text_[at_];
      if (is_word_byte(byte)) {
        const size_t begin = at_;
        if (!word_or_string(0)) return false;
        const std::string_view word = text_.substr(begin, at_ - begin);
        if (word == "def") in_header = cuts_bodies_ && !body_;
        // Its colon could be taken for the header's.
        if (in_header && brackets == 0 && word == "lambda") return false;
        if (starts_statement && word == "exec" && operand_follows()) cut(Cut::Kind::kExec, begin, at_);
        starts_statement = false;
        token_end_ = at_;
        continue;
      }
      switch (byte) {
        case ' ':
        case '\t':
        case '\f':
        case '\r':
          ++at_;
          continue;
        case '#': {
          const size_t begin = at_;
          at_ = std::min(text_.find('\n', at_), text_.size());
          cut(Cut::Kind::kComment, begin, at_);
          continue;
        }
        case '\n': {
          const size_t begin = at_++;
          if (brackets == 0) return !in_header;
          while (peek() == ' ') ++at_;
          cut(Cut::Kind::kLineBreak, begin, at_);
          continue;
        }
        case '\\':
          at_ += peek(1) == '\r' ? 2 : 1;
          if (peek() != '\n') return false;
          ++at_;
          continue;
        case '"':
        case '\'':
          if (!string(quoting_at(text_.substr(at_)), 0)) return false;
          break;
        case '(':
        case '[':
        case '{':
          ++brackets;
          ++at_;
          break;
        case ')':
        case ']':
        case '}':
          if (brackets-- == 0) return false;
          ++at_;
          break;
        case '`':
        case '\0':
          return false;
        default:
          ++at_;
      }
      starts_statement = brackets == 0 && (byte == ':' || byte == ';');
      token_end_ = at_;
      if (in_header && brackets == 0 && byte == ':') {
        in_header = false;
        body_ = OpenBody{indent, at_, cuts_.size()};
      }
    }
    return brackets == 0 && !in_header;
  }

  // Whether a name or literal comes next, which in Python 3 could follow the name `exec` only as an operator.
  bool operand_follows() const {
    const std::string_view rest = text_.substr(std::min(text_.size(), text_.find_first_not_of(" \t", at_)));
    if (rest.empty() || !(is_word_byte(rest[0]) || rest[0] == '"' || rest[0] == '\'')) return false;
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_word_byte));
    static constexpr auto kOperators = std::to_array<std::string_view>({"if", "else", "in", "is", "not", "and", "or"});
    return std::ranges::find(kOperators, word) == kOperators.end();
  }

  bool word_or_string(int field_depth) {
    const size_t begin = at_;
    while (is_word_byte(peek())) ++at_;
    if (peek() != '"' && peek() != '\'') return true;
    const Quoting quoting = quoting_at(text_.substr(begin));
    if (quoting.quote.empty()) return true;
    at_ = begin;
    return string(quoting, field_depth);
  }

  bool string(const Quoting& quoting, int field_depth) {
    at_ += quoting.opening_size();
    if (quoting.formatted) return formatted_content(quoting, field_depth);
    const size_t close = closing_quote(text_, at_, quoting.quote);
    if (close == kNotFound) return false;
    if (field_depth == 0 && close - at_ >= kShortestCutContent) cut(Cut::Kind::kContent, at_, close);
    at_ = close + quoting.quote.size();
    return true;
  }

  bool formatted_content(const Quoting& quoting, int field_depth) {
    while (at_ < text_.size()) {
      const std::string_view rest = text_.substr(at_);
      if (rest.starts_with(quoting.quote)) {
        at_ += quoting.quote.size();
        return true;
      }
      if (rest[0] == '\n' && quoting.quote.size() == 1) return false;
      if (!quoting.raw && rest.starts_with("\\N{")) {
        at_ += 3;
      } else if (rest[0] == '\\' && peek(1) != '{') {
        at_ += rest.starts_with("\\\r\n") ? 3 : 2;
      } else if (rest.starts_with("{{")) {
        at_ += 2;
      } else if (text_[at_++] == '{' && !field(quoting, field_depth + 1)) {
        return false;
      }
    }
    return false;
  }

  // From just after a replacement field's `{` to just after its `}`.
  bool field(const Quoting& quoting, int depth) {
    if (depth > kDeepestField) return false;
    size_t brackets = 0;
    while (at_ < text_.size()) {
      const char byte = text_[at_];
      if (is_word_byte(byte)) {
        if (!word_or_string(depth)) return false;
      } else if (byte == '"' || byte == '\'') {
        if (!string(quoting_at(text_.substr(at_)), depth)) return false;
      } else if (byte == '#') {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else {
        ++at_;
        if (byte == ':' && brackets == 0) return format_specifier(quoting, depth);
        if (byte == '(' || byte == '[' || byte == '{') ++brackets;
        if ((byte == ')' || byte == ']' || byte == '}') && brackets-- == 0) return byte == '}';
      }
    }
    return false;
  }

  bool format_specifier(const Quoting& quoting, int depth) {
    while (at_ < text_.size()) {
      const char byte = text_[at_++];
      if (byte == '}') return true;
      if (byte == '\n' || byte == '\\' || byte == quoting.quote[0]) return false;
      if (byte == '{' && !field(quoting, depth + 1)) return false;
    }
    return false;
  }

  std::string_view text_;
  size_t at_;
  bool cuts_bodies_;
  ir::Ranges* inert_;
  size_t token_end_ = 0;
  std::optional<OpenBody> body_;
  std::vector<Cut> cuts_;
};

}  // namespace

std::optional<std::vector<Cut>> skim(std::string_view text, size_t begin, bool cuts_bodies, ir::Ranges* inert) {
  return Skimmer(text, begin, cuts_bodies, inert).run();
}

ir::Ranges inert_ranges(std::string_view source) {
  // Another encoding, or a lone CR, can end a comment where no line feed is.
  const DecodedSource decoded = decode_source(source);
  ir::Ranges ranges;
  const bool is_certain =
      !decoded.text && !decoded.undecodable && skim(source, source.size() - without_bom(source).size(), false, &ranges);
  return is_certain ? ranges : ir::Ranges();
}

std::string_view leading_literal(std::string_view block) {
  for (;;) {
    block.remove_prefix(std::min(block.size(), block.find_first_not_of(" \t\f\r\n\\")));
    if (!block.starts_with('#')) break;
    block.remove_prefix(std::min(block.size(), block.find('\n')));
  }
  const Quoting quoting = quoting_at(block);
  if (quoting.quote.empty() || quoting.formatted) return {};
  const size_t close = closing_quote(block, quoting.opening_size(), quoting.quote);
  return close == kNotFound ? std::string_view() : block.substr(0, close + quoting.quote.size());
}

}  // namespace pkgward::frontend::python
