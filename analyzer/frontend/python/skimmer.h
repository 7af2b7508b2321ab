#pragma once

// Finds the parts of Python source that the parser need not see, in one pass over its bytes.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/ir/unit.h"

namespace pkgward::frontend::python {

struct Cut {
  enum class Kind : uint8_t {
    kBody,       // of a `def`, from just after its colon to the end of its last token
    kComment,    // without its line break
    kLineBreak,  // inside brackets, where the grammar can mistake it for the end of a block
    kContent,    // of a long string literal that is no f-string
    kExec,       // the keyword of Python 2's statement, which the grammar knows only before a name or a literal
  };

  Kind kind;
  uint32_t begin;
  uint32_t end;
};

// The cuts from `begin` to the end of `text`, in order. With `cuts_bodies`, each outermost `def` body is one cut.
// Nothing if the source is malformed, so that only a parser can tell its structure.
// `inert` gets the comments and contents, those in bodies too.
std::optional<std::vector<Cut>> skim(std::string_view text, size_t begin, bool cuts_bodies,
                                     ir::Ranges* inert = nullptr);

ir::Ranges inert_ranges(std::string_view source);

// The string literal that a block starts with, if it is no f-string; else empty.
std::string_view leading_literal(std::string_view block);

}  // namespace pkgward::frontend::python
