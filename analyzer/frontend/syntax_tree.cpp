#include "analyzer/frontend/syntax_tree.h"

#include <tree_sitter/api.h>

#include <algorithm>
#include <memory>

#include "analyzer/frontend/metered_input.h"
#include "analyzer/frontend/parser_arena.h"
#include "analyzer/frontend/table_parser.h"

namespace pkgward::frontend {

const SyntaxNode* SyntaxNode::child(uint16_t field_id) const {
  if (field_id == 0) return nullptr;
  for (const SyntaxNode& node : children()) {
    if (node.field == field_id) return &node;
  }
  return nullptr;
}

const SyntaxNode* SyntaxNode::first_named() const {
  const Iterator first = named_children();
  return first == first.end() ? nullptr : &*first;
}

SyntaxTree::SyntaxTree(const TSLanguage* language, std::string_view source, uint32_t base) {
  const ParserArena arena;
  nodes_ = parse_by_tables(language, source, base);
  if (!nodes_.empty()) return;
  const std::unique_ptr<TSParser, void (*)(TSParser*)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(), language);
  MeteredInput input(source);
  const TSTree* tree = input.parse(parser.get());
  if (tree != nullptr) {
    copy_nodes(tree, base);
  } else {
    nodes_.push_back({.begin = base, .end = base, .named = 1});
  }
  const auto reached = static_cast<uint32_t>(tree != nullptr ? input.reached() : 0);
  const auto size = static_cast<uint32_t>(source.size());
  if (reached < size) nodes_.push_back({.begin = base + reached, .end = base + size, .faulty = 1});
  if (reached == size && tree != nullptr && !ts_node_has_error(ts_tree_root_node(tree))) return;
  for (const SyntaxNode& node : nodes_) {
    if (node.faulty != 0) faults_.push_back(&node);
  }
}

void SyntaxTree::restore_offsets(std::span<const Shift> shifts) {
  auto current = shifts.begin();
  for (SyntaxNode& node : nodes_) {
    while (current + 1 != shifts.end() && current[1].position <= node.begin) ++current;
    // What ends where something was cut out does not include it.
    auto last = current;
    if (last + 1 != shifts.end() && last[1].position < node.end) {
      last = std::ranges::lower_bound(last, shifts.end(), node.end, {}, &Shift::position) - 1;
    }
    node.begin += current->distance;
    node.end += last->distance;
  }
}

void SyntaxTree::copy_nodes(const TSTree* tree, uint32_t base) {
  TSTreeCursor cursor = ts_tree_cursor_new(ts_tree_root_node(tree));
  const std::unique_ptr<TSTreeCursor, void (*)(TSTreeCursor*)> owner(&cursor, ts_tree_cursor_delete);
  std::vector<size_t> open;
  for (bool goes_on = true; goes_on;) {
    const TSNode node = ts_tree_cursor_current_node(&cursor);
    const bool is_faulty = ts_node_is_error(node) || ts_node_is_missing(node);
    if (is_faulty || !ts_node_is_extra(node)) {
      nodes_.push_back({.symbol = ts_node_symbol(node),
                        .field = ts_tree_cursor_current_field_id(&cursor),
                        .begin = base + ts_node_start_byte(node),
                        .end = base + ts_node_end_byte(node),
                        .named = ts_node_is_named(node),
                        .faulty = is_faulty});
      if (ts_tree_cursor_goto_first_child(&cursor)) {
        open.push_back(nodes_.size() - 1);
        continue;
      }
    }
    while (!ts_tree_cursor_goto_next_sibling(&cursor) && (goes_on = ts_tree_cursor_goto_parent(&cursor))) {
      nodes_[open.back()].size = nodes_.size() - open.back();
      open.pop_back();
    }
  }
}

uint16_t field_id(const TSLanguage* language, std::string_view name) {
  return ts_language_field_id_for_name(language, name.data(), static_cast<uint32_t>(name.size()));
}

std::vector<std::string_view> symbol_names(const TSLanguage* language) {
  std::vector<std::string_view> names(ts_language_symbol_count(language));
  for (size_t id = 0; id < names.size(); ++id) {
    const auto symbol = static_cast<TSSymbol>(id);
    if (ts_language_symbol_type(language, symbol) == TSSymbolTypeRegular) {
      names[id] = ts_language_symbol_name(language, symbol);
    }
  }
  return names;
}

}  // namespace pkgward::frontend
