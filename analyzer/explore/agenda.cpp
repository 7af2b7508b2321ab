#include "analyzer/explore/agenda.h"

#include <algorithm>

namespace pkgward {

void Agenda::add(Function& function, Phase phase) {
  if (!by_function_.contains(&function)) add({.function = &function, .trigger = {phase}});
}

void Agenda::add(Root root) {
  const auto [entry, is_new] = by_function_.try_emplace(root.function, roots_.size());
  if (is_new) {
    roots_.push_back(std::move(root));
  } else if (root.trigger.phase < roots_[entry->second].trigger.phase) {
    roots_[entry->second] = std::move(root);
  } else {
    return;
  }
  unranked_.push_back(entry->second);
}

void Agenda::add_handler(Function& function, bool is_named) {
  add(function, Phase::kCall);
  Root& root = roots_[by_function_[&function]];
  if (!runs_by_itself(root.trigger.phase)) root.trigger.by_command = is_named;
}

std::vector<Agenda::Root> Agenda::take_escaped(Phase phase) {
  std::vector<Root> taken;
  for (const uint32_t index : unranked_) {
    Root& root = roots_[index];
    if (root.trigger.phase <= phase && !std::exchange(root.is_done, true)) taken.push_back(root);
  }
  return taken;
}

void Agenda::rank(uint32_t index) {
  constexpr uint32_t kWithoutSource = 4 * Reach::kGuess;
  Root& root = roots_[index];
  if (root.is_done) return;
  const Reach reach = slice_.reach_of(*root.function);
  const bool is_near = reach.sink == 0 || (reach.source == 0 && reach.sink <= Reach::kNear) ||
                       (runs_by_itself(root.trigger.phase) && reach.sink <= Reach::kNear);
  root.tier = is_near                                                         ? Tier::kNear
              : reach.sink != Reach::kNever || reach.source <= Reach::kNextTo ? Tier::kDistant
              : slice_.computes_name(*root.function)                          ? Tier::kComputedName
                                                                              : Tier::kInert;
  queue_.emplace(root.tier, root.trigger.phase, reach.sink + std::min<uint32_t>(reach.source, kWithoutSource), index);
}

std::optional<Agenda::Root> Agenda::take(Tier worst) {
  // All are read before any is ranked, since each may bring another nearer.
  for (const uint32_t index : unranked_) slice_.reach_of(*roots_[index].function);
  for (const Function* function : slice_.take_changed()) {
    if (const auto found = by_function_.find(function); found != by_function_.end()) unranked_.push_back(found->second);
  }
  std::ranges::sort(unranked_);
  unranked_.erase(std::unique(unranked_.begin(), unranked_.end()), unranked_.end());
  for (const uint32_t index : std::exchange(unranked_, {})) rank(index);
  for (; !queue_.empty() && std::get<Tier>(queue_.top()) <= worst; queue_.pop()) {
    Root& root = roots_[std::get<3>(queue_.top())];
    if (!std::exchange(root.is_done, true)) return root;
  }
  return std::nullopt;
}

void Agenda::repeat(Function& function) {
  const uint32_t index = by_function_[&function];
  Root& root = roots_[index];
  // The install is over before a caller changes anything.
  if (root.trigger.phase == Phase::kInstall)
    root = {.function = &function, .trigger = {Phase::kCall}, .is_done = root.is_done};
  if (std::exchange(root.is_done, false))
    queue_.emplace(root.tier = Tier::kNear, root.trigger.phase, UINT32_MAX, index);
}

size_t Agenda::count_waiting(Tier tier) const {
  return std::ranges::count_if(roots_, [&](const Root& root) { return !root.is_done && root.tier == tier; });
}

const Agenda::Root* Agenda::first_waiting(Tier tier) const {
  const auto found = std::ranges::find_if(roots_, [&](const Root& root) { return !root.is_done && root.tier == tier; });
  return found == roots_.end() ? nullptr : &*found;
}

void Agenda::drop_waiting() {
  for (Root& root : roots_) root.is_done = true;
  queue_ = {};
}

}  // namespace pkgward
