#pragma once

#include <optional>

#include "analyzer/flow/evaluator.h"

// Applies the models to what code does with an API.
namespace pkgward {

Value call_model(Evaluator& evaluator, const Value& callee, Call& call);

// What the model of the call selects for a role, or else what the receiver was made with. Several arguments give a
// list; none gives undefined.
Value role_of(Evaluator& evaluator, const Call& call, std::string_view name);
// The same, always as separate values.
std::vector<Value> role_values(Evaluator& evaluator, const Call& call, std::string_view name);
// A new instance of what the call returns, which remembers the roles of the call and of its receiver.
Value result_of(Evaluator& evaluator, const Call& call, Taint taint);
void remember_role(Evaluator& evaluator, const Value& instance, std::string_view name, const Value& value);

// Records a request, and gives the labels of its response.
Taint send_request(Evaluator& evaluator, const Value& destination, const Value& payload, Site site,
                   std::string_view label);
// An unmodelled library that is given a URL is probably a network client.
std::optional<Taint> guess_request(Evaluator& evaluator, std::string_view path, const Call& call);

// An API whose keys are not its members, such as the environment.
inline bool is_keyed(const ApiNode& node) { return node.model != nullptr && node.model->op.starts_with("keyed."); }
Value read_key(Evaluator& evaluator, const Value& object, const Value& key, Site site);
void store_on_api(Evaluator& evaluator, const Value& api, Symbol name, const Value& value, Site site);

}  // namespace pkgward
