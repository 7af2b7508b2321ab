#pragma once

// How a package's text is made harmless for each place where it is shown.

#include <string>
#include <string_view>

namespace pkgward {

// One line for a terminal or a build log: printable(), with the marks that open a CI command broken up.
std::string for_terminal(std::string_view text);
// The same for many lines. Line ends and tabs stay.
std::string lines_for_terminal(std::string_view text);
// Spells only the bytes that are no UTF-8, as \xNN.
std::string valid_utf8(std::string_view text);
// The terminal cells that printable text takes.
size_t display_width(std::string_view text);

}  // namespace pkgward
