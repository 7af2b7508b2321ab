#pragma once

#include <unordered_map>
#include <vector>

#include "analyzer/interp/machine.h"

namespace pkgward {

// A module may hand what is published through one of its objects to what listens at another, as message ports,
// loggers and buses do. So a secret or a download possibly reaches every listener that the same module was given.
class Channels {
 public:
  explicit Channels(Machine& machine) : machine_(machine) {}

  void note_call(const Call& call);

 private:
  enum class Role : uint8_t { kNone, kPublishes, kSubscribes };
  struct Channel {
    Taint published = 0;
    std::vector<Value> listeners;
  };

  Role role_of(Symbol method);
  bool is_new_listener(const Value& listener);
  void deliver(const std::vector<Value>& listeners, Taint data, Site site);

  Machine& machine_;
  FlatMap<Symbol, Role> roles_;
  std::unordered_map<Symbol, Channel> channels_;  // by module
  FlatSet<const void*> listening_;                // the code or the class of each listener
};

}  // namespace pkgward
