#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/ir/unit.h"

namespace pkgward::frontend::js {

// A piece of source that the parser need not see.
struct Cut {
  enum class Type : uint8_t {
    kBlank,      // a comment, or white space that the grammar mishandles
    kLineBreak,  // the same, when it ends a line
    kInitial,    // the first letter of a name that the grammar would take for a keyword
    kText,       // the inside of a string, or a template's text
    kBody,       // the inside of what looks like a function's braces
    kData,       // the inside of an array or object that seems to hold only literals
    kKept,       // was one of the last two, but has to be parsed in place
  };

  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t next = 0;  // the index of the first cut that is not inside this one
  Type type = Type::kBlank;
};

// A slash that only a parser can tell from the other kind. No body around it is cut, so the first parse checks it.
struct Guess {
  uint32_t offset = 0;
  bool is_regex = false;
};

struct Outline {
  std::vector<Cut> cuts;  // by where they begin
  std::vector<Guess> guesses;
  ir::Ranges comments;
  bool has_html_comment = false;

  // The comments and texts. Empty if they rest on a guess.
  ir::Ranges inert_ranges() const;
};

// One pass over the tokens of JavaScript. Nothing for JSX, or for text whose tokens or brackets do not close.
std::optional<Outline> skim(std::string_view text);

}  // namespace pkgward::frontend::js
