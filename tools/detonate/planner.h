#pragma once

#include <deque>
#include <optional>
#include <set>

#include "tools/detonate/decoys.h"
#include "tools/detonate/effect.h"
#include "tools/detonate/twist.h"

namespace pkgward {

struct UnmetGuard {
  std::string guard;
  std::string reason;
  std::string effect;  // one of those behind it: "process.run make"
};

// Chooses the steered runs. Each set of guards gets one run that tries to flip them all. While an effect behind the set
// stays unseen, more runs try other values and leave some guards unchanged, since a guard may want either answer.
class Planner {
 public:
  Planner(const std::vector<GuardedEffect>& guarded, const Decoys& decoys, std::time_t now);

  void note(const std::vector<Effect>& effects);
  std::optional<Steering> next();
  // The guards that cannot be steered, or whose effects no run has shown.
  std::vector<UnmetGuard> unmet() const;

 private:
  struct GuardSet {
    std::vector<Guard> guards;
    std::vector<GuardedEffect> unseen;
    std::deque<Steering> untried;
    size_t runs = 0;
    bool is_observable = false;
  };

  std::time_t now_;
  std::vector<GuardSet> sets_;
  std::set<Steering> tried_ = {Steering()};
};

}  // namespace pkgward
