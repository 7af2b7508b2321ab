#pragma once

#include <unordered_map>

#include "analyzer/value/heap.h"

namespace pkgward {

// What one export stores, another may send. This tells which runs have read state that has changed since.
class SharedState {
 public:
  explicit SharedState(Heap& heap) : heap_(heap) {}

  // Only a run that had effects, or was short, is worth repeating.
  void note_run(Function& root, std::span<const Heap::Change> reads, std::span<const Heap::Change> stores,
                bool had_effects);
  // A known condition has kept a branch of its own from running.
  void note_folded(Function& root) { folded_.insert(&root); }
  // The functions that read a place which has gained a label or an address since they ran.
  std::vector<Function*> take_stale();

 private:
  void note_news(uint64_t place);

  Heap& heap_;
  std::unordered_map<uint64_t, std::vector<Function*>> readers_;  // by place
  FlatMap<uint64_t, Taint> held_;                                 // all the labels that each place has been given
  FlatSet<uint64_t> targets_;  // each place, with each address or command that it has held
  FlatSet<Function*> folded_;
  std::vector<Function*> stale_;
};

}  // namespace pkgward
