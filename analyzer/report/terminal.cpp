#include "analyzer/report/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "analyzer/report/escape.h"
#include "analyzer/support/text.h"

namespace pkgward {

bool wants_colour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

Tone tone_of(Verdict verdict) {
  constexpr std::array kTones = {Tone::kGood, Tone::kNotice, Tone::kWarning, Tone::kDanger, Tone::kFailure};
  return kTones[static_cast<size_t>(verdict)];
}

Tone tone_of(Severity severity) {
  constexpr std::array kTones = {Tone::kDim, Tone::kNotice, Tone::kWarning, Tone::kDanger, Tone::kDanger};
  return kTones[static_cast<size_t>(severity)];
}

std::string Palette::operator()(Tone tone, std::string_view text) const {
  constexpr std::array kCodes = {"1", "2", "1;32", "1;36", "1;33", "1;31", "1;35"};
  if (!colour_ || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(tone)], text);
}

std::string Palette::badge(Verdict verdict) const {
  constexpr std::array kBadges = {"ALLOW  ", "SANDBOX", "REVIEW ", "BLOCK  ", "ERROR  "};
  return (*this)(tone_of(verdict), kBadges[static_cast<size_t>(verdict)]);
}

std::string wrapped(std::string_view text, size_t indent) {
  std::string lines;
  size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    const size_t width = display_width(word);
    if (column > indent && column + 1 + width > kTerminalColumns) {
      lines += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (column > indent) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += width;
  }
  return lines;
}

std::string with_place(std::string_view words, std::string_view place, size_t indent, const Palette& paint) {
  std::string text = wrapped(for_terminal(words), indent);
  if (place.empty()) return text;
  const std::string shown = for_terminal(place);
  const bool fits = indent + display_width(text) + 2 + display_width(shown) <= kTerminalColumns;
  return text + (fits ? "  " : '\n' + std::string(indent, ' ')) + paint(Tone::kDim, shown);
}

std::string padded(std::string_view text, size_t width) {
  return std::string(text) + std::string(width - std::min(width, display_width(text)), ' ');
}

}  // namespace pkgward
