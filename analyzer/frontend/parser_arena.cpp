#include "analyzer/frontend/parser_arena.h"

#include <tree_sitter/api.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

namespace pkgward::frontend {
namespace {

constexpr size_t kFirstBytes = size_t{1} << 20;
// Classes grow by this much up to kSmall, and then double.
constexpr size_t kStep = 16;
constexpr size_t kSmall = 256;

thread_local ParserArena* current_arena = nullptr;

size_t class_of(size_t size) {
  return size <= kSmall ? std::max<size_t>((size + kStep - 1) / kStep, 1) : kSmall / kStep + std::bit_width(size - 1);
}
size_t capacity_of(size_t size_class) {
  return size_class <= kSmall / kStep ? size_class * kStep : size_t{1} << (size_class - kSmall / kStep);
}
// It is kept just before the block.
size_t& class_at(void* block) { return static_cast<size_t*>(block)[-1]; }

void* first_bytes() {
  thread_local const auto bytes = std::make_unique_for_overwrite<char[]>(kFirstBytes);
  return bytes.get();
}

// tree-sitter cannot recover from a failed allocation, and no exception may cross its frames.
void* allocate_for_parser(size_t size) noexcept {
  return current_arena != nullptr ? current_arena->allocate(size) : std::malloc(size);
}
void* zeros_for_parser(size_t count, size_t size) noexcept {
  return std::memset(allocate_for_parser(count * size), 0, count * size);
}
void* resize_for_parser(void* block, size_t size) noexcept {
  return current_arena != nullptr ? current_arena->resize(block, size) : std::realloc(block, size);
}
void release_for_parser(void* block) noexcept {
  current_arena != nullptr ? current_arena->release(block) : std::free(block);
}

}  // namespace

ParserArena::ParserArena() : memory_(first_bytes(), kFirstBytes) {
  static std::once_flag once;
  std::call_once(once, ts_set_allocator, allocate_for_parser, zeros_for_parser, resize_for_parser, release_for_parser);
  current_arena = this;
}

ParserArena::~ParserArena() { current_arena = nullptr; }

void* ParserArena::allocate(size_t size) {
  const size_t size_class = class_of(size);
  if (void* reused = free_[size_class]) return std::exchange(free_[size_class], *static_cast<void**>(reused));
  void* block = static_cast<size_t*>(memory_.allocate(sizeof(size_t) + capacity_of(size_class), alignof(size_t))) + 1;
  class_at(block) = size_class;
  return block;
}

void* ParserArena::resize(void* block, size_t size) {
  if (block == nullptr) return allocate(size);
  const size_t capacity = capacity_of(class_at(block));
  if (size <= capacity) return block;
  void* larger = std::memcpy(allocate(size), block, capacity);
  release(block);
  return larger;
}

void ParserArena::release(void* block) {
  if (block != nullptr) *static_cast<void**>(block) = std::exchange(free_[class_at(block)], block);
}

}  // namespace pkgward::frontend
