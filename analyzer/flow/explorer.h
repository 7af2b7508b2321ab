#pragma once

#include <unordered_map>

#include "analyzer/flow/evaluator.h"

namespace pkgward {

// Decides what to evaluate, and in which phase: the entry points, then what users might call, then the rest.
// Unless it is thorough, it leaves out code in which no word could lead to an effect.
class Explorer {
 public:
  Explorer(const Package& package, const Models& models, const Limits& limits, bool thorough);

  // The facts borrow text from the explorer.
  Facts explore(const Manifest& manifest);

 private:
  void run_entry(const EntryPoint& entry);
  bool may_act_on_import(const File& file);
  void run_quietly(Phase phase, Hop entry, uint64_t steps, const std::function<void()>& body);
  void run_skipped_branches(Phase phase);
  void drive_closures(Phase phase);
  bool drive_closure(Object* function, Phase phase);
  void drive_cold_closures(Phase phase);
  void add_imports(std::vector<const File*> pending, std::unordered_set<const File*>& found);
  void find_reachable();
  void load_other_files(Phase phase, bool cold);
  void note_phase_end(Phase phase);

  const Package& package_;
  const Limits& limits_;
  Resolver resolver_;
  bool exhaustive_;  // thorough, or so small that shortcuts gain nothing
  Evaluator evaluator_;
  uint64_t steps_for_calls_;
  std::unordered_set<const File*> quiet_;  // files that cannot act when they are imported
  std::unordered_set<const File*> reachable_;
  std::vector<Object*> waiting_;  // closures that were not hot when last asked
};

}  // namespace pkgward
