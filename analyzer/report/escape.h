#pragma once

// How a package's text is made harmless for each place where it is shown.

#include <string>
#include <string_view>

namespace pkgward {

// One line for a terminal or a build log: printable(), with the marks that open a CI command broken up.
std::string for_terminal(std::string_view text);
// The same for many lines. Line ends and tabs stay.
std::string lines_for_terminal(std::string_view text);
// A code span, in which Markdown makes no link, mention or markup. It is also safe in a table's cell.
std::string markdown_code(std::string_view text);
// A fenced block around text that is escaped for a terminal.
std::string markdown_block(std::string_view lines, std::string_view language);
// Percent-encodes all but unreserved characters and slashes.
std::string uri_path(std::string_view path);
// Spells only the bytes that are no UTF-8, as \xNN.
std::string valid_utf8(std::string_view text);
// The terminal cells that printable text takes.
size_t display_width(std::string_view text);

}  // namespace pkgward
