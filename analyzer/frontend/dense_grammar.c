#include "dense_grammar.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "language.h"

TSLanguage* dense_grammar(const TSLanguage* grammar) {
  const size_t columns = grammar->symbol_count;
  TSLanguage* dense = calloc(1, sizeof(TSLanguage) + grammar->state_count * columns * sizeof(uint16_t));
  if (dense == NULL) return NULL;
  // The structure of an older grammar ends early.
  const bool is_current = grammar->abi_version >= LANGUAGE_VERSION_WITH_RESERVED_WORDS;
  memcpy(dense, grammar, is_current ? sizeof(TSLanguage) : offsetof(TSLanguage, name));

  uint16_t* table = (uint16_t*)(dense + 1);
  memcpy(table, grammar->parse_table, grammar->large_state_count * columns * sizeof(uint16_t));
  for (uint32_t state = grammar->large_state_count; state < grammar->state_count; ++state) {
    const uint16_t* list =
        &grammar->small_parse_table[grammar->small_parse_table_map[state - grammar->large_state_count]];
    for (uint16_t groups = *list++; groups > 0; --groups) {
      const uint16_t entry = *list++;
      for (uint16_t symbols = *list++; symbols > 0; --symbols) table[state * columns + *list++] = entry;
    }
  }
  dense->parse_table = table;
  dense->large_state_count = grammar->state_count;
  return dense;
}
