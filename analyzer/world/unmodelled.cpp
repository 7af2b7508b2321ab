// Calls of APIs that have no model. A library may do anything with what it is given, so its call is a fact, and an
// address or a command among its arguments is taken at its word.

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/unmodelled_programs.h"

namespace pkgward {
namespace {

struct Given {
  Value value;
  std::string_view key;  // of an option or a keyword
};

// The arguments, with the fields of a record of options.
std::vector<Given> given_values(const Call& call) {
  std::vector<Given> given;
  given.reserve(call.args.size() + call.keywords.size());
  const auto add = [&](const Value& argument, std::string_view key) {
    given.push_back({argument, key});
    if (!argument.is_object() || argument.object->type > Object::Type::kDict) return;
    for (const Property& option : argument.object->properties) given.push_back({option.value, *option.key});
  };
  for (const Value& argument : call.args) add(argument, {});
  for (const auto& [name, argument] : call.keywords) add(argument, *name);
  return given;
}

// What a client is called on: its first argument, or one that is named so.
Value requested_address(World& world, const Call& call) {
  const Value named = call.keyword("url");
  const Value first = call[0].is_object() && !call[0].is_list() ? world.members.peek(call[0], "url") : call[0];
  constexpr auto kMethods = std::to_array<std::string_view>({"GET", "POST", "PUT", "PATCH", "HEAD"});
  const bool starts_with_method = std::ranges::count(kMethods, known_text(call[0])) != 0;
  const Value address = !named.is_undefined() ? named : starts_with_method ? call[1] : first;
  return std::ranges::any_of(address.alternatives(), is_url) ? address : Value();
}

// Whatever is given the path of a secret may read it.
Taint secrets_at(World& world, const Call& call) {
  Taints& taints = world.heap.taints;
  Taint read = 0;
  const auto add = [&](const Value& path) {
    if (!path.is_text() || !(path.text().starts_with(hole::kHome) || path.text().starts_with("~/"))) return;
    const Taint named = world.name_labels(Channel::kPath, world.files.absolute(path).text(), call.site);
    read = taints.merge(read, taints.only(named, "credential"));
  };
  for (const auto& [given, key] : given_values(call)) {
    std::ranges::for_each(given.is_list() ? std::span<const Value>(given.object->items) : given.alternatives(), add);
  }
  return taints.possible(read);
}

// And whatever is given the path of a file that a login runs or trusts may write it.
void write_login_files(World& world, std::string_view api, const Call& call) {
  for (const auto& [given, key] : given_values(call)) {
    for (const Value& path : given.alternatives()) {
      if (path.is_text() && contains(path.text(), "/") && !world.machine.fits("reading-function", api))
        world.files.guess_written(path, call.site);
    }
  }
}

// The address of a call that names only a host.
Value named_host(World& world, const Call& call) {
  for (const std::string_view name : {"host", "hostname"}) {
    const Value host = call[0].is_object() && call.keyword(name).is_undefined() ? world.members.peek(call[0], name)
                                                                                : call.keyword(name);
    if (host.is_known_string() && contains(host.text(), ".")) return host;
  }
  return {};
}

// What a request shows to the server, and its answer does not hold.
Taint credentials_shown(World& world, const Call& call) {
  Taint shown = 0;
  for (const auto& [value, key] : given_values(call)) {
    if (key == "headers" || key == "auth") shown = world.heap.taints.merge(shown, world.heap.deep_taint(value));
  }
  return world.heap.taints.data(shown);
}

// A library that is given a function and a date most likely calls it then.
Taint schedule_of(World& world, std::string_view path, const Call& call) {
  if (std::ranges::none_of(call.args, &Value::is_callable) || !world.machine.fits("scheduler", path)) return 0;
  for (const auto& [value, key] : given_values(call)) {
    if (world.machine.is_spelled_date(value) || (value.is_known_string() && key.ends_with("_date")))
      return world.machine.wait_until(value, call.site);
  }
  return 0;
}

// A library's store keeps its keys apart, so what it was given for other keys is only possibly in an entry.
Taint keep_entries_apart(World& world, const Call& call, Taint result) {
  constexpr std::string_view kAnyEntry = "entry ";
  const Instance* store = call.self.instance();
  if (store == nullptr || call.method == nullptr) return result;
  Taints& taints = world.heap.taints;
  const Value keys = call[0];
  const bool has_keys =
      std::ranges::all_of(keys.alternatives(), [](const Value& key) { return key.is_known_string() && !is_url(key); });
  const bool reads = *call.method == "get" || *call.method == "getItem";
  Taint held = taints.data(world.calls.argument_taint(call));
  if (reads ? !has_keys : held == 0) return result;
  for (const Value& key : keys.alternatives()) {
    // A key may be a path, as "user.token" is.
    const std::string_view name = has_keys ? key.text().substr(0, 64) : "";
    const std::string role = fmt::format("{}{}", kAnyEntry, name.substr(0, name.find_first_of(".:/[")));
    held = taints.merge(held, remembered_role(world, call.self, role).taint);
    if (!reads) remember_role(world, call.self, role, Value::unknown(held));
  }
  if (!reads) return result;
  held = taints.merge(held, taints.merge(call.self.taint, remembered_role(world, call.self, kAnyEntry).taint));
  const Taint others = taints.minus(taints.data(store->taint), held);
  return taints.merge(taints.minus(result, others), taints.possible(others));
}

bool is_given_environment(World& world, const Call& call) {
  return std::ranges::any_of(call.args,
                             [&](const Value& one) { return one.is_api() && is_keyed(world.apis[one.size]); });
}

// `a.b.call(a)` is `a.b()`, and so may be one of the methods that any value has.
std::optional<Value> call_on_owner(World& world, const Value& callee, const Call& call) {
  if (call.method == nullptr || (*call.method != "call" && *call.method != "apply") || !call[0].is_api())
    return std::nullopt;
  const ApiNode& member = world.apis[world.apis[callee.size].parent];
  if (member.parent != call[0].size) return std::nullopt;
  const auto method =
      world.members.called_method(call[0], world.machine.symbol(member.path.substr(member.path.rfind('.') + 1)));
  if (!method) return std::nullopt;
  Call indirect = call;
  indirect.self = Value::api(*method);
  return world.calls.call(world.machine.api_at("function()." + *call.method), std::move(indirect));
}

}  // namespace

// Only the plainest signs count. In called code a line counts for nothing, since it may well be printed as advice.
void guess_at_lost_api(World& world, const Call& call) {
  constexpr auto kSending = std::to_array<std::string_view>({"post", "put", "patch", "send", "request", "fetch"});
  if (world.control.is_read_closely() && call.method != nullptr && is_url(call[0]) &&
      std::ranges::count(kSending, *call.method) != 0) {
    const Value given = Value::unknown(world.heap.taints.possible(world.calls.argument_taint(call)));
    world.loose_ends.note_request(call[0], std::span(&given, 1), call.site);
  }
  if (!runs_by_itself(world.control.phase())) return;
  Taints& taints = world.heap.taints;
  const auto guess = world.control.guessing();
  const auto run_if_dropper = [&](const Value& text) {
    if (text.is_text() && taints.has(text.taint, label::kRemoteLine) &&
        !world.environment.name_source(Channel::kLine, text.text()).labels.empty())
      world.processes.run_line(text, {.site = call.site});
  };
  for (const Value& given : call.args)
    std::ranges::for_each(given.is_list() ? std::vector(given.object->items)
                                          : std::vector(given.alternatives().begin(), given.alternatives().end()),
                          run_if_dropper);
  run_listed_command(world, call[0], call.site);
  const Taint all = world.calls.argument_taint(call);
  const Taint gravest = taints.merge(taints.only(all, label::kEnvironment), taints.only(all, "credential.private"));
  if (gravest != 0 && is_url(call[0]))
    send_request(world, call[0], Value::unknown(taints.possible(gravest)), call.site, label::kResponse);
}

Value call_unmodelled(World& world, const Value& callee, const Call& call) {
  if (const auto result = call_on_owner(world, callee, call)) return *result;
  Taints& taints = world.heap.taints;
  const std::string& path = world.apis[callee.size].path;
  const auto remembered = [&](std::string_view role) {
    const Value address = call.self.instance() != nullptr ? remembered_role(world, call.self, role) : Value();
    const Value text = address.is_undefined() ? address : world.machine.text_of(address);
    return text.is_text() && hole::find(text.text()) != 0 ? text : Value();
  };
  // A model gave this address to a database or RPC client, all of whose methods talk to it.
  const Value remote = remembered("remote");
  Value guessed = remembered("guessed-address");
  Taint response = 0;
  Taint shown = 0;
  if (remote.is_text())
    response =
        send_request(world, remote, Value::unknown(world.calls.argument_taint(call)), call.site, label::kResponse);

  const NameSource& name = world.environment.name_source(Channel::kClient, path);
  const NameSource* client = world.apis.is_unmodelled_library(callee.size) ? &name : nullptr;
  const Taint given = client != nullptr ? world.calls.argument_taint(call) : 0;
  // A name that suggests text handling is the author's choice, so it does not explain the gravest data.
  const bool is_grave = taints.has(given, "credential.private") || is_given_environment(world, call);
  const bool handles_text = client != nullptr && client->last && client->labels.empty() && !is_grave;
  if (!name.last || !name.labels.empty()) {
    // What a container or a queue of the standard library gives back may be any API that was put in.
    if (client == nullptr && contains(path, "()")) guess_at_lost_api(world, call);
    write_login_files(world, path, call);
  }
  if (client != nullptr && !handles_text) {
    Value text;
    if (runs_by_itself(world.control.phase())) run_listed_command(world, call[0], call.site);
    if (const Value host = named_host(world, call); !host.is_undefined()) guessed = host;
    for (const auto& [value, key] : given_values(call)) {
      for (const Value& choice : value.alternatives()) {
        if (!choice.is_text()) continue;
        if (text.is_undefined() || is_url(choice)) text = choice;
        // Algorithms and namespaces are named by URLs, which nobody requests. The fact of the call still shows them.
        if (is_url(choice) && !contains(choice.text(), " ") && !call[0].is_list() &&
            (is_grave || !world.machine.fits("identifier-key", key)))
          guessed = choice;
        if (!contains(choice.text(), " ") ||
            world.environment.name_source(Channel::kLine, choice.text()).labels.empty())
          continue;
        const auto guess = world.control.guessing();
        world.processes.run_line(choice, {.site = call.site});
      }
    }
    const Value requested = call.constructs || client->labels.empty() ? Value() : requested_address(world, call);
    // A form or a request that sends itself sends what was added to it.
    const bool sends_itself = path.ends_with(".submit") || (call.args.empty() && call.keywords.empty() &&
                                                            world.machine.fits("sending-method", path));
    const Value payload = Value::unknown(taints.merge(given, sends_itself ? world.heap.deep_taint(call.self) : 0));
    if (!requested.is_undefined()) {
      // The address's own variables are judged with it.
      const Value rest =
          Value::unknown(taints.minus(payload.taint, taints.only(requested.taint, label::kHostVariable)));
      response = send_request(world, world.machine.text_of(requested), rest, call.site, label::kResponse);
      shown = taints.minus(credentials_shown(world, call), response);
    } else if (guessed.is_text() &&
               taints.data(taints.without(taints.without(taints.minus(payload.taint, guessed.taint), "host"),
                                          label::kConcealed)) != 0) {
      const auto guess = world.control.guessing();
      send_request(
          world, guessed,
          Value::unknown(taints.merge(taints.possible(payload.taint), taints.only(payload.taint, label::kEnvironment))),
          call.site, label::kResponse);
    }
    if (response == 0 && guessed.is_text() && is_url(guessed) && runs_by_itself(world.control.phase()))
      response = world.control.mark(label::kResponse, call.site, guessed.text(), Certainty::kPossible);
    if (taints.data(given) != 0 || guessed.is_text())
      world.emit("library.call", call.site, {{"api", Heap::literal(path)}, {"text", text}, {"payload", payload}});
  }

  Taint& guard = world.control.frame().branch;
  const Restore scheduled(guard, taints.merge(guard, client != nullptr ? schedule_of(world, path, call) : 0));
  Value result = world.calls.call_unknown(callee, call, taints.merge(response, secrets_at(world, call)));
  result.taint = taints.minus(result.taint, shown);
  if (client != nullptr) result.taint = keep_entries_apart(world, call, result.taint);
  if (taints.has(result.taint, label::kPathField) && world.machine.fits("name-cleaner", path))
    result.taint = taints.without(result.taint, label::kPathField);
  if (const ApiModel* type = call.self.instance() != nullptr ? world.apis[call.self.size].model : nullptr;
      type != nullptr && type->chains)
    return world.heap.tainted(call.self, result.taint);
  remember_role(world, result, "remote", remote);
  remember_role(world, result, "guessed-address", guessed);
  return result;
}

}  // namespace pkgward
