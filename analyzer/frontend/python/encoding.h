#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pkgward::frontend::python {

// A file as Python's tokenizer sees it: decoded as its coding declaration says, with a lone CR as a line feed.
struct DecodedSource {
  std::optional<std::string> text;  // nothing if that is the file itself
  std::string transcoded_from;      // the declared encoding, if it changed the text
  bool undecodable = false;         // the encoding is unknown, or the file is not in it
};

DecodedSource decode_source(std::string_view source);
// Converters are shared objects, which a process that may open no file must have loaded before.
void load_charsets();
// Whether a converter could not be opened at some time.
bool missed_charset();

}  // namespace pkgward::frontend::python
