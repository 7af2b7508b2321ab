#include "analyzer/frontend/javascript/literals.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "analyzer/support/text.h"

namespace pkgward::frontend::js {
namespace {

constexpr int kEscapesOfConcealment = 4;
constexpr char32_t kLastCodePoint = 0x10FFFF;

std::optional<char32_t> take_digits(std::string_view raw, size_t& at, size_t most, int base) {
  const std::string_view digits = raw.substr(at, most);
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || value > kLastCodePoint) return std::nullopt;
  at += end - digits.data();
  return value;
}

// `at` is just past the backslash. A line continuation gives nothing.
std::optional<char32_t> take_escape(std::string_view raw, size_t& at) {
  if (raw[at] >= '0' && raw[at] <= '7') return take_digits(raw, at, raw[at] <= '3' ? 3 : 2, 8);
  const char32_t letter = next_code_point(raw, at);
  if (letter == '\r' && raw.substr(at).starts_with('\n')) ++at;
  if (letter == '\r' || letter == '\n' || letter == 0x2028 || letter == 0x2029) return std::nullopt;
  if (letter == 'u' && raw.substr(at).starts_with('{')) {
    const auto value = take_digits(raw, ++at, raw.size(), 16);
    if (raw.substr(at).starts_with('}')) ++at;
    return value;
  }
  if (letter == 'u' || letter == 'x') return take_digits(raw, at, letter == 'u' ? 4 : 2, 16).value_or(letter);
  const size_t control = std::u32string_view(U"bfnrtv").find(letter);
  return control == std::u32string_view::npos ? letter : U"\b\f\n\r\t\v"[control];
}

bool is_letter_or_digit(char32_t c) { return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

struct Cooked {
  std::string text;
  int escaped_letters = 0;
};

Cooked cook(std::string_view raw) {
  Cooked cooked;
  cooked.text.reserve(raw.size());
  for (size_t at = 0; at < raw.size();) {
    const char byte = raw[at++];
    if (byte == '\r') {
      if (!raw.substr(at).starts_with('\n')) cooked.text += '\n';
    } else if (byte != '\\' || at == raw.size()) {
      cooked.text += byte;
    } else if (const size_t begin = at; auto value = take_escape(raw, at)) {
      if (*value >= 0xD800 && *value < 0xDC00 && raw.substr(at).starts_with("\\u")) {
        size_t next = at + 1;
        if (const char32_t low = take_escape(raw, next).value_or(0); low >= 0xDC00 && low < 0xE000) {
          value = 0x10000 + ((*value - 0xD800) << 10) + (low - 0xDC00);
          at = next;
        }
      }
      if (at > begin + 1 && is_letter_or_digit(*value)) ++cooked.escaped_letters;
      append_utf8(cooked.text, *value);
    }
  }
  return cooked;
}

int base_of(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  switch (digits[1] | 0x20) {
    case 'x':
      return 16;
    case 'o':
      return 8;
    case 'b':
      return 2;
    default:
      return digits.find_first_not_of("01234567") == std::string_view::npos ? 8 : 10;
  }
}

}  // namespace

ir::Node* cooked_text(Builder& builder, uint32_t offset, std::string_view raw) {
  if (raw.find('\\') == std::string_view::npos && raw.find('\r') == std::string_view::npos) {
    ir::Node* node = builder.make(ir::Op::kText, offset);
    node->text = raw;
    return node;
  }
  const Cooked cooked = cook(raw);
  return flagged(builder.text(offset, cooked.text), cooked.escaped_letters >= kEscapesOfConcealment ? ir::kEscaped : 0);
}

Symbol identifier_name(Builder& builder, std::string_view raw) {
  return raw.find('\\') == std::string_view::npos ? builder.intern(raw) : builder.intern(cook(raw).text);
}

double number_value(std::string_view raw) {
  std::string digits(raw);
  std::erase_if(digits, [](char c) { return c == '_' || c == 'n'; });
  double value = 0;
  if (const int base = base_of(digits); base != 10) {
    // Wide enough that 64 bits are rounded only once.
    long double exact = 0;
    for (const char digit : std::string_view(digits).substr(digits[1] > '9' ? 2 : 1)) {
      exact = exact * base + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return static_cast<double>(exact);
  }
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc::result_out_of_range) {
    return contains(digits, "-") || digits.starts_with("0.") ? 0 : std::numeric_limits<double>::infinity();
  }
  return value;
}

}  // namespace pkgward::frontend::js
