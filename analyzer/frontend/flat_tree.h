#pragma once

// The C side of SyntaxTree. It reads tree-sitter's own structures, so it is compiled with the pinned runtime.

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers)
#include <stdint.h>   // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
extern "C" {
#endif

struct TSTree;

struct FlatNode {
  uint16_t symbol;
  uint16_t field;
  uint32_t begin;
  uint32_t end;
  uint32_t depth;
  bool named;
  bool faulty;
};

// Visits in pre-order the nodes that a cursor would, but for comments, at a fifth of its cost.
void flatten_tree(const struct TSTree* tree, void (*visit)(void* context, const struct FlatNode* node), void* context);

#ifdef __cplusplus
}
#endif
