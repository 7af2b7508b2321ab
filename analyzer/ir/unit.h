#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/ir/ir.h"

namespace pkgward::ir {

// Source that was not lowered faithfully.
struct Gap {
  enum class Kind : uint8_t { kSyntaxError, kTooDeep, kUnknownEncoding };

  Kind kind = Kind::kSyntaxError;
  uint32_t begin = 0;
  uint32_t end = 0;
};

// Where pieces of a text begin and end.
using Ranges = std::vector<std::pair<uint32_t, uint32_t>>;

// One lowered file or piece of text. It owns its nodes.
class Unit {
 public:
  virtual ~Unit() = default;

  // What offsets refer to: the source, or its decoded form if it declares an encoding.
  virtual std::string_view text() const = 0;
  // A kBlock, which yields the value of a final expression statement, as `eval` does.
  virtual const Node& top_level() = 0;
  // Parses and lowers the body on first use. An arrow's or lambda's expression is inside a kReturn.
  virtual const Node& body(const Function& function) = 0;
  // Grows as bodies are lowered.
  virtual const std::vector<Gap>& gaps() const = 0;
  // Its comments and the insides of its strings, if they were found on the way. It gives them once.
  virtual std::optional<Ranges> take_inert_ranges() { return std::nullopt; }
  // The encoding that a Python file declares, if that changed its text; else empty.
  virtual std::string_view transcoded_from() const { return {}; }
};

// Checks operand counts and kinds, in every function too. Returns the first fault, or nothing.
std::string verify(Unit& unit);

}  // namespace pkgward::ir
