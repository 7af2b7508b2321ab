#pragma once

#include <deque>
#include <unordered_map>

#include "analyzer/frontend/builder.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/frontend/javascript/grammar.h"
#include "analyzer/frontend/javascript/outline.h"

namespace pkgward::frontend::js {

// A text and its syntax trees. In lazy mode the parser sees only a spliced copy of the piece that is asked for, without
// the cuts of its outline. Offsets are always those of the text.
class Source {
 public:
  Source(Dialect dialect, std::string_view text, Builder& builder, const LoweringOptions& options);

  const SyntaxNode& program();
  // The node whose children are the statements of a block, which is parsed now if it was cut.
  const SyntaxNode& statements_of(const SyntaxNode& block);
  // The lowered form of an array or object that was cut, or null.
  const ir::Node* data_at(const SyntaxNode& literal) const;
  void add_gap(ir::Gap::Kind kind, const SyntaxNode& node) { gaps_.push_back({kind, node.begin, node.end}); }

  const Grammar& grammar() const { return grammar_; }
  std::string_view text() const { return text_; }
  uint64_t max_depth() const { return options_.max_depth; }
  std::optional<ir::Ranges> inert_ranges() const {
    return outline_.cuts.empty() ? std::nullopt : std::optional(outline_.inert_ranges());
  }
  const std::vector<ir::Gap>& gaps() const { return gaps_; }

 private:
  // A stretch of the text, and the index of the first cut in it.
  struct Piece {
    uint32_t begin;
    uint32_t end;
    uint32_t first_cut;
  };

  SyntaxTree parse_whole();
  SyntaxTree parse_piece(const Piece& piece);
  SyntaxTree parse_spliced(const Piece& piece, bool keeps_brackets, std::vector<uint32_t>& emptied);
  bool read_data(const Cut& cut);
  bool confirms(const SyntaxTree& tree, const Cut& cut) const;
  bool confirms_guesses(const SyntaxTree& tree) const;
  const SyntaxNode& keep(SyntaxTree tree);

  const Grammar& grammar_;
  std::string_view text_;
  Builder& builder_;
  LoweringOptions options_;
  bool can_skim_;
  Outline outline_;
  std::deque<SyntaxTree> trees_;
  // Both by the offset of the opening bracket.
  std::unordered_map<uint32_t, uint32_t> unparsed_bodies_;
  std::unordered_map<uint32_t, const ir::Node*> data_;
  std::vector<ir::Gap> gaps_;
};

}  // namespace pkgward::frontend::js
