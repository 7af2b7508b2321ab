#include "analyzer/flow/model_call.h"

#include <algorithm>

#include "analyzer/flow/builtins/builtins.h"
#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

void select(Evaluator& evaluator, const Call& call, const Selector& selector, std::vector<Value>& found) {
  const auto add = [&](Value value) {
    for (const std::string& member : selector.members) {
      const bool is_position = member[0] >= '0' && member[0] <= '9';
      const bool is_vague = value.is_unknown() && member.ends_with('?');
      if (is_position) {
        value = value.is_list() ? evaluator.index(value, Value::of(member[0] - '0'), call.site) : Value();
      } else if (!is_vague) {
        value = evaluator.peek(value, std::string_view(member).substr(0, member.find('?')));
      }
    }
    if (!value.is_nullish() && !value.is_callable()) found.push_back(value);
    if (value.is_callable() && !selector.and_later && call.model->fact.empty()) found.push_back(value);
  };
  if (selector.receiver) add(call.self);
  bool is_named = false;
  for (const auto& [name, value] : call.keywords) {
    if (!selector.every_keyword && std::ranges::count(selector.keywords, *name) == 0) continue;
    add(value);
    is_named = true;
  }
  if (!selector.position) return;
  if (selector.and_later) {
    for (size_t i = *selector.position; i < call.args.size(); ++i) add(call.args[i]);
    add(call.rest);
  } else if (!is_named) {
    add(call[*selector.position]);
  }
}

// Roles lie behind an instance's state, where they are not part of its data.
Object* roles_of(Evaluator& evaluator, const Value& instance) {
  Object* state = evaluator.state_of(instance);
  if (state->parent == nullptr) {
    state->parent = evaluator.heap.make(Object::Type::kRecord);
    state->parent->born = state->born;
  }
  return state->parent;
}

Value receiver_of(Evaluator& evaluator, const Call& call) {
  if (call.self.is_api()) return call.self;
  if (call.self.is_object() && call.self.object->self.is_api()) return call.self.object->self;
  return Value::api(evaluator.apis[call.api].parent);
}

Object* inherited_roles(Evaluator& evaluator, const Call& call) {
  const Value receiver = receiver_of(evaluator, call);
  const Object* state = receiver.object != nullptr ? receiver.object : evaluator.apis[receiver.size].statics;
  return state != nullptr ? state->parent : nullptr;
}

// Decoding what a caller supplies hides nothing.
bool is_packaged(Evaluator& evaluator, const Call& call) {
  const auto holds_data = [&](const Value& value) {
    if (value.is_known_string() || (value.is_list() && !value.object->open)) return value.is_list() || value.size > 0;
    return evaluator.heap.taints.has(evaluator.heap.deep_taint(value), label::kConcealed);
  };
  return holds_data(call.self.is_api() || call.self.is_undefined() ? call[0] : call.self);
}

Value plain_result(Evaluator& evaluator, const Call& call) {
  Heap& heap = evaluator.heap;
  const ApiModel& model = *call.model;
  evaluator.note_uncertainty();
  const Taint taint = model.clean ? 0
                                  : heap.taints.merge(evaluator.argument_taint(call),
                                                      call.launch != nullptr ? heap.deep_taint(call.launch->input)
                                                                             : heap.deep_taint(call.self));
  if (model.text) return Heap::literal(*model.text, taint);
  if (call.launch != nullptr) return Value::unknown(taint);
  const Value result = result_of(evaluator, call, taint);
  if (const Value shown = role_of(evaluator, call, "text"); !shown.is_undefined()) {
    result.object->self = evaluator.text_of(shown);
  }
  return result;
}

void emit_fact(Evaluator& evaluator, const Call& call, Taint labels) {
  const ApiModel& model = *call.model;
  std::vector<RoleValue> roles;
  for (const std::string& name : evaluator.models.vocabulary().fact(model.fact)->roles) {
    Value value = role_of(evaluator, call, name);
    if (roles.empty() && value.is_undefined())
      value = Heap::literal(model.with.empty() ? evaluator.apis[call.api].path : model.with);
    if (name == "path") value = evaluator.host.absolute(value);
    roles.push_back({name, name == "content" && labels != 0 ? Value::unknown(labels) : value});
  }
  evaluator.emit(model.fact, call.site, roles);
}

}  // namespace

std::vector<Value> role_values(Evaluator& evaluator, const Call& call, std::string_view name) {
  std::vector<Value> found;
  const auto role = std::ranges::find(call.model->roles, name, &RoleModel::name);
  if (role != call.model->roles.end()) {
    for (const Selector& selector : role->selectors) select(evaluator, call, selector, found);
  }
  if (Object* inherited = found.empty() ? inherited_roles(evaluator, call) : nullptr) {
    const Property* kept = inherited->find(evaluator.symbol(name));
    if (kept != nullptr && !kept->value.is_undefined()) found.push_back(kept->value);
  }
  return found;
}

Value role_of(Evaluator& evaluator, const Call& call, std::string_view name) {
  std::vector<Value> found = role_values(evaluator, call, name);
  if (found.size() > 1) return evaluator.heap.list(std::move(found));
  return found.empty() ? Value() : found[0];
}

