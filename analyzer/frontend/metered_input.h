#pragma once

#include <cstdint>
#include <string_view>

struct TSParser;
struct TSTree;

namespace pkgward::frontend {

// Feeds a text to tree-sitter and counts the work that it does, never the time, so that results reproduce. When the
// budget is spent the text ends early, and what was read until then still becomes a tree.
class MeteredInput {
 public:
  explicit MeteredInput(std::string_view text);

  // The caller owns the tree. Null if even the shortened text could not be finished.
  TSTree* parse(TSParser* parser);
  // The size of the text, unless it was ended early.
  size_t reached() const { return text_.size(); }

 private:
  std::string_view read(size_t position);
  bool should_cancel(size_t position, bool recovers);

  std::string_view text_;
  uint64_t budget_;
  uint64_t work_ = 0;
};

}  // namespace pkgward::frontend
