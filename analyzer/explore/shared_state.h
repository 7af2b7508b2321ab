#pragma once

#include <unordered_map>

#include "analyzer/slice/slice.h"

namespace pkgward {

// What one export stores, another may send. This tells which runs have read state that has changed since.
class SharedState {
 public:
  SharedState(Machine& machine, Slice& slice) : machine_(machine), heap_(machine.heap), slice_(slice) {}

  // Only a run that had effects, or was short, is worth repeating.
  void note_run(Function& root, std::span<const Heap::Change> reads, std::span<const Heap::Change> stores,
                bool had_effects);
  // A known condition has kept a branch of its own from running.
  void note_folded(Function& root) { folded_.insert(&root); }
  // It ran out of steps, which is reported. Only a secret, a download or a target is worth all those steps again.
  void note_cut_short(Function& root) { cut_short_.insert(&root); }
  // The functions that read a place which has gained a label, an address or a client since they ran.
  std::vector<Function*> take_stale();

 private:
  void note_news(uint64_t place, bool is_grave);
  uint64_t targets_in(const Value& value);

  Machine& machine_;
  Heap& heap_;
  Slice& slice_;
  std::unordered_map<uint64_t, std::vector<Function*>> readers_;  // by place
  FlatMap<uint64_t, Taint> held_;                                 // all the labels that each place has been given
  FlatSet<uint64_t> targets_;  // each place, with each address, command or client that it has held
  FlatSet<Function*> folded_;
  FlatSet<Function*> cut_short_;
  std::vector<Function*> stale_;
};

}  // namespace pkgward