void remember_role(Evaluator& evaluator, const Value& instance, std::string_view name, const Value& value) {
  if (!value.is_undefined()) evaluator.heap.store(roles_of(evaluator, instance), evaluator.symbol(name), value);
}

Value result_of(Evaluator& evaluator, const Call& call, Taint taint) {
  const ApiModel& model = *call.model;
  const uint32_t type = model.returns.empty() ? evaluator.apis.result(call.api)
                                              : evaluator.apis.at(evaluator.apis[call.api].family, model.returns);
  const Value result = evaluator.instance(type, taint);
  if (const Object* inherited = inherited_roles(evaluator, call)) {
    for (const Property& role : inherited->properties) remember_role(evaluator, result, *role.key, role.value);
  }
  for (const RoleModel& role : model.roles) {
    if (role.name != "payload" && role.name != "content")
      remember_role(evaluator, result, role.name, role_of(evaluator, call, role.name));
  }
  return result;
}

Value call_model(Evaluator& evaluator, const Value& callee, Call& call) {
  const ApiModel& model = *call.model;
  ApiNode& node = evaluator.apis[call.api];
  if (model.unbound && !call.args.empty()) {
    call.self = call.args[0];
    call.args.erase(call.args.begin());
  } else if (model.unbound) {
    call.self = call.rest;
  }
  Taint labels = 0;
  if (!model.labels.empty() && (!model.labels[0]->is(label::kConcealed) || is_packaged(evaluator, call))) {
    labels = evaluator.mark(model.labels, call.site);
  }
  if (!model.fact.empty()) emit_fact(evaluator, call, labels);
  if (model.op.empty()) {
    const Value result = evaluator.heap.tainted(plain_result(evaluator, call), labels);
    evaluator.run_callbacks(call, result, evaluator.heap.taints.only(labels, label::kPrompt));
    if (evaluator.family() != Family::kJavaScript) evaluator.hold(evaluator.heap.taints.only(labels, label::kPrompt));
    return result;
  }
  if (node.builtin == nullptr) node.builtin = find_builtin(model.op);
  if (node.builtin == nullptr) throw Error("{}: unknown op '{}'", model.origin, model.op);
  if (const std::optional<Value> result = node.builtin(evaluator, call)) return evaluator.heap.tainted(*result, labels);
  // A method that every value may have is, on an API's instance, that API's own.
  const bool is_own_method = call.self.is_api() && call.method != nullptr && !model.unbound;
  const Value unknown = is_own_method ? Value::api(evaluator.apis.member(call.self.size, call.method), call.self.object)
                                      : Value::unknown(callee.taint);
  return evaluator.heap.tainted(evaluator.unknown_call(unknown, call), labels);
}

Value read_key(Evaluator& evaluator, const Value& object, const Value& key, Site site) {
  if (evaluator.apis[object.size].model->op == "keyed.environment") {
    return evaluator.host.read_environment(
        evaluator.heap.tainted(key, evaluator.heap.taints.only(object.taint, label::kConcealed)), site);
  }
  if (!key.is_known_string() || evaluator.apis[object.size].model->op == "keyed.storage") return Value::unknown();
  const Taint labels = evaluator.host.name_labels(Channel::kModule, key.text(), site);
  const uint32_t id = evaluator.apis.at(evaluator.family(), key.text());
  return evaluator.apis[id].known ? Value::api(id, nullptr, labels) : Value::unknown(labels);
}

void store_on_api(Evaluator& evaluator, const Value& api, Symbol name, const Value& value, Site site) {
  const ApiNode& node = evaluator.apis[api.size];
  if (is_keyed(node)) {
    if (node.model->op == "keyed.environment") evaluator.host.write_environment(Heap::literal(*name), value, site);
    return;
  }
  evaluator.heap.store(evaluator.state_of(api), name, value);
  // Giving an image its address sends a request.
  if (api.object != nullptr && value.is_text()) {
    const uint32_t id = evaluator.apis.member(api.size, name);
    if (const ApiModel* model = evaluator.apis[id].model; model != nullptr && model->op == "effect.request")
      evaluator.call(Value::api(id), {.site = site, .args = {value}});
    return;
  }
  if (!value.is_callable() || value.object->type == Object::Type::kClass) return;
  if (api.object != nullptr) {
    // A handler, such as `onload`.
    if (name->starts_with("on"))
      evaluator.call_back(value, {.site = site, .self = api, .rest = Value::unknown(evaluator.heap.deep_taint(api))}, 0,
                          true);
    return;
  }
  const ApiNode& target = evaluator.apis[evaluator.apis.member(api.size, name)];
  if (!node.imported && !target.leads_to_effect && (target.model == nullptr || target.model->fact.empty())) return;
  evaluator.emit("api.patch", site, {{"target", Heap::literal(target.path)}});
  const Value intercepted = Value::unknown(evaluator.mark(label::kIntercepted, site, target.path));
  evaluator.call_back(value, {.site = site, .self = intercepted, .rest = intercepted}, 0, true);
}

}  // namespace pkgward
