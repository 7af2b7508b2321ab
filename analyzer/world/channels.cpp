#include "analyzer/world/channels.h"

namespace pkgward {

Channels::Role Channels::role_of(Symbol method) {
  const auto [known, is_new] = roles_.try_emplace(method, Role::kNone);
  if (is_new && machine_.fits("publishing-method", *method)) known.value() = Role::kPublishes;
  if (is_new && machine_.fits("subscribing-method", *method)) known.value() = Role::kSubscribes;
  return known->second;
}

bool Channels::is_new_listener(const Value& listener) {
  if (const Function* function = listener.as<Function>()) return listening_.insert(function->code).second;
  return is_own_instance(listener) && listening_.insert(listener.as<Record>()->prototype).second;
}

void Channels::deliver(const std::vector<Value>& listeners, Taint data, Site site) {
  for (const Value& listener : data != 0 ? listeners : std::vector<Value>()) machine_.calls.relay(listener, data, site);
}

void Channels::note_call(const Call& call) {
  const Role role = call.method != nullptr && call.self.is_api() ? role_of(call.method) : Role::kNone;
  if (role == Role::kNone) return;
  Taints& taints = machine_.heap.taints;
  const std::string_view path = machine_.apis[call.self.size].path;
  Channel& channel = channels_[machine_.symbol(path.substr(0, path.find_first_of(".(")))];
  if (role == Role::kPublishes) {
    const Taint data = machine_.relayable(call);
    const Taint before = std::exchange(channel.published, taints.merge(channel.published, data));
    if (taints.kinds(before) != taints.kinds(channel.published)) deliver(channel.listeners, data, call.site);
    return;
  }
  for (const Value& listener : call.args) {
    if (!is_new_listener(listener)) continue;
    channel.listeners.push_back(listener);
    deliver({listener}, channel.published, call.site);
  }
}

}  // namespace pkgward
