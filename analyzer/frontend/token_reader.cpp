#include "analyzer/frontend/token_reader.h"

#include <utf8proc.h>

#include <array>

namespace pkgward::frontend {
namespace {

void ignore_log(const TSLexer* /*lexer*/, const char* /*format*/, ...) {}

}  // namespace

TokenReader::TokenReader(ParseTables& tables, std::string_view text)
    : TSLexer{},
      tables_(tables),
      text_(text),
      scanner_(tables.grammar.external_scanner.create(), tables.grammar.external_scanner.destroy) {
  advance = [](TSLexer* lexer, bool skips) {
    TokenReader& reader = own(lexer);
    reader.at_ += reader.width_;
    if (skips) reader.token_begin_ = reader.at_;
    reader.decode();
  };
  mark_end = [](TSLexer* lexer) { own(lexer).token_end_ = own(lexer).at_; };
  get_column = [](TSLexer* lexer) {
    own(lexer).is_beyond_reach_ = true;
    return 0U;
  };
  is_at_included_range_start = [](const TSLexer* lexer) { return static_cast<const TokenReader*>(lexer)->at_ == 0; };
  eof = [](const TSLexer* lexer) { return static_cast<const TokenReader*>(lexer)->width_ == 0; };
  log = ignore_log;
}

inline void TokenReader::decode() {
  const auto* rest = reinterpret_cast<const utf8proc_uint8_t*>(text_.data()) + at_;
  width_ = at_ < text_.size() ? 1 : 0;
  lookahead = width_ != 0 ? *rest : 0;
  if (lookahead < 0x80) return;
  const utf8proc_ssize_t size = utf8proc_iterate(rest, static_cast<utf8proc_ssize_t>(text_.size() - at_), &lookahead);
  width_ = std::max<utf8proc_ssize_t>(size, 1);
  is_beyond_reach_ = is_beyond_reach_ || size < 0;
}

void TokenReader::start_at(uint32_t offset) {
  constexpr int32_t kByteOrderMark = 0xFEFF;
  at_ = started_at_ = token_begin_ = offset;
  token_end_ = kUnmarked;
  result_symbol = 0;
  decode();
  if (offset == 0 && lookahead == kByteOrderMark) advance(this, true);
}

TokenReader::Token& TokenReader::finish(uint32_t memory) {
  bytes_read_ += at_ - started_at_;
  const uint32_t end = token_end_ != kUnmarked ? token_end_ : at_;
  return last_.token = {.symbol = result_symbol, .begin = std::min(token_begin_, end), .after = {end, memory}};
}

bool TokenReader::scan(Position from, TSStateId state) {
  const auto& scanner = tables_.grammar.external_scanner;
  const size_t mode = tables_.lexer_mode(state).external_lex_state;
  start_at(from.offset);
  scanner.deserialize(scanner_.get(), memories_[from.memory].data(), memories_[from.memory].size());
  const bool is_found =
      scanner.scan(scanner_.get(), this, scanner.states + mode * tables_.grammar.external_token_count);
  Token& token = finish(from.memory);
  if (!is_found) return false;
  token.symbol = scanner.symbol_map[token.symbol];
  std::array<char, TREE_SITTER_SERIALIZATION_BUFFER_SIZE> buffer;  // NOLINT(*-member-init): only what is filled is read
  const std::string_view memory(buffer.data(), scanner.serialize(scanner_.get(), buffer.data()));
  if (memory != memories_[from.memory]) {
    token.after.memory = memories_.size();
    bytes_read_ += memories_.emplace_back(memory).size();
  }
  // An empty token that changes nothing would be found for ever.
  const auto actions = tables_.actions(state, token.symbol);
  const bool stays = !actions.empty() && actions.back().action.type == TSParseActionTypeShift &&
                     (actions.back().action.shift.extra || actions.back().action.shift.state == state);
  return token.after != from || !stays;
}

bool TokenReader::lex(Position from, TSStateId state) {
  const TSLanguage& grammar = tables_.grammar;
  start_at(from.offset);
  const bool is_found = grammar.lex_fn(this, tables_.lexer_mode(state).lex_state);
  Token& token = finish(from.memory);
  if (!is_found) return false;
  if (token.symbol != grammar.keyword_capture_token || token.symbol == 0) return true;
  start_at(token.begin);
  token.is_keyword = grammar.keyword_lex_fn(this, 0);
  if (token.is_keyword && token_end_ == token.after.offset &&
      (!tables_.actions(state, result_symbol).empty() || tables_.is_reserved(state, result_symbol)))
    token.symbol = result_symbol;
  return true;
}

bool TokenReader::fits_again(TSStateId state) {
  const Token& token = last_.token;
  const TSLexerMode& mode = tables_.lexer_mode(state);
  const TSLexerMode& earlier = tables_.lexer_mode(last_.state);
  const bool is_same_mode = mode.lex_state == earlier.lex_state &&
                            mode.external_lex_state == earlier.external_lex_state &&
                            mode.reserved_word_set_id == earlier.reserved_word_set_id;
  if (is_same_mode && !tables_.actions(state, token.symbol).empty() &&
      (token.symbol != tables_.grammar.keyword_capture_token || (!token.is_keyword && last_.state == state)))
    return true;
  if (token.begin == token.after.offset && token.symbol != ts_builtin_sym_end) return false;
  return mode.external_lex_state == 0 && tables_.is_reusable(state, token.symbol);
}

const TokenReader::Token* TokenReader::read(Position from, TSStateId state) {
  const TSLexerMode& mode = tables_.lexer_mode(state);
  if (mode.lex_state == ParseTables::kNoToken) {
    is_beyond_reach_ = true;
    return nullptr;
  }
  if (last_.is_found && is_same(last_.from, from) && fits_again(state)) return &last_.token;
  last_.is_found = (mode.external_lex_state != 0 && scan(from, state)) || lex(from, state);
  last_.from = from;
  last_.state = state;
  return last_.is_found ? &last_.token : nullptr;
}

}  // namespace pkgward::frontend
