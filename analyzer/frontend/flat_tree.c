#include "flat_tree.h"

#include "language.h"
#include "subtree.h"
#include "tree.h"

typedef struct {
  Subtree parent;
  uint32_t next_child;
  uint32_t position;  // where the next child's padding starts
  uint32_t depth;     // of the children
  uint32_t place;     // of the next child among those that are no extras
  uint16_t field;     // that a hidden parent hands down
} Level;

static uint16_t field_at(const TSLanguage* language, const Level* level) {
  const TSFieldMapEntry* entry = NULL;
  const TSFieldMapEntry* end = NULL;
  ts_language_field_map(language, level->parent.ptr->production_id, &entry, &end);
  for (; entry < end; ++entry) {
    if (!entry->inherited && entry->child_index == level->place) return entry->field_id;
  }
  return level->field;
}

static struct FlatNode node_of(const TSLanguage* language, Subtree subtree, TSSymbol alias, uint32_t position) {
  const TSSymbol symbol = ts_language_public_symbol(language, alias != 0 ? alias : ts_subtree_symbol(subtree));
  const uint32_t begin = position + ts_subtree_padding(subtree).bytes;
  return (struct FlatNode){
      .symbol = symbol,
      .begin = begin,
      .end = begin + ts_subtree_size(subtree).bytes,
      .named = alias != 0 ? ts_language_symbol_metadata(language, alias).named : ts_subtree_named(subtree),
      .faulty = symbol == ts_builtin_sym_error || ts_subtree_missing(subtree)};
}

void flatten_tree(const TSTree* tree, void (*visit)(void* context, const struct FlatNode* node), void* context) {
  const TSLanguage* language = tree->language;
  const struct FlatNode root = node_of(language, tree->root, 0, 0);
  visit(context, &root);
  Array(Level) levels = array_new();
  array_push(&levels, ((Level){.parent = tree->root, .depth = 1}));
  while (levels.size > 0) {
    Level* level = array_back(&levels);
    if (level->next_child == ts_subtree_child_count(level->parent)) {
      --levels.size;
      continue;
    }
    const Subtree child = ts_subtree_children(level->parent)[level->next_child++];
    Level inner = {.parent = child, .position = level->position, .depth = level->depth};
    level->position += ts_subtree_total_bytes(child);
    TSSymbol alias = 0;
    if (!ts_subtree_extra(child)) {
      alias = ts_language_alias_at(language, level->parent.ptr->production_id, level->place);
      inner.field = field_at(language, level);
      ++level->place;
    }
    if (alias != 0 || ts_subtree_visible(child)) {
      struct FlatNode node = node_of(language, child, alias, inner.position);
      if (ts_subtree_extra(child) && !node.faulty) continue;
      node.field = inner.field;
      node.depth = inner.depth++;
      inner.field = 0;
      visit(context, &node);
    }
    if (ts_subtree_child_count(child) > 0) array_push(&levels, inner);
  }
  array_delete(&levels);
}
