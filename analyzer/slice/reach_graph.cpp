#include "analyzer/slice/reach_graph.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace pkgward {

bool ReachGraph::lower_one(Id id, Reach reach, uint16_t cost) {
  Node& node = nodes_[id];
  const auto lower = [&](uint16_t& own, uint16_t other) {
    const auto through = static_cast<uint16_t>(std::min(other + cost, Reach::kNever - 1));
    // A large distance is lowered only by kGuess or more, which bounds how often a node changes.
    const int least_gain = own < Reach::kGuess * 2 || own == Reach::kNever ? 1 : Reach::kGuess;
    if (other == Reach::kNever || through + least_gain > own) return false;
    own = through;
    return true;
  };
  const bool is_nearer_sink = lower(node.reach.sink, reach.sink);
  const bool is_nearer = lower(node.reach.source, reach.source) || is_nearer_sink;
  if (is_nearer && !std::exchange(node.changed, true)) changed_.push_back(id);
  return is_nearer;
}

void ReachGraph::spread(Id id) {
  if (nodes_[id].referrers.empty()) return;
  for (std::deque<Id> pending = {id}; !pending.empty(); pending.pop_front()) {
    const Node& node = nodes_[pending.front()];
    for (const Reference& reference : node.referrers) {
      if (lower_one(reference.from, node.reach, reference.cost)) pending.push_back(reference.from);
    }
  }
}

void ReachGraph::refer(Id from, Id to, uint16_t cost) {
  std::vector<Reference>& referrers = nodes_[to].referrers;
  if (from == to || (!referrers.empty() && referrers.back().from == from && referrers.back().cost <= cost)) return;
  referrers.push_back({from, cost});
  if (lower_one(from, nodes_[to].reach, cost)) spread(from);
}

void ReachGraph::lower(Id id, Reach reach) {
  if (lower_one(id, reach, 0)) spread(id);
}

std::vector<ReachGraph::Id> ReachGraph::referrers_of(Id id) const {
  std::vector<Id> ids;
  ids.reserve(nodes_[id].referrers.size());
  for (const Reference& reference : nodes_[id].referrers) ids.push_back(reference.from);
  return ids;
}

std::vector<ReachGraph::Id> ReachGraph::take_changed() {
  for (const Id id : changed_) nodes_[id].changed = false;
  return std::exchange(changed_, {});
}

}  // namespace pkgward
