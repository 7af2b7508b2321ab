#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "analyzer/frontend/parse_tables.h"

namespace pkgward::frontend {

// Runs a grammar's generated lexer and its hand-written scanner over a text.
class TokenReader : private TSLexer {
 public:
  // Where the next token is looked for, and what the scanner remembers there, such as Python's indents.
  struct Position {
    uint32_t offset = 0;
    uint32_t memory = 0;
    bool operator==(const Position&) const = default;
  };
  struct Token {
    TSSymbol symbol = 0;
    bool is_keyword = false;
    uint32_t begin = 0;
    Position after;
  };

  TokenReader(ParseTables& tables, std::string_view text);

  // Null if no token that the state allows stands there. It lasts until the next call.
  const Token* read(Position from, TSStateId state);
  bool is_same(Position a, Position b) const {
    return a.offset == b.offset && (a.memory == b.memory || memories_[a.memory] == memories_[b.memory]);
  }
  // Whether the text needs what only the runtime has: columns, or a reading of bytes that are no UTF-8.
  bool is_beyond_reach() const { return is_beyond_reach_; }
  uint64_t bytes_read() const { return bytes_read_; }

 private:
  static constexpr uint32_t kUnmarked = UINT32_MAX;

  static TokenReader& own(TSLexer* lexer) { return *static_cast<TokenReader*>(lexer); }

  void decode();
  void start_at(uint32_t offset);
  Token& finish(uint32_t memory);
  // These leave their token in `last_`.
  bool scan(Position from, TSStateId state);
  bool lex(Position from, TSStateId state);
  bool fits_again(TSStateId state);

  ParseTables& tables_;
  std::string_view text_;
  std::unique_ptr<void, void (*)(void*)> scanner_;
  std::vector<std::string> memories_ = {""};
  uint32_t at_ = 0;
  uint32_t width_ = 0;  // of the character there
  uint32_t started_at_ = 0;
  uint32_t token_begin_ = 0;
  uint32_t token_end_ = kUnmarked;
  uint64_t bytes_read_ = 0;
  bool is_beyond_reach_ = false;
  // Readings of one text that differ mostly ask for the same token in turn.
  struct Last {
    Position from;
    TSStateId state = 0;
    bool is_found = false;
    Token token;
  } last_;
};

}  // namespace pkgward::frontend
