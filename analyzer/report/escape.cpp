#include "analyzer/report/escape.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// GitHub obeys "::name" after any leading white space, Unicode's too. A word may come to open a line by wrapping.
bool opens_colon_command(std::string_view text, size_t at) {
  return text.substr(at).starts_with("::") &&
         (at == 0 || text[at - 1] == ' ' || static_cast<unsigned char>(text[at - 1]) >= 0x80);
}

// "##[name]", "##vso[" and "##teamcity[" are obeyed anywhere in a line.
bool opens_hash_command(std::string_view text, size_t at) {
  if (!text.substr(at).starts_with("##")) return false;
  const std::string rest = lowercase(text.substr(at + 2, 9));
  return rest.starts_with('[') || rest.starts_with("vso[") || rest == "teamcity[";
}

size_t longest_backtick_run(std::string_view text) {
  size_t longest = 0;
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return longest;
}

}  // namespace

std::string for_terminal(std::string_view text) {
  const std::string plain = printable(text);
  std::string safe;
  for (size_t at = 0; at < plain.size(); ++at) {
    if (opens_colon_command(plain, at) || opens_hash_command(plain, at)) {
      safe += fmt::format("\\x{:02x}", plain[at]);
    } else {
      safe += plain[at];
    }
  }
  return safe;
}

std::string lines_for_terminal(std::string_view text) {
  std::string safe;
  for (size_t end = text.find_first_of("\t\n"); end != std::string_view::npos; end = text.find_first_of("\t\n")) {
    const bool crlf = text[end] == '\n' && end > 0 && text[end - 1] == '\r';
    safe += for_terminal(text.substr(0, crlf ? end - 1 : end)) + text[end];
    text.remove_prefix(end + 1);
  }
  return safe + for_terminal(text);
}

std::string markdown_code(std::string_view text) {
  // A backslash before the bar's own escape would undo it in some renderers.
  const std::string code = replace_all(replace_all(for_terminal(text), "\\|", "\\x5c|"), "|", "\\|");
  if (code.empty()) return "";
  const std::string ticks(longest_backtick_run(code) + 1, '`');
  return ticks.size() == 1 ? ticks + code + ticks : fmt::format("{0} {1} {0}", ticks, code);
}

std::string markdown_block(std::string_view lines, std::string_view language) {
  const std::string fence(std::max<size_t>(longest_backtick_run(lines) + 1, 3), '`');
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, lines, lines.ends_with('\n') ? "" : "\n");
}

std::string uri_path(std::string_view path) {
  std::string encoded;
  for (const char c : valid_utf8(path)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || std::string_view("-._~/").find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  std::string valid;
  while (!text.empty()) {
    utf8proc_int32_t code_point = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code_point);
    if (size < 0) {
      valid += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      valid += text.substr(0, static_cast<size_t>(size));
    }
    text.remove_prefix(size < 0 ? 1 : static_cast<size_t>(size));
  }
  return valid;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  for (size_t at = 0; at < text.size();) {
    width += static_cast<size_t>(utf8proc_charwidth(static_cast<utf8proc_int32_t>(next_code_point(text, at))));
  }
  return width;
}

}  // namespace pkgward
