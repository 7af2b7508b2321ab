#pragma once

#include <tree_sitter/api.h>

#include <algorithm>
#include <span>
#include <vector>

// The layout of a generated grammar, from tree-sitter's runtime.
#include <parser.h>

namespace pkgward::frontend {

// Reads the tables of a generated grammar. Most states are stored as lists, so each becomes a row when it is first met.
class ParseTables {
 public:
  static constexpr uint16_t kNoToken = UINT16_MAX;  // as a lexer's state

  // One for each thread and grammar.
  static ParseTables& of(const TSLanguage* grammar);
  explicit ParseTables(const TSLanguage* grammar);

  const TSLanguage& grammar;

  TSStateId state_after(TSStateId state, TSSymbol rule) { return row(state)[rule]; }
  std::span<const TSParseActionEntry> actions(TSStateId state, TSSymbol token) {
    const TSParseActionEntry& head = grammar.parse_actions[row(state)[token]];
    return {&head + 1, head.entry.count};
  }
  // Whether that token is the same whichever state it was read in.
  bool is_reusable(TSStateId state, TSSymbol token) { return grammar.parse_actions[row(state)[token]].entry.reusable; }
  const TSLexerMode& lexer_mode(TSStateId state) const { return modes_[state]; }
  bool is_reserved(TSStateId state, TSSymbol keyword) const;

  // Both are zero if the child at that place of a production has none.
  TSSymbol alias(uint16_t production, uint32_t place) const {
    return production != 0 ? grammar.alias_sequences[production * grammar.max_alias_sequence_length + place] : 0;
  }
  TSFieldId field(uint16_t production, uint32_t place) const {
    if (production == 0 || grammar.field_count == 0) return 0;
    const TSMapSlice slice = grammar.field_map_slices[production];
    for (const TSFieldMapEntry& entry : std::span(grammar.field_map_entries + slice.index, slice.length)) {
      if (!entry.inherited && entry.child_index == place) return entry.field_id;
    }
    return 0;
  }

 private:
  const uint16_t* row(TSStateId state) { return rows_[state] != nullptr ? rows_[state] : expand(state); }
  const uint16_t* expand(TSStateId state);

  std::vector<TSLexerMode> modes_;
  std::vector<const uint16_t*> rows_;
  std::vector<std::vector<uint16_t>> expanded_;
};

}  // namespace pkgward::frontend
