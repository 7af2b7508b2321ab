#pragma once

#include <cstdint>
#include <vector>

namespace pkgward {

// How far code is from what matters, as the cheapest chain of references that leads there.
struct Reach {
  // A reference that names one value costs 1. One that may mean any of several, such as a method's name, costs this.
  static constexpr uint16_t kGuess = 32;
  static constexpr uint16_t kNear = 8;
  static constexpr uint16_t kNextTo = 2;
  static constexpr uint16_t kNever = UINT16_MAX;

  uint16_t sink = kNever;
  uint16_t source = kNever;

  bool is_next_to_chain() const { return sink <= kNextTo && source <= kNextTo; }
};

// Keeps each node's reach up to date as nodes and references are added.
class ReachGraph {
 public:
  using Id = uint32_t;

  Id add() {
    nodes_.emplace_back();
    return static_cast<Id>(nodes_.size() - 1);
  }
  void refer(Id from, Id to, uint16_t cost);
  // Lowers the node's distances to at most these.
  void lower(Id id, Reach reach);
  Reach reach_of(Id id) const { return nodes_[id].reach; }
  std::vector<Id> referrers_of(Id id) const;
  // The nodes whose reach has changed since the last call.
  std::vector<Id> take_changed();

 private:
  struct Reference {
    Id from;
    uint16_t cost;
    uint32_t next = 0;  // to the same node; zero ends the list
  };
  struct Node {
    Reach reach;
    bool changed = false;
    uint16_t last_cost = 0;
    Id last_referrer = UINT32_MAX;
    uint32_t first_reference = 0;
    uint32_t last_reference = 0;
  };

  bool lower_one(Id id, Reach reach, uint16_t cost);
  void spread(Id id);

  std::vector<Node> nodes_;
  std::vector<Reference> references_ = {{}};
  std::vector<Id> changed_;
  std::vector<Id> pending_;  // of `spread`
};

}  // namespace pkgward
