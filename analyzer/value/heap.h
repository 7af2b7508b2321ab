#pragma once

#include <array>
#include <deque>
#include <memory_resource>
#include <string>

#include "analyzer/value/value.h"

namespace pkgward {

struct BudgetExceeded {
  std::string_view limit;
};

// Owns the text and objects of one package's evaluation, counts its cost, and joins the two sides of a branch.
class Heap {
 public:
  explicit Heap(uint64_t byte_limit) : byte_limit_(byte_limit) {}

  Taints taints;
  SymbolTable symbols;

  // Both throw BudgetExceeded.
  void step(uint64_t count = 1) {
    if ((steps_ += count) > step_limit_) throw BudgetExceeded{"steps"};
  }
  void reserve(uint64_t bytes);
  uint64_t steps() const { return steps_; }
  uint64_t steps_left() const { return step_limit_ - std::min(steps_, step_limit_); }
  // Room to record that a limit was passed.
  void allow_bytes(uint64_t count) { byte_limit_ = std::max(byte_limit_, bytes_ + count); }
  void allow_steps(uint64_t count) { step_limit_ = steps_ + count; }

  // These two borrow the characters, which must outlive the heap.
  static Value literal(std::string_view text, Taint taint = 0);
  static Value literal_bytes(std::string_view bytes, Taint taint = 0);
  Value text(std::string_view text, Taint taint = 0) { return literal(keep(text), taint); }
  Value bytes(std::string_view bytes, Taint taint = 0) { return literal_bytes(keep(bytes), taint); }
  Value concat(const Value& left, const Value& right);
  // What the language indexes a string by: UTF-16 units or code points. Valid until a few more calls.
  const std::u32string& units(const Value& text, bool utf16);

  Object* make(Object::Type type, Object* parent = nullptr);
  Value list(std::vector<Value> items, bool open = false);
  // Reuses a scope that nothing captured.
  void release(Object* scope);

  Value tainted(Value value, Taint taint) {
    value.taint = taints.merge(value.taint, taint);
    return value;
  }
  // With the labels of everything that it holds.
  Taint deep_taint(const Value& value);

  // Up to eight alternatives stay apart. Past that, texts keep their common start, and the rest becomes unknown and
  // keeps its labels. Widening goes there at once, so that loops settle.
  Value join(const Value& a, const Value& b, bool widen = false);
  // Any one of a container's items or values.
  Value any_item(const Object& container);

  void store(Object* object, Symbol key, const Value& value);
  void store_unknown(Object* object, const Value& value);
  void store_item(Object* list, size_t index, const Value& value);
  void push(Object* list, const Value& value);
  // Whether a change made now certainly happens, as seen by later users of the object.
  bool is_certain(const Object* object) const { return object->born >= branch_.id; }

  // One side of a branch runs between begin and end. `end` undoes its stores and returns them, and `merge` joins them.
  struct Branch {
    uint32_t id = 0;
    size_t trail_size = 0;
    Taint guard = 0;
  };
  struct Change {
    Object* object;
    uint32_t slot;
    Value value;
  };
  Branch begin_branch(Taint guard);
  std::vector<Change> end_branch(const Branch& outer);
  void merge(const std::vector<Change>& first, const std::vector<Change>& second, Taint guard, bool widen = false);
  void apply(const std::vector<Change>& changes);
  uint32_t branch_id() const { return branch_.id; }
  // No object that is made from now on is born earlier.
  uint32_t clock() const { return clock_; }
  // After BudgetExceeded left branches open.
  void abandon_branches();

 private:
  std::string_view keep(std::string_view text);
  void store_slot(Object* object, uint32_t slot, const Value& value);
  Value make_choice(std::vector<Value>& choices, Taint taint, uint8_t flags, bool widen);
  void gather_taint(const Value& value, int depth, Taint& taint);

  struct Units {
    std::string_view of;
    bool utf16 = false;
    std::u32string units;
  };

  uint64_t steps_ = 0;
  uint64_t step_limit_ = 0;
  uint64_t bytes_ = 0;
  uint64_t byte_limit_;
  std::pmr::monotonic_buffer_resource arena_;
  std::unordered_map<const char*, size_t> room_after_;  // by the end of a text that can grow in place
  std::array<Units, 4> units_;
  size_t oldest_units_ = 0;
  std::deque<Object> objects_;
  std::vector<Object*> free_scopes_;
  std::vector<Change> trail_;
  Branch branch_;
  uint32_t clock_ = 0;
  uint32_t visit_ = 0;
};

}  // namespace pkgward
