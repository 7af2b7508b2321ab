#include "tools/detonate/planner.h"

#include <algorithm>
#include <tuple>

#include "tools/detonate/prediction.h"

namespace pkgward {
namespace {

constexpr size_t kMostSteeringsOfSet = 64;
constexpr size_t kMostGuardSets = 256;

// An empty choice leaves the guard as it is in the plain run.
using Choices = std::vector<std::optional<Twist>>;

// Two tests of one thing, such as the month and the day, must be met together.
std::vector<Guard> merged_guards(const std::vector<Guard>& guards) {
  std::vector<Guard> merged;
  for (const Guard& guard : guards) {
    const auto same = std::ranges::find_if(
        merged, [&](const Guard& other) { return other.label == guard.label && other.detail == guard.detail; });
    if (same == merged.end()) {
      merged.push_back(guard);
    } else if (same->compared != guard.compared) {
      same->compared.insert(same->compared.end(), guard.compared.begin(), guard.compared.end());
    }
  }
  return merged;
}

Choices choices_for(const Guard& guard, const Decoys& decoys, std::time_t now) {
  const bool is_file = std::ranges::any_of(
      decoys.files, [&](const auto& file) { return (file.first + "/").starts_with(guard.detail + "/"); });
  const std::vector<Twist> twists = twists_for(guard, now);
  if (twists.empty()) return {std::nullopt};
  // The plain run already has the decoys, so a test for one is flipped by removing it.
  if (is_file && !guard.detail.empty()) return {std::nullopt, Twist{Twist::Kind::kNoFile, guard.detail}};
  if (decoys.variables.contains(guard.detail) && guard.compared.empty())
    return {std::nullopt, Twist{Twist::Kind::kNoVariable, guard.detail}};
  Choices choices(twists.begin(), twists.end());
  choices.insert(choices.begin() + 1, std::nullopt);
  return choices;
}

// Combinations of the choices, breadth first from the one that takes every guard's first choice.
std::deque<Steering> steerings_of(const std::vector<Choices>& choices) {
  std::vector<std::vector<size_t>> picks = {std::vector<size_t>(choices.size())};
  std::deque<Steering> steerings;
  for (size_t next = 0; next < picks.size(); ++next) {
    Steering& steering = steerings.emplace_back();
    for (size_t guard = 0; guard < choices.size(); ++guard) {
      std::vector<size_t> pick = picks[next];
      const std::optional<Twist>& twist = choices[guard][pick[guard]];
      const auto sets_the_same = [&](const Twist& other) {
        return other.kind == twist->kind && other.name == twist->name;
      };
      if (twist && std::ranges::none_of(steering, sets_the_same)) steering.push_back(*twist);
      if (++pick[guard] < choices[guard].size() && picks.size() < kMostSteeringsOfSet &&
          std::ranges::count(picks, pick) == 0)
        picks.push_back(std::move(pick));
    }
    std::ranges::sort(steering);
  }
  return steerings;
}

}  // namespace

Planner::Planner(const std::vector<GuardedEffect>& guarded, const Decoys& decoys, std::time_t now) : now_(now) {
  for (const GuardedEffect& effect : guarded) {
    std::vector<Guard> guards = merged_guards(effect.guards);
    auto set = std::ranges::find(sets_, guards, &GuardSet::guards);
    if (set == sets_.end()) {
      std::vector<Choices> choices;
      choices.reserve(guards.size());
      for (const Guard& guard : guards) choices.push_back(choices_for(guard, decoys, now));
      set = sets_.insert(set, {.guards = std::move(guards)});
      if (sets_.size() <= kMostGuardSets) set->untried = steerings_of(choices);
    }
    set->is_observable = set->is_observable || is_observable(effect.kind);
    if (is_observable(effect.kind)) set->unseen.push_back({effect.kind, effect.subject});
  }
}

void Planner::note(const std::vector<Effect>& effects) {
  for (GuardSet& set : sets_) {
    std::erase_if(set.unseen, [&](const GuardedEffect& wanted) {
      return std::ranges::any_of(effects,
                                 [&](const Effect& seen) { return foretells(wanted.kind, wanted.subject, seen); });
    });
  }
}

std::optional<Steering> Planner::next() {
  // Round robin over the sets. Among equals, those that guard more than file reads come first.
  const auto urgency = [](const GuardSet& set) {
    const bool acts = std::ranges::any_of(set.unseen, [](const GuardedEffect& one) { return one.kind != "file.read"; });
    return std::tuple(set.unseen.empty() && set.is_observable, set.runs, !acts);
  };
  GuardSet* chosen = nullptr;
  for (GuardSet& set : sets_) {
    for (; !set.untried.empty() && tried_.contains(set.untried.front()); set.untried.pop_front())
      set.runs += set.untried.front().empty() ? 0 : 1;
    if (set.untried.empty() || (set.unseen.empty() && set.runs > 0)) continue;
    if (chosen == nullptr || urgency(set) < urgency(*chosen)) chosen = &set;
  }
  if (chosen == nullptr) return std::nullopt;
  tried_.insert(chosen->untried.front());
  return chosen->untried.front();
}

std::vector<UnmetGuard> Planner::unmet() const {
  std::vector<UnmetGuard> unmet;
  for (const GuardSet& set : sets_) {
    if (set.unseen.empty() && set.is_observable) continue;
    const auto is_fixed = [&](const Guard& guard) { return twists_for(guard, now_).empty(); };
    const bool has_fixed = std::ranges::any_of(set.guards, is_fixed);
    const bool is_spent =
        set.runs > 0 && std::ranges::all_of(set.untried, [&](const Steering& one) { return tried_.contains(one); });
    if (set.unseen.empty() && !has_fixed && set.runs > 0) continue;
    const char* reason = has_fixed  ? "it cannot be steered"
                         : is_spent ? "no value that was tried showed the effect"
                                    : "the runs were used up (--max-runs)";
    for (const Guard& guard : set.guards) {
      const std::string words = guard_words(guard);
      if ((has_fixed && !is_fixed(guard)) || std::ranges::count(unmet, words, &UnmetGuard::guard) != 0) continue;
      unmet.push_back({words, reason, set.unseen.empty() ? "" : set.unseen[0].kind + " " + set.unseen[0].subject});
    }
  }
  return unmet;
}

}  // namespace pkgward
