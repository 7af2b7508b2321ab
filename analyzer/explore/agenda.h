#pragma once

#include <queue>
#include <unordered_map>

#include "analyzer/slice/slice.h"
#include "analyzer/world/processes.h"

namespace pkgward {

// The functions that are still to be run as a caller would, the most telling first.
class Agenda {
 public:
  enum class Tier : uint8_t {
    kNear,          // it names a sink, or has a source and is near a sink: always run
    kDistant,       // some chain of references may lead from it to a sink
    kComputedName,  // none does, but it computes a name
    kInert,         // only a thorough scan runs it
  };

  struct Root {
    Function* function = nullptr;
    Trigger trigger;  // earlier than `call` if it has escaped
    Taint guard = 0;
    Taint route = 0;
    Hop entry;
    Process process;
    Object* receiver = nullptr;  // of a variant
    Tier tier = Tier::kInert;
    bool is_done = false;
  };

  explicit Agenda(Slice& slice) : slice_(slice) {}

  // Each is ignored if the function is known already with as early a phase.
  void add(Function& function, Phase phase);
  void add(Root root);
  // A handler of a command line, which is no escape.
  void add_handler(Function& function, bool is_named);
  // The escaped functions that have not run, of this phase and those before it, whatever their reach.
  std::vector<Root> take_escaped(Phase phase);
  // Of the best tier up to `worst`, in the earliest phase. It counts as done from then on.
  std::optional<Root> take(Tier worst);
  // Puts a function back for what a caller may have changed.
  void repeat(Function& function);
  Root root_of(Function& function) { return roots_[by_function_[&function]]; }
  // How many of a tier have not been run.
  size_t count_waiting(Tier tier) const;
  const Root* first_waiting(Tier tier) const;
  // Gives up those that are left.
  void drop_waiting();

 private:
  using Rank = std::tuple<Tier, Phase, uint32_t, uint32_t>;  // then the distance, then the index of the root
  void rank(uint32_t index);

  Slice& slice_;
  std::vector<Root> roots_;
  FlatMap<const Function*, uint32_t> by_function_;
  std::vector<uint32_t> unranked_;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> queue_;
};

}  // namespace pkgward
