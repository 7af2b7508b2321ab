#include "analyzer/slice/reach_graph.h"

#include <algorithm>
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
  pending_.assign(1, id);
  for (size_t i = 0; i < pending_.size(); ++i) {
    const Node& node = nodes_[pending_[i]];
    for (uint32_t at = node.first_reference; at != 0; at = references_[at].next) {
      if (lower_one(references_[at].from, node.reach, references_[at].cost)) pending_.push_back(references_[at].from);
    }
  }
}

void ReachGraph::refer(Id from, Id to, uint16_t cost) {
  Node& node = nodes_[to];
  if (from == to || (node.last_referrer == from && node.last_cost <= cost)) return;
  node.last_referrer = from;
  node.last_cost = cost;
  (node.first_reference == 0 ? node.first_reference : references_[node.last_reference].next) = references_.size();
  node.last_reference = references_.size();
  references_.push_back({from, cost});
  if (lower_one(from, node.reach, cost)) spread(from);
}

void ReachGraph::lower(Id id, Reach reach) {
  if (lower_one(id, reach, 0)) spread(id);
}

std::vector<ReachGraph::Id> ReachGraph::referrers_of(Id id) const {
  std::vector<Id> ids;
  for (uint32_t at = nodes_[id].first_reference; at != 0; at = references_[at].next)
    ids.push_back(references_[at].from);
  return ids;
}

std::vector<ReachGraph::Id> ReachGraph::take_changed() {
  for (const Id id : changed_) nodes_[id].changed = false;
  return std::exchange(changed_, {});
}

}  // namespace pkgward
