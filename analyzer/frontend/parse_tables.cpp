#include "analyzer/frontend/parse_tables.h"

#include <map>

namespace pkgward::frontend {

ParseTables& ParseTables::of(const TSLanguage* grammar) {
  thread_local std::map<const TSLanguage*, ParseTables> all;
  return all.try_emplace(grammar, grammar).first->second;
}

ParseTables::ParseTables(const TSLanguage* grammar) : grammar(*grammar), rows_(grammar->state_count) {
  constexpr uint32_t kFirstWithReservedWords = 15;
  if (grammar->abi_version >= kFirstWithReservedWords) {
    modes_.assign(grammar->lex_modes, grammar->lex_modes + grammar->state_count);
  } else {
    for (const TSLexMode& mode :
         std::span(reinterpret_cast<const TSLexMode*>(grammar->lex_modes), grammar->state_count))
      modes_.push_back({mode.lex_state, mode.external_lex_state, 0});
  }
  for (size_t state = 0; state < grammar->large_state_count; ++state)
    rows_[state] = grammar->parse_table + state * grammar->symbol_count;
}

const uint16_t* ParseTables::expand(TSStateId state) {
  std::vector<uint16_t>& row = expanded_.emplace_back(grammar.symbol_count);
  const uint16_t* list = &grammar.small_parse_table[grammar.small_parse_table_map[state - grammar.large_state_count]];
  for (uint16_t groups = *list++; groups > 0; --groups) {
    const uint16_t entry = *list++;
    for (uint16_t symbols = *list++; symbols > 0; --symbols) row[*list++] = entry;
  }
  return rows_[state] = row.data();
}

bool ParseTables::is_reserved(TSStateId state, TSSymbol keyword) const {
  const size_t set = modes_[state].reserved_word_set_id;
  if (set == 0) return false;
  const size_t size = grammar.max_reserved_word_set_size;
  return std::ranges::count(std::span(grammar.reserved_words + set * size, size), keyword) != 0;
}

}  // namespace pkgward::frontend
