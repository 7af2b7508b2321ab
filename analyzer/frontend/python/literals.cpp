#include "analyzer/frontend/python/literals.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>

#include "analyzer/support/text.h"

namespace pkgward::frontend::python {
namespace {

constexpr char32_t kLastCodePoint = 0x10FFFF;

// Only ASCII can spell code, commands and addresses, so every other name reads as U+FFFD.
char32_t named_character(std::string_view name) {
  static constexpr std::string_view kCharacters = " !\"#$%&'()*+,-./0123456789:;<=>?@[\\]^_`{|}~\n\n\n\t\t\r\r";
  static constexpr std::string_view kNames =
      "space,exclamation mark,quotation mark,number sign,dollar sign,percent sign,ampersand,apostrophe,"
      "left parenthesis,right parenthesis,asterisk,plus sign,comma,hyphen-minus,full stop,solidus,digit zero,"
      "digit one,digit two,digit three,digit four,digit five,digit six,digit seven,digit eight,digit nine,colon,"
      "semicolon,less-than sign,equals sign,greater-than sign,question mark,commercial at,left square bracket,"
      "reverse solidus,right square bracket,circumflex accent,low line,grave accent,left curly bracket,"
      "vertical line,right curly bracket,tilde,line feed,new line,lf,character tabulation,tab,carriage return,cr";
  static const std::vector<std::string_view> kNameList = split(kNames, ',');
  const std::string lower = lowercase(name);
  const std::string_view stem = std::string_view(lower).substr(0, lower.size() - 1);
  if (stem == "latin small letter ") return static_cast<unsigned char>(lower.back());
  if (stem == "latin capital letter ") return std::toupper(static_cast<unsigned char>(lower.back()));
  const auto found = std::ranges::find(kNameList, lower);
  return found == kNameList.end() ? U'\uFFFD' : static_cast<unsigned char>(kCharacters[found - kNameList.begin()]);
}

struct Escape {
  char32_t code_point;
  size_t size;
};

// `rest` follows a backslash and is not empty.
std::optional<Escape> read_escape(std::string_view rest, bool in_bytes) {
  static constexpr std::string_view kLetters = "\\'\"abfnrtv";
  static constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const char letter = rest[0];
  if (const size_t found = kLetters.find(letter); found != std::string_view::npos) {
    return Escape{static_cast<char32_t>(kMeanings[found]), 1};
  }
  uint32_t value = 0;
  if (letter >= '0' && letter <= '7') {
    const char* end = std::from_chars(rest.data(), rest.data() + std::min<size_t>(rest.size(), 3), value, 8).ptr;
    return Escape{value, static_cast<size_t>(end - rest.data())};
  }
  if (in_bytes && letter != 'x') return std::nullopt;
  if (rest.starts_with("N{")) {
    constexpr size_t kLongestName = 128;
    const size_t close = rest.substr(0, kLongestName).find('}');
    if (close == std::string_view::npos) return std::nullopt;
    return Escape{named_character(rest.substr(2, close - 2)), close + 1};
  }
  if (letter != 'x' && letter != 'u' && letter != 'U') return std::nullopt;
  size_t size = 3;
  if (letter != 'x') size = letter == 'u' ? 5 : 9;
  if (rest.size() < size) return std::nullopt;
  const char* end = rest.data() + size;
  if (std::from_chars(rest.data() + 1, end, value, 16).ptr != end || value > kLastCodePoint) return std::nullopt;
  return Escape{value, size};
}

}  // namespace

Quoting quoting_at(std::string_view text) {
  Quoting quoting;
  for (size_t i = 0; i < text.size() && i <= 2; ++i) {
    if (text[i] == '"' || text[i] == '\'') {
      const bool is_triple = i + 2 < text.size() && text[i + 1] == text[i] && text[i + 2] == text[i];
      quoting.prefix_size = i;
      quoting.quote = text.substr(i, is_triple ? 3 : 1);
      return quoting;
    }
    switch (std::tolower(static_cast<unsigned char>(text[i]))) {
      case 'r':
        quoting.raw = true;
        break;
      case 'b':
        quoting.bytes = true;
        break;
      case 'f':
      case 't':
        quoting.formatted = true;
        break;
      case 'u':
        break;
      default:
        return {};
    }
  }
  return {};
}

void StringValue::append(std::string_view content, const Quoting& quoting) {
  for (size_t i = 0; i < content.size(); ++i) {
    const char byte = content[i];
    if (byte != '\\' && byte != '\r' && byte != '{' && byte != '}') {
      text += byte;
      continue;
    }
    const std::string_view rest = content.substr(i + 1);
    if (byte == '\r' && rest.starts_with('\n')) continue;
    if (byte != '\\' || quoting.raw || rest.empty()) {
      text += byte;
      if (quoting.formatted && (byte == '{' || byte == '}') && rest.starts_with(byte)) ++i;
    } else if (rest.starts_with('\n') || rest.starts_with("\r\n")) {
      i += rest[0] == '\r' ? 2 : 1;
    } else if (const std::optional<Escape> escape = read_escape(rest, quoting.bytes)) {
      if (escape->code_point < 0x80 && std::isalnum(static_cast<int>(escape->code_point)) != 0) ++escaped_alphanumerics;
      if (quoting.bytes) {
        text += static_cast<char>(escape->code_point);
      } else {
        append_utf8(text, escape->code_point);
      }
      i += escape->size;
    } else {
      text += byte;
    }
  }
}

double number_value(std::string_view literal) {
  std::string digits = lowercase(literal);
  std::erase(digits, '_');
  const bool is_old_octal = digits.starts_with('0') && digits.find_first_not_of("01234567l") == std::string::npos;
  if (!is_old_octal && !digits.starts_with("0o") && !digits.starts_with("0b")) {
    return std::strtod(digits.c_str(), nullptr);
  }
  const double base = digits.starts_with("0b") ? 2 : 8;
  double value = 0;
  for (const char digit : digits) {
    if (digit >= '0' && digit <= '9') value = value * base + (digit - '0');
  }
  return value;
}

std::string normalized_name(std::string_view name) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), static_cast<utf8proc_ssize_t>(name.size()),
                   &mapped, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(name) : std::string(reinterpret_cast<const char*>(mapped), static_cast<size_t>(size));
}

}  // namespace pkgward::frontend::python
