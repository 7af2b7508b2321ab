#pragma once

#include <deque>

#include "analyzer/frontend/builder.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/frontend/javascript/grammar.h"

namespace pkgward::frontend::js {

class Source {
 public:
  Source(Dialect dialect, std::string_view text, Builder&, const LoweringOptions& options)
      : grammar_(Grammar::of(dialect)), text_(text), options_(options) {}

  const SyntaxNode& program() {
    const SyntaxTree& tree = trees_.emplace_back(grammar_.language, text_);
    for (const SyntaxNode* fault : tree.faults()) add_gap(ir::Gap::Kind::kSyntaxError, *fault);
    return tree.root();
  }
  const SyntaxNode& statements_of(const SyntaxNode& body) { return body; }
  const ir::Node* data_at(const SyntaxNode&) const { return nullptr; }
  void add_gap(ir::Gap::Kind kind, const SyntaxNode& node) { gaps_.push_back({kind, node.begin, node.end}); }

  const Grammar& grammar() const { return grammar_; }
  std::string_view text() const { return text_; }
  uint64_t max_depth() const { return options_.max_depth; }
  const std::vector<ir::Gap>& gaps() const { return gaps_; }

 private:
  const Grammar& grammar_;
  std::string_view text_;
  LoweringOptions options_;
  std::deque<SyntaxTree> trees_;
  std::vector<ir::Gap> gaps_;
};

}  // namespace pkgward::frontend::js
