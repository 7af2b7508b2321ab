#include "analyzer/world/model_call.h"

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/command_words.h"

namespace pkgward {
namespace {

void select(World& world, const Call& call, const Selector& selector, std::vector<Value>& found) {
  const auto add = [&](Value value) {
    for (const std::string& member : selector.members) {
      const bool is_position = member[0] >= '0' && member[0] <= '9';
      const bool is_vague = value.is_unknown() && member.ends_with('?');
      if (is_position) {
        value = value.is_list() ? world.members.index(value, Value::of(member[0] - '0'), call.site) : Value();
      } else if (!is_vague) {
        value = world.members.peek(value, std::string_view(member).substr(0, member.find('?')));
      }
    }
    // What is passed on to a function keeps its place.
    if (selector.and_later && call.model->op == "later") return found.push_back(value);
    if (!value.is_nullish() && !value.is_callable()) found.push_back(value);
    if (value.is_callable() && !selector.and_later && call.model->fact.empty()) found.push_back(value);
  };
  if (selector.receiver) add(call.self);
  bool is_named = false;
  for (const auto& [name, value] : call.keywords) {
    // These tell a client how to send, and are not sent.
    constexpr auto kSettings = std::to_array<std::string_view>(
        {"timeout", "verify", "proxies", "stream", "allow_redirects", "context", "cert", "ssl"});
    if (selector.every_keyword && std::ranges::count(kSettings, *name) != 0) continue;
    if (!selector.every_keyword && std::ranges::count(selector.keywords, *name) == 0) continue;
    add(value);
    is_named = true;
  }
  if (!selector.position) return;
  if (selector.and_later) {
    for (size_t i = *selector.position; i < call.args.size(); ++i) add(call.args[i]);
    if (!call.rest.is_undefined()) add(call.rest);
  } else if (!is_named) {
    add(call[*selector.position]);
  }
}

Value input_of(World& world, const Call& call) {
  const Value input = call.launch != nullptr ? call.launch->input : Value();
  const bool is_empty = input.is_text() ? trim(input.text()).empty() : input.taint == 0 && !input.is_choice();
  return is_empty ? Value() : any_line(world.heap, input);
}

Object* roles_of(World& world, const Value& instance) {
  Instance* state = world.members.state_of(instance);
  if (state->roles == nullptr) {
    state->roles = world.heap.dict();
    state->roles->born = state->born;
  }
  return state->roles;
}

Value receiver_of(World& world, const Call& call) {
  if (call.self.is_api()) return call.self;
  if (const Record* record = call.self.as<Record>(); record != nullptr && record->outside_base.is_api())
    return record->outside_base;
  return Value::api(world.apis[call.api].parent);
}

Object* inherited_roles(World& world, const Call& call) {
  const Value receiver = receiver_of(world, call);
  const Instance* state = receiver.object != nullptr ? receiver.instance() : world.apis[receiver.size].statics;
  return state != nullptr ? state->roles : nullptr;
}

// Decoding what a caller supplies hides nothing.
bool is_packaged(World& world, const Call& call) {
  const auto holds_data = [&](const Value& value) {
    if (value.is_known_string() || (value.is_list() && !value.object->open)) return value.is_list() || value.size > 0;
    return world.heap.taints.has(world.heap.deep_taint(value), label::kConcealed);
  };
  return holds_data(call.self.is_api() || call.self.is_undefined() ? call[0] : call.self);
}

Value plain_result(World& world, const Call& call) {
  Heap& heap = world.heap;
  const ApiModel& model = *call.model;
  world.control.note_unknown();
  const Taint taint = model.clean ? 0
                                  : heap.taints.merge(world.calls.argument_taint(call),
                                                      call.launch != nullptr ? heap.deep_taint(call.launch->input)
                                                                             : heap.deep_taint(call.self));
  if (model.text) return Heap::literal(*model.text, taint);
  if (call.launch != nullptr) return Value::unknown(taint);
  const Value result = result_of(world, call, taint);
  if (const Value shown = role_of(world, call, "text"); !shown.is_undefined()) {
    result.instance()->text = world.machine.text_of(shown);
  }
  return result;
}

void emit_fact(World& world, const Call& call, Taint labels) {
  const ApiModel& model = *call.model;
  std::vector<RoleValue> roles;
  for (const std::string& name : world.models.vocabulary().fact(model.fact)->roles) {
    Value value = role_of(world, call, name);
    const bool is_described = roles.empty() && value.is_undefined();
    if (is_described) value = Heap::literal(model.with.empty() ? world.apis[call.api].path : model.with);
    // The model's words for what is loaded lie in no project.
    const Restore folder(world.process.folder, is_described && world.process.folder.is_undefined()
                                                   ? Heap::literal(hole::kUnknown)
                                                   : world.process.folder);
    if (name == "path") value = world.files.absolute(value);
    roles.push_back({name, name == "content" && labels != 0 ? Value::unknown(labels) : value});
  }
  world.emit(model.fact, call.site, roles);
}

// Each with how often it has been called.
std::vector<std::pair<Function*, uint64_t>> functions_given(World& world, const Call& call) {
  std::vector<std::pair<Function*, uint64_t>> given;
  const auto add = [&](const Value& argument) {
    if (Function* function = argument.as<Function>())
      given.emplace_back(function, world.machine.effort().times_called(*function));
  };
  if (!world.control.is_careful()) return given;
  std::ranges::for_each(call.args, add);
  for (const auto& [name, argument] : call.keywords) add(argument);
  return given;
}

void offer_given(World& world, const Call& call, Function& function) {
  Taints& taints = world.heap.taints;
  const Taint data = taints.data(taints.merge(world.calls.argument_taint(call), world.heap.deep_taint(call.self)));
  if (data == 0) return world.calls.escape(Value::of(&function), call.site);
  world.calls.offer_direct_callbacks({.site = call.site, .args = {Value::of(&function)}}, Value::unknown(data));
}

}  // namespace

std::vector<Value> role_values(World& world, const Call& call, std::string_view name) {
  std::vector<Value> found;
  const auto role = std::ranges::find(call.model->roles, name, &RoleModel::name);
  if (role != call.model->roles.end()) {
    for (const Selector& selector : role->selectors) {
      // The input counts only where no earlier selector has found anything, and then it is all.
      if (const Value input = selector.input && found.empty() ? input_of(world, call) : Value(); !input.is_undefined())
        return {input};
      select(world, call, selector, found);
    }
  }
  if (Object* inherited = found.empty() ? inherited_roles(world, call) : nullptr) {
    const Property* kept = inherited->find(world.machine.symbol(name));
    if (kept != nullptr && !kept->value.is_undefined()) found.push_back(kept->value);
  }
  return found;
}

Value role_of(World& world, const Call& call, std::string_view name) {
  std::vector<Value> found = role_values(world, call, name);
  if (found.size() > 1) return world.heap.list(std::move(found));
  return found.empty() ? Value() : found[0];
}

void remember_role(World& world, const Value& instance, std::string_view name, const Value& value) {
  if (instance.is_api() && !value.is_undefined())
    world.heap.store(roles_of(world, instance), world.machine.symbol(name), value);
}

Value remembered_role(World& world, const Value& instance, std::string_view name) {
  const Instance* state = instance.object != nullptr ? instance.instance() : world.apis[instance.size].statics;
  const Property* role =
      state != nullptr && state->roles != nullptr ? state->roles->find(world.machine.symbol(name)) : nullptr;
  return role != nullptr ? role->value : Value();
}

Value result_of(World& world, const Call& call, Taint taint) {
  const ApiModel& model = *call.model;
  const uint32_t type =
      model.returns.empty() ? world.apis.result(call.api) : world.apis.at(world.apis[call.api].family, model.returns);
  const Value result = world.machine.instance(type, taint);
  if (const Object* inherited = inherited_roles(world, call)) {
    for (const Property& role : inherited->properties) remember_role(world, result, *role.key, role.value);
  }
  for (const RoleModel& role : model.roles) {
    if (role.name != "payload" && role.name != "content" && role.name != "body")
      remember_role(world, result, role.name, role_of(world, call, role.name));
  }
  return result;
}

Value call_model(World& world, const Value& callee, Call& call) {
  const ApiModel& model = *call.model;
  if (model.unbound && !call.args.empty()) {
    call.self = call.args[0];
    call.args.erase(call.args.begin());
  } else if (model.unbound) {
    call.self = call.rest;
  }
  Taint labels = 0;
  if (!model.labels.empty() && (!model.labels[0]->is(label::kConcealed) || is_packaged(world, call))) {
    labels = world.control.mark(model.labels, call.site, known_text(role_of(world, call, "detail")));
  }
  if (!model.fact.empty()) emit_fact(world, call, labels);
  if (model.op.empty()) {
    const Value result = world.heap.tainted(plain_result(world, call), labels);
    world.calls.run_callbacks(call, result, world.heap.taints.only(labels, label::kPrompt));
    if (world.control.family() != Family::kJavaScript)
      world.control.hold(world.heap.taints.only(labels, label::kPrompt));
    return result;
  }
  const NamedBuiltin* builtin = world.builtin_of(model);
  // Whether a call into the world succeeds is never known.
  if (model.op.starts_with("effect.") && model.op != "effect.eval" && model.op != "effect.function")
    world.control.note_unknown();
  const std::vector<std::pair<Function*, uint64_t>> given = functions_given(world, call);
  if (const std::optional<Value> result = builtin->run(world, call)) {
    // The model is no more than an outline, so a function that it did not call may be called all the same.
    for (const auto& [function, times] : builtin->keeps_functions ? decltype(given)() : given) {
      if (world.machine.effort().times_called(*function) == times) offer_given(world, call, *function);
    }
    if (result->is_unknown()) world.control.note_unknown();
    return world.heap.tainted(*result, labels);
  }
  // A method that every value may have is, on an API's instance, that API's own.
  const bool is_own_method = call.self.is_api() && call.method != nullptr && !model.unbound;
  const Value unknown = is_own_method ? Value::api(world.apis.member(call.self.size, call.method), call.self.object)
                                      : Value::unknown(callee.taint);
  return world.heap.tainted(world.calls.call_unknown(unknown, call), labels);
}

Value read_api_key(World& world, const Value& object, const Value& key, Site site) {
  if (world.apis[object.size].model->op == "keyed.environment") {
    return world.environment.read(world.heap.tainted(key, world.heap.taints.only(object.taint, label::kConcealed)),
                                  site);
  }
  if (!key.is_known_string() || world.apis[object.size].model->op == "keyed.storage") return Value::unknown();
  const Taint labels = world.name_labels(Channel::kModule, key.text(), site);
  const uint32_t id = world.apis.at(world.control.family(), key.text());
  if (world.apis[id].known) return Value::api(id, nullptr, labels);
  const Value own = world.control.family() == Family::kPython ? world.modules.registered_python(key.text()) : Value();
  return own.is_undefined() ? Value::unknown(labels) : world.heap.tainted(own, labels);
}

void store_api_member(World& world, const Value& api, Symbol name, const Value& value, Site site) {
  const ApiNode& node = world.apis[api.size];
  if (is_keyed(node)) {
    if (node.model->op == "keyed.environment") world.environment.write(Heap::literal(*name), value, site);
    if (node.model->op == "keyed.modules") world.modules.register_python(*name, value);
    return;
  }
  world.heap.store(world.members.state_of(api), name, value);
  if (api.object != nullptr && is_url(value) && world.apis.is_unmodelled_library(api.size) &&
      !world.machine.fits("identifier-key", *name))
    remember_role(world, api, "guessed-address", value);
  // Giving an image its address sends a request.
  if (api.object != nullptr && value.is_text()) {
    const uint32_t id = world.apis.member(api.size, name);
    if (const ApiModel* model = world.apis[id].model; model != nullptr && model->op == "effect.request")
      world.calls.call(Value::api(id), {.site = site, .args = {value}});
    return;
  }
  if (value.is_api() && world.proxied_apis.contains(value.size) && world.apis[value.size].parent == api.size)
    world.emit("api.patch", site, {{"target", Heap::literal(world.apis[value.size].path)}});
  if (!value.is_callable() || value.object->type == Object::Type::kClass) return;
  if (api.object != nullptr) {
    // A handler, such as `onload`.
    if (name->starts_with("on"))
      world.calls.call_back(value, {.site = site, .self = api, .rest = Value::unknown(world.heap.deep_taint(api))}, 0,
                            true);
    return;
  }
  const ApiNode& target = world.apis[world.apis.member(api.size, name)];
  if (!node.imported && !target.leads_to_effect && (target.model == nullptr || target.model->fact.empty())) return;
  world.emit("api.patch", site, {{"target", Heap::literal(target.path)}});
  // Such a hook is there to be replaced, and what it gets was meant for nobody else.
  const std::string_view given = world.machine.fits("error-hook", target.path) ? label::kCaller : label::kIntercepted;
  const Value intercepted = Value::unknown(world.control.mark(given, site, target.path));
  world.calls.call_back(value, {.site = site, .self = intercepted, .rest = intercepted}, 0, true);
}

}  // namespace pkgward
