#pragma once

#include "analyzer/interp/machine.h"
#include "analyzer/slice/index.h"
#include "analyzer/slice/reach_graph.h"

namespace pkgward {

// Tells how near each function is to a sink and to a source without parsing it: from its words, and from the values
// that those words name in the scopes around it.
class Slice {
 public:
  Slice(Machine& machine, Indexes& indexes) : machine_(machine), indexes_(indexes) {
    add_node();  // so that zero stands for none
  }

  // Reads the function and all that it refers to, if that has not been done.
  Reach reach_of(Function& function);
  // From the index alone.
  bool names_sink(const Function& function);
  // Whether it picks a member by a computed name, which could be any name.
  bool computes_name(Function& function) { return members_[node_of(function)].computes_name; }
  // Code that reads a member of this name may get that value.
  void note_member(Symbol name, const Value& value);
  // The functions whose reach has changed since the last call.
  std::vector<Function*> take_changed();
  // Those whose text may refer to it.
  std::vector<Function*> referrers_of(Function& function);

 private:
  using Id = ReachGraph::Id;
  struct Member {
    Function* function = nullptr;
    bool computes_name = false;
  };
  struct NameUse {
    Id node = 0;
    Id unbound_in = 0;  // the last function in whose scopes no variable had it
  };
  class Reader;

  Id add_node(Function* function = nullptr);
  // Gives an object its node, and queues it to be read.
  Id meet(Object& object, Function* function);
  Id node_of(Function& function);
  NameUse& use_of(Symbol name);
  Id node_of_name(Symbol name);
  // One node leads from a variable's readers to its writers, and the next one back.
  Id node_of_variable(const Object* holder, Symbol name);
  void refer(Id from, const Value& value, uint16_t cost);
  void read_pending();

  Machine& machine_;
  Indexes& indexes_;
  ReachGraph graph_;
  std::vector<Member> members_;  // by node
  std::vector<NameUse> names_;   // by number
  FlatMap<uint64_t, Id> variables_;
  std::vector<std::pair<Id, Object*>> unread_;
};

}  // namespace pkgward
