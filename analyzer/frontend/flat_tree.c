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
  uint32_t field;     // that a hidden parent hands down
} Level;

typedef Array(Level) Levels;

// The level is filled in where it lies. Copying one that was just written would stall the processor.
static inline void enter(Levels* levels, Subtree parent, uint32_t position, uint32_t depth, uint16_t field) {
  if (ts_subtree_child_count(parent) == 0) return;
  if (levels->size == levels->capacity) array_reserve(levels, 2 * levels->size + 64);
  Level* level = &levels->contents[levels->size++];
  level->parent = parent;
  level->next_child = level->place = 0;
  level->position = position;
  level->depth = depth;
  level->field = field;
}

static uint16_t field_at(const TSLanguage* language, const Level* level) {
  const TSFieldMapEntry* entry = NULL;
  const TSFieldMapEntry* end = NULL;
  ts_language_field_map(language, level->parent.ptr->production_id, &entry, &end);
  for (; entry < end; ++entry) {
    if (!entry->inherited && entry->child_index == level->place) return entry->field_id;
  }
  return level->field;
}

// The runtime's own accessors also work out rows and columns.
static inline uint32_t padding_of(Subtree subtree) {
  return subtree.data.is_inline ? subtree.data.padding_bytes : subtree.ptr->padding.bytes;
}

static inline uint32_t size_of(Subtree subtree) {
  return subtree.data.is_inline ? subtree.data.size_bytes : subtree.ptr->size.bytes;
}

static inline struct FlatNode node_of(const TSLanguage* language, Subtree subtree, TSSymbol alias, uint32_t position) {
  const TSSymbol symbol = ts_language_public_symbol(language, alias != 0 ? alias : ts_subtree_symbol(subtree));
  const uint32_t begin = position + padding_of(subtree);
  return (struct FlatNode){
      .symbol = symbol,
      .begin = begin,
      .end = begin + size_of(subtree),
      .named = alias != 0 ? ts_language_symbol_metadata(language, alias).named : ts_subtree_named(subtree),
      .faulty = symbol == ts_builtin_sym_error || ts_subtree_missing(subtree)};
}

void flatten_tree(const TSTree* tree, void (*visit)(void* context, const struct FlatNode* node), void* context) {
  const TSLanguage* language = tree->language;
  const struct FlatNode root = node_of(language, tree->root, 0, 0);
  visit(context, &root);
  Levels levels = array_new();
  enter(&levels, tree->root, 0, 1, 0);
  while (levels.size > 0) {
    Level* level = array_back(&levels);
    const Subtree child = ts_subtree_children(level->parent)[level->next_child++];
    const uint32_t position = level->position;
    uint32_t depth = level->depth;
    uint16_t field = 0;
    level->position += padding_of(child) + size_of(child);
    TSSymbol alias = 0;
    if (!ts_subtree_extra(child)) {
      alias = ts_language_alias_at(language, level->parent.ptr->production_id, level->place);
      field = field_at(language, level);
      ++level->place;
    }
    if (level->next_child == level->parent.ptr->child_count) --levels.size;
    if (alias != 0 || ts_subtree_visible(child)) {
      struct FlatNode node = node_of(language, child, alias, position);
      if (ts_subtree_extra(child) && !node.faulty) continue;
      node.field = field;
      node.depth = depth++;
      field = 0;
      visit(context, &node);
    }
    enter(&levels, child, position, depth, field);
  }
  array_delete(&levels);
}
