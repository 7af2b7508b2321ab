#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory_resource>
#include <span>
#include <vector>

#include "analyzer/ir/ir.h"

namespace pkgward::frontend {

using Operands = std::vector<const ir::Node*>;
constexpr size_t kUsualOperands = 8;

// Makes and owns the nodes of one unit.
class Builder {
 public:
  explicit Builder(SymbolTable& symbols) : symbols_(symbols) {}

  // For what needs no destructor.
  template <typename Plain>
  Plain* create() {
    static_assert(std::is_trivially_destructible_v<Plain>);
    return std::pmr::polymorphic_allocator<>(&arena_).new_object<Plain>();
  }

  ir::Node* make(ir::Op op, uint32_t offset, std::span<const ir::Node* const> operands) {
    auto* node = create<ir::Node>();
    node->op = op;
    node->offset = offset;
    node->operands = keep(operands);
    return node;
  }
  ir::Node* make(ir::Op op, uint32_t offset, std::initializer_list<const ir::Node*> operands = {}) {
    return make(op, offset, std::span(operands.begin(), operands.size()));
  }
  ir::Node* named(ir::Op op, uint32_t offset, std::string_view name,
                  std::initializer_list<const ir::Node*> operands = {}) {
    ir::Node* node = make(op, offset, operands);
    node->name = intern(name);
    return node;
  }
  ir::Node* operation(ir::Op op, ir::Operator oper, uint32_t offset, std::initializer_list<const ir::Node*> operands) {
    ir::Node* node = make(op, offset, operands);
    node->oper = oper;
    return node;
  }
  // Copies the text.
  ir::Node* text(uint32_t offset, std::string_view text, ir::Op op = ir::Op::kText) {
    ir::Node* node = make(op, offset);
    node->text = {keep(std::span(text)).data(), text.size()};
    return node;
  }
  ir::Node* number(uint32_t offset, double number, ir::Op op = ir::Op::kNumber) {
    ir::Node* node = make(op, offset);
    node->number = number;
    return node;
  }
  const ir::Node* none() const { return &none_; }
  Symbol intern(std::string_view name) { return symbols_.intern(name); }

 private:
  template <typename Item>
  std::span<const Item> keep(std::span<const Item> items) {
    if (items.empty()) return {};
    Item* copy = std::pmr::polymorphic_allocator<Item>(&arena_).allocate(items.size());
    std::ranges::copy(items, copy);
    return {copy, items.size()};
  }

  SymbolTable& symbols_;
  std::pmr::monotonic_buffer_resource arena_;
  ir::Node none_{};
};

inline ir::Node* flagged(ir::Node* node, uint16_t flags) {
  node->flags |= flags;
  return node;
}

}  // namespace pkgward::frontend
