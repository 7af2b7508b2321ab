#pragma once

#include <optional>

#include "analyzer/world/world.h"

// Applies the models to what code does with an API.
namespace pkgward {

Value call_model(World& world, const Value& callee, Call& call);

// What the model of the call selects for a role, or else what the receiver was made with. Several arguments give a
// list; none gives undefined.
Value role_of(World& world, const Call& call, std::string_view name);
// The same, always as separate values.
std::vector<Value> role_values(World& world, const Call& call, std::string_view name);
// A new instance of what the call returns, which remembers the roles of the call and of its receiver.
Value result_of(World& world, const Call& call, Taint taint);
Value remembered_role(World& world, const Value& instance, std::string_view name);
void remember_role(World& world, const Value& instance, std::string_view name, const Value& value);

// Records a request, and gives the labels of its response.
Taint send_request(World& world, const Value& destination, const Value& payload, Site site, std::string_view label);
// A call of an API that has no model. Unless that is the runtime's own, it may be a client or may run a command.
Value call_unmodelled(World& world, const Value& callee, const Call& call);
void guess_at_lost_api(World& world, const Call& call);

Value read_api_key(World& world, const Value& object, const Value& key, Site site);
void store_api_member(World& world, const Value& api, Symbol name, const Value& value, Site site);

}  // namespace pkgward
