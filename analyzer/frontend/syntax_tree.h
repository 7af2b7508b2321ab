#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

struct TSLanguage;
struct TSTree;

namespace pkgward::frontend {

// A node of a SyntaxTree. Nodes lie in pre-order, so a subtree is a run of them.
struct SyntaxNode {
  uint16_t symbol = 0;
  uint16_t field = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t size : 30 = 1;  // of its subtree, itself included
  uint32_t named : 1 = 0;
  uint32_t faulty : 1 = 0;  // an ERROR or MISSING node

  bool operator==(const SyntaxNode&) const = default;

  class Iterator {
   public:
    Iterator(const SyntaxNode* node, const SyntaxNode* end, bool named_only)
        : node_(node), end_(end), named_only_(named_only) {
      skip_unnamed();
    }
    const SyntaxNode& operator*() const { return *node_; }
    Iterator& operator++() {
      node_ += node_->size;
      skip_unnamed();
      return *this;
    }
    bool operator==(const Iterator& other) const { return node_ == other.node_; }
    Iterator begin() const { return *this; }
    Iterator end() const { return {end_, end_, false}; }

   private:
    void skip_unnamed() {
      while (named_only_ && node_ != end_ && node_->named == 0) node_ += node_->size;
    }

    const SyntaxNode* node_;
    const SyntaxNode* end_;
    bool named_only_;
  };

  Iterator children() const { return {this + 1, this + size, false}; }
  Iterator named_children() const { return {this + 1, this + size, true}; }
  // The first child in that field, or null.
  const SyntaxNode* child(uint16_t field_id) const;
  const SyntaxNode* first_named() const;
  std::span<const SyntaxNode> subtree() const { return {this, size}; }
};

// From `position` on, a spliced copy lies `distance` bytes before the text that it was made from.
struct Shift {
  uint32_t position = 0;
  uint32_t distance = 0;
};

// A tree-sitter tree, in an array that is quick to read. Comments are left out. The parser's work is bounded in
// proportion to the source, and what it did not reach is one more fault.
class SyntaxTree {
 public:
  // `base` is added to every offset, for a piece of a larger text.
  SyntaxTree(const TSLanguage* language, std::string_view source, uint32_t base = 0);

  // Turns offsets in a spliced copy into those of the original. The shifts are in order, and the first is at 0.
  void restore_offsets(std::span<const Shift> shifts);

  const SyntaxNode& root() const { return nodes_.front(); }
  // The ERROR and MISSING nodes.
  const std::vector<const SyntaxNode*>& faults() const { return faults_; }

 private:
  void copy_nodes(const TSTree* tree, uint32_t base);

  std::vector<SyntaxNode> nodes_;
  std::vector<const SyntaxNode*> faults_;
};

// 0 if the grammar has no such field.
uint16_t field_id(const TSLanguage* language, std::string_view name);
// The name of each named symbol by its id; empty for tokens.
std::vector<std::string_view> symbol_names(const TSLanguage* language);

// Maps a grammar's named symbols to whatever a front end dispatches on. Other symbols give Entry{}.
template <typename Entry>
class SymbolMap {
 public:
  SymbolMap(const TSLanguage* language, std::initializer_list<std::pair<std::string_view, Entry>> rows) {
    for (const std::string_view name : symbol_names(language)) {
      Entry& entry = entries_.emplace_back();
      for (const auto& row : rows) {
        if (row.first == name) entry = row.second;
      }
    }
  }
  Entry operator[](const SyntaxNode& node) const {
    return node.symbol < entries_.size() ? entries_[node.symbol] : Entry{};
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace pkgward::frontend
