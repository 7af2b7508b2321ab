#pragma once

#include <unordered_map>

#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/survey.h"

namespace pkgward {

// Decides what to evaluate, and in which phase: the entry points, then what users might call, then the rest.
// Unless it is thorough, it leaves out code in which no word could lead to an effect.
class Explorer {
 public:
  Explorer(const Package& package, const Models& models, const Limits& limits, bool thorough);

  // The facts borrow text from the explorer.
  Facts explore(const Manifest& manifest);

 private:
  struct Surveyed {
    Survey survey;
    size_t words_known = 0;  // how many hot words there were then
    bool reachable = false;
  };

  void run_entry(const EntryPoint& entry);
  void run_quietly(Phase phase, Hop entry, uint64_t steps, const std::function<void()>& body);
  void run_skipped_branches(Phase phase);
  void drive_closures(Phase phase);
  bool drive_closure(Object* function, Phase phase);
  void spread_heat(const std::vector<Object*>& functions);
  void load_other_files(Phase phase);
  void mark_reachable();
  Surveyed& surveyed(const File& file, Family family);
  bool is_hot(const Object& function);
  void note_phase_end(Phase phase);

  const Package& package_;
  const Limits& limits_;
  Resolver resolver_;
  bool exhaustive_;  // thorough, or so small that shortcuts gain nothing
  Evaluator evaluator_;
  uint64_t steps_for_calls_;
  std::unordered_map<const File*, Surveyed> surveys_;
  std::array<std::optional<WordSet>, kTermNames<Family>.size()> anchors_;
  std::unordered_map<const File*, WordSet> hot_words_;
  std::vector<Object*> waiting_;  // closures that were not hot when last asked
};

}  // namespace pkgward
