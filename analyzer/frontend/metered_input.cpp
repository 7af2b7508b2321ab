#include "analyzer/frontend/metered_input.h"

#include <tree_sitter/api.h>

#include <algorithm>

namespace pkgward::frontend {
namespace {

// Work is counted in bytes read. Reading is metered too because scanners look ahead, and may do so again and again.
constexpr size_t kChunkBytes = 256;
constexpr uint64_t kWorkOfCheck = 4'000;  // tree-sitter checks in after every hundred operations
constexpr uint64_t kWorkOfCheckAfterError = 2 * kWorkOfCheck;
constexpr uint64_t kWorkForEachByte = 400;
constexpr uint64_t kWorkForAnyText = 4'000'000;

}  // namespace

MeteredInput::MeteredInput(std::string_view text)
    : text_(text), budget_(kWorkForAnyText + kWorkForEachByte * text.size()) {}

TSTree* MeteredInput::parse(TSParser* parser) {
  const auto on_read = [](void* self, uint32_t position, TSPoint, uint32_t* size) {
    const std::string_view chunk = static_cast<MeteredInput*>(self)->read(position);
    *size = static_cast<uint32_t>(chunk.size());
    return chunk.data();
  };
  const auto on_progress = [](TSParseState* state) {
    return static_cast<MeteredInput*>(state->payload)->should_cancel(state->current_byte_offset, state->has_error);
  };
  return ts_parser_parse_with_options(parser, nullptr,
                                      {.payload = this, .read = on_read, .encoding = TSInputEncodingUTF8},
                                      {.payload = this, .progress_callback = on_progress});
}

std::string_view MeteredInput::read(size_t position) {
  work_ += kChunkBytes;
  return position < text_.size() ? text_.substr(position, kChunkBytes) : "";
}

bool MeteredInput::should_cancel(size_t position, bool recovers) {
  work_ += recovers ? kWorkOfCheckAfterError : kWorkOfCheck;
  // The lexer may hold the next chunk already.
  if (work_ > budget_) text_ = text_.substr(0, position + 2 * kChunkBytes);
  return work_ > 2 * budget_;
}

}  // namespace pkgward::frontend
