#include "analyzer/world/world.h"

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "analyzer/value/json.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/model_call.h"

namespace pkgward {

World::World(Machine& machine, const Package& package, const Resolver& resolver, const Limits& limits, bool is_lazy)
    : machine(machine),
      heap(machine.heap),
      apis(machine.apis),
      control(machine.control),
      members(machine.members),
      calls(machine.calls),
      models(machine.models),
      package(package),
      resolver(resolver),
      limits(limits),
      is_lazy(is_lazy),
      recorder(heap, control),
      loose_ends(heap, control),
      channels(machine),
      modules(*this),
      layers(*this),
      files(*this),
      environment(*this),
      processes(*this),
      shell(*this) {}

void World::emit(std::string_view kind, Site site, std::span<const RoleValue> roles) {
  control.note_unknown();
  Taint route = control.route();
  if (recorder.is_far_right(site)) route = heap.taints.merge(route, control.mark(label::kWhitespace, site));
  for (const RoleValue& role : roles) {
    if (role.name == "environment" || kind == "env.write")
      loose_ends.note_traced(role.value.taint, label::kEnvironment);
    if (kind == "file.write") loose_ends.note_traced(role.value.taint, label::kResponse);
  }
  std::vector<RoleValue> all(roles.begin(), roles.end());
  all.push_back({kGuardRole, Value::unknown(control.guards())});
  all.push_back({kRouteRole, Value::unknown(route)});
  recorder.record(kind, site, all);
}

Taint World::name_labels(Channel channel, std::string_view name, Site site) {
  const Taint labels = control.mark(environment.name_source(channel, name).labels, site, name);
  if (channel == Channel::kLine) loose_ends.note_made(labels);
  return labels;
}

std::optional<Value> World::json_value(std::string_view text, Family family, Site site) {
  return parse_json(heap, text, family, [&](const Value& one) { return machine.walker.with_line_label(one, site); });
}

// A module that is also a program, and reads its arguments, most likely does what follows for a user who typed them.
void World::note_arguments_read() {
  if (process.is_command && control.phase() == Phase::kImport) control.presume();
}

Taint World::command_line() {
  note_arguments_read();
  return process.is_command || !runs_by_itself(control.phase()) ? control.mark(label::kCommandLine, {}) : 0;
}

Taint World::quote(Taint taint) { return heap.taints.relabel(taint, label::kResponse, control.label(label::kQuoted)); }

Taint World::unquote(Taint taint) {
  return heap.taints.relabel(taint, label::kQuoted, control.label(label::kResponse));
}

const NamedBuiltin* World::builtin_of(const ApiModel& model) {
  const NamedBuiltin*& known = builtins_[&model];
  if (known == nullptr) known = find_builtin(model.op);
  if (known == nullptr) throw Error("{}: unknown op '{}'", model.origin, model.op);
  return known;
}

Value World::call_api(const Value& callee, Call& call) {
  channels.note_call(call);
  const Value result = call_modelled_or_not(callee, call);
  if (!result.is_api() || result.object != nullptr) loose_ends.note_made(result.taint);
  return result;
}

void World::guess_at_call(const Call& call) { guess_at_lost_api(*this, call); }

Value World::call_modelled_or_not(const Value& callee, Call& call) {
  const ApiNode& node = apis[callee.size];
  // A method that Python has bound keeps its receiver, wherever it is stored.
  if (callee.object != nullptr && control.family() == Family::kPython && !call.self.is_api() &&
      !node.path.ends_with("()") && !machine.classes.inherits(call.self, callee))
    call.self = Value::api(node.parent, callee.object, callee.taint);
  if (node.model == nullptr) return call_unmodelled(*this, callee, call);
  call.model = node.model;
  call.api = callee.size;
  if (call.self.is_undefined() && callee.object != nullptr)
    call.self = Value::api(node.parent, callee.object, callee.taint);
  // An instance's labels are those of its data too, which say nothing of how a method was named.
  const bool is_plainly_named = call.spelled && callee.object != nullptr;
  const auto route = control.with_callee_route(
      heap.taints.merge(is_plainly_named ? 0 : heap.taints.only(callee.taint, label::kConcealed),
                        heap.taints.only(callee.taint, label::kConstructorWalk)));
  return call_model(*this, callee, call);
}

Value World::read_key(const Value& api, const Value& key, Site site) { return read_api_key(*this, api, key, site); }

// By the member's name its owner may be a module, so the getter that gave it has to be followed.
void World::note_lost_member(Symbol name, Taint owner) {
  if (models.apis(control.family()).anchors().contains(*name)) recorder.demand_getters(owner);
}

// It may be a sink if it is given a secret, an address or a place in the home folder. Beside both ends of a chain, it
// may be either.
void World::note_lost_callee(Taint callee, const Call& call, Taint given) {
  Function* caller = control.frame().callee;
  const auto is_place = [](const Value& one) { return one.is_text() && one.text().starts_with(hole::kHome); };
  const auto has_address = [](const Value& one) {
    return one.as<Record>() != nullptr && std::ranges::any_of(one.object->properties, holds_address, &Property::value);
  };
  if (heap.taints.secrets(heap.taints.proven(given)) != 0 ||
      (call.method == nullptr && std::ranges::any_of(call.args, has_address)) ||
      std::ranges::any_of(call.args, is_place) ||
      (call.method == nullptr && caller != nullptr && machine.effort().is_next_to_chain(*caller)))
    recorder.demand(callee);
}

// Only a request explains why an address was hidden, so whoever is given one is taken to make it.
void World::note_returned(const Value& result, Site site) {
  const auto request_if_hidden = [&](const Value& value) {
    if (!is_url(value) || contains(value.text(), " ") ||
        !heap.taints.has(heap.taints.proven(value.taint), label::kConcealed))
      return;
    const auto guess = control.guessing();
    send_request(*this, value, {}, site, label::kResponse);
  };
  request_if_hidden(result);
  if (!result.is_object() || result.object->type > Object::Type::kDict) return;
  for (const Property& field : std::vector(result.object->properties)) request_if_hidden(field.value);
}

void World::store_on_api(const Value& api, Symbol name, const Value& value, Site site) {
  store_api_member(*this, api, name, value, site);
}

}  // namespace pkgward
