#pragma once

#include <optional>
#include <vector>

#include "analyzer/frontend/python/skimmer.h"
#include "analyzer/frontend/syntax_tree.h"

namespace pkgward::frontend::python {

// The syntax tree of a file or of one function's body, parsed from a copy with the skimmer's cuts left out.
class ParsedRange {
 public:
  // `inert` gets its comments and long strings, if it can be skimmed.
  static ParsedRange file(std::string_view text, bool lazy, std::optional<ir::Ranges>& inert);
  // The tree is that of a `def` with this body.
  static ParsedRange body(std::string_view text, const Cut& body);

  const SyntaxTree& tree() const { return tree_; }
  // Where an offset of the tree lies in the file.
  uint32_t original(uint32_t offset) const;
  // The body that was left out where this block stands, or null.
  const Cut* body_cut_at(const SyntaxNode& block) const;

 private:
  struct Splice {
    Cut cut;
    uint32_t begin;  // of what stands in for it in the copy
    uint32_t end;
  };

  ParsedRange(std::string_view text, uint32_t begin, std::string_view header, const std::vector<Cut>& cuts);
  SyntaxTree parse_copy(std::string_view text, uint32_t begin, std::string_view header, const std::vector<Cut>& cuts);

  std::vector<Splice> splices_;
  mutable size_t recent_ = 0;  // the splice before the offset that was asked for last
  SyntaxTree tree_;
};

}  // namespace pkgward::frontend::python
