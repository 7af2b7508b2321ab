#include "analyzer/frontend/syntax_tree.h"

#include <tree_sitter/api.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "analyzer/frontend/dense_grammar.h"
#include "analyzer/frontend/flat_tree.h"
#include "analyzer/frontend/metered_input.h"
#include "analyzer/frontend/parser_arena.h"

namespace pkgward::frontend {
namespace {

// The dense form takes about a millisecond to make, so a small package is parsed without it.
const TSLanguage* quickest_form(const TSLanguage* grammar, size_t bytes) {
  constexpr size_t kBytesThatRepay = size_t{256} << 10;
  struct Use {
    size_t bytes = 0;
    std::unique_ptr<TSLanguage, decltype(&std::free)> dense{nullptr, std::free};
  };
  thread_local std::map<const TSLanguage*, Use> uses;
  Use& use = uses[grammar];
  use.bytes += bytes;
  if (!use.dense && use.bytes >= kBytesThatRepay) use.dense.reset(dense_grammar(grammar));
  return use.dense ? use.dense.get() : grammar;
}

}  // namespace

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
  const std::unique_ptr<TSParser, void (*)(TSParser*)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(), quickest_form(language, source.size()));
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
  struct Copy {
    std::vector<SyntaxNode>& nodes;
    uint32_t base;
    std::vector<size_t> open;  // the last node at each depth

    void close(size_t depth) {
      for (; open.size() > depth; open.pop_back()) nodes[open.back()].size = nodes.size() - open.back();
    }
  } copy{nodes_, base};
  nodes_.reserve(ts_node_descendant_count(ts_tree_root_node(tree)));
  const auto add = [](void* context, const FlatNode* node) noexcept {
    Copy& to = *static_cast<Copy*>(context);
    to.close(node->depth);
    to.open.push_back(to.nodes.size());
    to.nodes.push_back({.symbol = node->symbol,
                        .field = node->field,
                        .begin = to.base + node->begin,
                        .end = to.base + node->end,
                        .named = node->named,
                        .faulty = node->faulty});
  };
  flatten_tree(tree, add, &copy);
  copy.close(0);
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
