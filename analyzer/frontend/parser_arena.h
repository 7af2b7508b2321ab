#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>

namespace pkgward::frontend {

// While it lives, all that tree-sitter allocates on this thread comes from it, and goes with it. So a tree need not be
// freed node by node, and the next parse finds the same memory in the processor's cache. They do not nest.
class ParserArena {
 public:
  ParserArena();
  ~ParserArena();
  ParserArena(const ParserArena&) = delete;
  ParserArena& operator=(const ParserArena&) = delete;

  void* allocate(size_t size);
  void* resize(void* block, size_t size);
  void release(void* block);

 private:
  static constexpr size_t kClasses = 80;

  std::pmr::monotonic_buffer_resource memory_;
  std::array<void*, kClasses> free_{};  // each block that is free holds the next of its class
};

}  // namespace pkgward::frontend
