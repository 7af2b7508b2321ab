#pragma once

#include <string>
#include <string_view>

#include "analyzer/support/terms.h"

namespace pkgward {

// Fixed, so that the same input gives the same bytes in any window.
constexpr size_t kTerminalColumns = 110;

// True if the file descriptor is a terminal that shows colour, and NO_COLOR is unset or empty.
bool wants_colour(int descriptor);

enum class Tone : uint8_t { kBold, kDim, kGood, kNotice, kWarning, kDanger, kFailure };

Tone tone_of(Verdict verdict);
Tone tone_of(Severity severity);

class Palette {
 public:
  explicit Palette(bool colour) : colour_(colour) {}

  // `text` must be escaped already.
  std::string operator()(Tone tone, std::string_view text) const;
  // In capitals, padded to one width.
  std::string badge(Verdict verdict) const;

 private:
  bool colour_;
};

// Breaks escaped text into lines between words. The first line goes on from column `indent`, and the others start
// there.
std::string wrapped(std::string_view text, size_t indent);
// Escapes and wraps the words, and puts the place after them, or below them if it does not fit.
std::string with_place(std::string_view words, std::string_view place, size_t indent, const Palette& paint);
// Escaped text, filled with spaces to `width` cells.
std::string padded(std::string_view text, size_t width);

}  // namespace pkgward
