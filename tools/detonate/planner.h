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

// Chooses the steered runs. Each set of guards gets one, with all of them turned. While an effect behind the set is
// unseen it gets more, with other values and with some guards left as they were, since a test may want either answer.
class Planner {
 public:
  Planner(const std::vector<GuardedEffect>& guarded, const Decoys& decoys, std::time_t now);

  void note(const std::vector<Effect>& effects);
  std::optional<Steering> next();
  // The guards that nothing could turn, or that still hold an effect back.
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
