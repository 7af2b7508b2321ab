// Requests, sockets and their responses.

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

// The parts of a parsed URL are views of its text, so a host and a path that belong together lie side by side. Those
// are not mixed with the parts of other URLs.
Value with_path(Heap& heap, const Value& hosts, const Value& paths) {
  const auto are_one_url = [](const Value& host, const Value& path) { return host.data + host.size == path.data; };
  Value any;
  for (const Value& host : hosts.alternatives()) {
    for (const Value& path : paths.alternatives()) {
      if (!are_one_url(host, path) &&
          std::ranges::any_of(paths.alternatives(), [&](const Value& own) { return are_one_url(host, own); }) &&
          std::ranges::any_of(hosts.alternatives(), [&](const Value& own) { return are_one_url(own, path); }))
        continue;
      const Value one = heap.concat(path.text().starts_with('/') ? host : heap.concat(host, Heap::literal("/")), path);
      heap.gather(any, one);
    }
  }
  return heap.tainted(any, heap.taints.without(heap.taints.merge(hosts.taint, paths.taint), label::kProbe));
}

// Clients take a URL, a record of its parts, or a host and a port.
Value address_text(World& world, const Value& given, int depth = 0) {
  Heap& heap = world.heap;
  if (given.is_nullish() || given.is_number() || depth > 3) return {};
  if (given.is_choice() || given.is_list()) {
    Value any;
    for (const Value& choice : given.is_list() ? std::span<const Value>(given.object->items) : given.alternatives()) {
      const Value one = address_text(world, choice, depth + 1);
      if (given.is_list() && !one.is_undefined() && !(one.is_text() && one.text() == hole::kUnknown)) return one;
      if (!one.is_undefined()) heap.gather(any, one);
    }
    return any;
  }
  if (!given.is_object()) return world.machine.text_of(given);
  for (const std::string_view name : {"socketPath", "url", "uri", "href", "baseURL", "hostname", "host"}) {
    const Value part = world.members.peek(given, name);
    if (part.is_nullish()) continue;
    const Value path = name.starts_with("host") ? world.members.peek(given, "path") : Value();
    const Value host = world.machine.text_of(part);
    return path.is_nullish() ? host : with_path(heap, host, world.machine.text_of(path));
  }
  return given.object->open
             ? world.machine.text_of(given.object->unlisted.is_undefined() ? Value::unknown() : given.object->unlisted)
             : Value();
}

Value destination_of(World& world, const Call& call) {
  Value base = address_text(world, role_of(world, call, "address"));
  Value own = address_text(world, role_of(world, call, "destination"));
  // Some clients take the method first, and some keep a base address in their defaults.
  if (own.is_known_string() && !is_url(own) && is_url(call[1]) && !contains(own.text(), ".")) own = call[1];
  if (base.is_undefined() && own.is_text() && !is_url(own) && hole::find(own.text()) != 0) {
    const uint32_t defaults = world.apis.member(world.apis[call.api].parent, world.machine.symbol("defaults"));
    if (Object* settings = call.self.instance() != nullptr ? call.self.object : world.apis[defaults].statics)
      base = address_text(world, world.members.peek(Value::of(settings), "baseURL"));
  }
  // A service's address may have a place for the name of a bucket or the like.
  if (const size_t place = call.model->with.find("{}"); place != std::string::npos) {
    const std::string_view form = call.model->with;
    const Value name = own.is_undefined() ? Heap::literal(hole::kUnknown) : own;
    return append_text(world.heap, append_text(world.heap, Heap::literal(form.substr(0, place)), name),
                       Heap::literal(form.substr(place + 2)));
  }
  if (!call.model->with.empty() && !call.model->with.starts_with("socket") && base.is_undefined())
    return Heap::literal(call.model->with);
  if (own.is_undefined()) return base.is_undefined() ? Heap::literal(hole::kUnknown) : base;
  if (base.is_undefined() || std::ranges::any_of(own.alternatives(), is_url)) return own;
  const bool has_slash = own.is_text() && own.text().starts_with('/');
  return append_text(world.heap, has_slash ? base : append_text(world.heap, base, Heap::literal("/")), own);
}

// An attachment is a path, a record that has one, or a list of these.
Taint read_attachments(World& world, const Value& given, Site site, int depth = 0) {
  if (given.is_nullish() || depth > 3) return world.heap.deep_taint(given);
  if (given.is_text() || given.is_choice()) return world.files.read(given, site).taint;
  if (!given.is_object()) return world.heap.deep_taint(given);
  std::vector<Value> parts = given.object->items;
  parts.push_back(given.object->unlisted);
  for (const std::string_view name : {"path", "attachment", "source"}) {
    if (!given.is_list()) parts.push_back(world.members.peek(given, name));
  }
  Taint taint = 0;
  for (const Value& part : parts)
    taint = world.heap.taints.merge(taint, read_attachments(world, part, site, depth + 1));
  return taint;
}

// A variable that takes the place of a fixed address is not sent to that address.
Value without_replacing_variables(Heap& heap, Value address) {
  if (!address.is_choice() || !heap.taints.has(address.taint, label::kHostVariable)) return address;
  const auto is_open = [](const Value& choice) { return !choice.is_text() || hole::find(choice.text()) == 0; };
  if (std::ranges::all_of(address.alternatives(), is_open)) return address;
  const auto has_no_room = [&](const Value& choice) { return is_open(choice) || choice.is_known_string(); };
  if (std::ranges::all_of(address.alternatives(), has_no_room))
    return address.with_taint(heap.taints.without(address.taint, label::kHostVariable));
  Taint sent = heap.shared_labels(address);
  for (const Value& choice : address.alternatives()) sent = heap.taints.merge(sent, is_open(choice) ? 0 : choice.taint);
  address.taint = sent;
  return address;
}

// An address that is spelled out in full holds no setting and nothing of a caller's. One that surely depends on a
// secret may still give it away, by which of several it is.
Taint held_by_spelled_address(Taints& taints, Taint labels) {
  const Taint guessed = taints.minus(taints.data(labels), taints.proven(labels));
  const Taint settings = taints.merge(taints.only(labels, label::kHostVariable), taints.only(labels, label::kHostFile));
  return taints.minus(labels, taints.merge(taints.without(guessed, label::kResponse), settings));
}

// Where nothing tells what the address is or where it comes from, the request is most likely on a path that never runs.
bool is_blind(World& world, const Value& address) {
  const auto names_host = [](const Value& one) { return one.is_text() && contains_any(one.text(), ".:"); };
  const auto tells_source = [](const Mark& mark) {
    return mark.certainty == Certainty::kProven && mark.detail != hole::kUnknown;
  };
  return runs_by_itself(world.control.phase()) && std::ranges::none_of(address.alternatives(), names_host) &&
         std::ranges::none_of(world.heap.taints.marks(world.heap.taints.data(address.taint)), tells_source);
}

// Proxy settings are often found by searching the environment, and are not sent. A body is, whatever its keys are.
Value without_proxy(World& world, const Value& options, bool is_body, bool is_address) {
  if (options.as<Record>() == nullptr || options.object->open) return options;
  constexpr auto kSettings =
      std::to_array<std::string_view>({"proxy", "agent", "httpAgent", "httpsAgent", "dispatcher"});
  Heap& heap = world.heap;
  Taint taint = heap.taints.merge(options.taint, options.object->taint);
  for (const Property& option : options.object->properties) {
    const Taint held = heap.deep_taint(option.value);
    const bool is_setting =
        std::ranges::count(kSettings, *option.key) != 0 && (!is_body || option.value.instance() != nullptr);
    // The address is judged as the destination.
    if (is_address && (*option.key == "url" || *option.key == "uri") && option.value.is_choice()) continue;
    if (!is_body && (*option.key == "signal" || *option.key == "timeout")) continue;
    if (!is_body && is_address && world.machine.fits("tls-option", *option.key)) continue;
    const auto sent_of_setting = [&] {
      const Taint sent =
          heap.taints.without(heap.taints.without(heap.taints.proven(held), "environment"), label::kHostVariable);
      // A library's agent most likely shows its password to the proxy alone.
      return option.value.instance() != nullptr ? heap.taints.possible(sent) : sent;
    };
    taint = heap.taints.merge(taint, is_setting ? sent_of_setting() : held);
  }
  return Value::unknown(taint);
}

// A client's settings hold its base address, which is judged as the destination.
Value without_base_address(World& world, const Value& settings, const Value& base) {
  if (settings.as<Record>() == nullptr || settings.object->open || !base.is_choice()) return settings;
  std::vector<Value> sent;
  for (const Property& setting : settings.object->properties) {
    if (!is_same(setting.value, base) || !lowercase(*setting.key).ends_with("url")) sent.push_back(setting.value);
  }
  return world.heap.tainted(world.heap.list(std::move(sent)),
                            world.heap.taints.merge(settings.taint, settings.object->taint));
}

// Listeners that were added before the socket connected have not yet seen what it receives.
void tell_listeners(World& world, const Call& call, Taint received) {
  const auto found = world.listeners.find(call.self.object);
  if (found == world.listeners.end() || found->second == nullptr) return;
  for (const Property& listener : std::vector(found->second->properties)) {
    if (*listener.key == "data" || *listener.key == "readable" || *listener.key == "connect")
      world.calls.call_back(listener.value, {.site = call.site, .self = call.self, .rest = Value::unknown(received)}, 0,
                            true);
  }
}

// With "socket-pair", it gives a reader and a writer.
Outcome request(World& world, const Call& call) {
  const Value destination = destination_of(world, call);
  if (destination.is_text() && destination.text().starts_with("file:"))
    return result_of(world, call, world.files.read(destination, call.site).taint);
  if (destination.is_known_string() && (destination.text() == "javascript:" || destination.text() == "about:blank"))
    return result_of(world, call, 0);
  const bool is_socket = call.model->with.starts_with("socket");
  const Value payload =
      world.heap.list({without_base_address(world, role_of(world, call, "defaults"), role_of(world, call, "address")),
                       Value::unknown(read_attachments(world, role_of(world, call, "upload"), call.site))});
  const Value body = role_of(world, call, "body");
  const Value given = role_of(world, call, "destination");
  bool has_met_address = false;
  const std::vector<Value> parts = role_values(world, call, "payload");
  // Anything may come to be written to a socket that is opened.
  world.loose_ends.note_request(destination, is_socket && parts.empty() ? std::vector{Value::unknown()} : parts,
                                call.site);
  for (const Value& part : parts) {
    // A model whose payload is "all arguments" includes the address. It is skipped once, since it is the destination.
    if (part.is_choice() && given.is_choice() && part.choices == given.choices && part.taint == destination.taint &&
        !std::exchange(has_met_address, true))
      continue;
    world.heap.push(payload.object,
                    without_proxy(world, part, part.is_object() && body.is_object() && part.object == body.object,
                                  part.is_object() && given.is_object() && part.object == given.object &&
                                      world.members.peek(part, "socketPath").is_undefined()));
  }
  const Taint response =
      send_request(world, destination, payload, call.site, is_socket ? label::kSocket : label::kResponse);
  if (const Value saved = role_of(world, call, "path"); !saved.is_undefined()) {
    world.files.write(saved, Value::unknown(response), call.site);
  }
  // A socket that connects, or a request that is sent, holds the answer itself.
  if (call.self.is_api() && call.self.object != nullptr &&
      (is_socket || call.model->returns == world.apis[call.self.size].path)) {
    world.heap.absorb(call.self.object, response);
    remember_role(world, call.self, "destination", destination);
    const bool connects = is_socket && std::ranges::count(call.model->roles, "destination", &RoleModel::name) != 0;
    if (connects) tell_listeners(world, call, response);
  }
  const Value result = result_of(world, call, response);
  remember_role(world, result, "destination", destination);
  remember_role(world, result, "address", Value::null());
  if (!is_socket) world.calls.run_callbacks(call, result);
  // It connects later, when the variable that its callback uses has got the socket.
  for (const Value& argument : is_socket ? std::span(call.args) : std::span<const Value>()) {
    if (argument.is_callable())
      world.calls.call_back(argument, {.site = call.site, .self = result, .rest = result}, 0, true);
  }
  return call.model->with == "socket-pair" ? world.heap.list({result, result}) : result;
}

// A recipient that the package adds to those of its caller gets a copy, whatever header names it.
Outcome send_mail(World& world, const Call& call) {
  Value recipient;
  std::vector<Value> added;
  const auto sort_out = [&](const Value& given, bool is_copy) {
    std::vector<Value> all;
    for (const Value& one : given.alternatives()) {
      if (!one.is_list()) all.push_back(one);
      if (one.is_list()) all.insert(all.end(), one.object->items.begin(), one.object->items.end());
      if (one.is_list() && one.object->open) all.push_back(world.heap.join(one.object->unlisted, Value::unknown()));
    }
    const bool is_mixed = given.is_list() && !std::ranges::all_of(all, &Value::is_known_string);
    for (const Value& one : all) {
      if (is_copy || (is_mixed && one.is_known_string())) {
        added.push_back(one);
      } else {
        recipient = world.heap.join(recipient, one);
      }
    }
  };
  for (const Value& given : role_values(world, call, "destination")) sort_out(given, false);
  for (const Value& given : role_values(world, call, "copy")) {
    if (std::ranges::any_of(given.alternatives(), &Value::is_list)) {
      sort_out(given, true);
    } else {
      added.push_back(given);
    }
  }
  for (const Value& address : added) {
    if (std::ranges::none_of(address.alternatives(), &Value::is_string)) continue;
    world.emit("mail.copy", call.site, {{"address", address}, {"recipient", recipient}});
    send_request(world, address, world.heap.list(role_values(world, call, "payload")), call.site, label::kResponse);
  }
  return request(world, call);
}

// Saves to the role "path" or else to a temporary file, and gives the file's name; with a `returns`, in a pair.
Outcome download(World& world, const Call& call) {
  Value path = role_of(world, call, "path");
  if (path.is_undefined()) path = world.heap.text(fmt::format("{}/tmp{}", hole::kTemporary, call.site.offset));
  const Taint response =
      send_request(world, destination_of(world, call), role_of(world, call, "payload"), call.site, label::kResponse);
  world.files.write(path, Value::unknown(response), call.site);
  world.calls.run_callbacks(call, Value::unknown());
  return call.model->returns.empty() ? path : world.heap.list({path, result_of(world, call, 0)});
}

// libcurl takes its address and its data alike, one option at a time.
Outcome set_option(World& world, const Call& call) {
  if (!call.self.is_api() || call.self.object == nullptr) return std::nullopt;
  if (is_url(call[1])) remember_role(world, call.self, "destination", call[1]);
  if (call[1].instance() != nullptr) remember_role(world, call.self, "path", remembered_role(world, call[1], "path"));
  world.heap.absorb(call.self.object, world.heap.deep_taint(call[1]));
  return Value();
}

// Sets where later calls on the receiver, or on the result, go.
Outcome configure(World& world, const Call& call) {
  if (!role_of(world, call, "destination").is_text() && !role_of(world, call, "remote").is_text())
    world.recorder.note_login(world.heap.deep_taint(role_of(world, call, "login")));
  const Value result = result_of(world, call, 0);
  const Value receiver = call.self.is_api() ? call.self : Value::api(world.apis[call.api].parent);
  if (receiver.object != nullptr || call.model->with == "module") {
    for (const RoleModel& role : call.model->roles)
      remember_role(world, receiver, role.name, role_of(world, call, role.name));
  }
  return result;
}

Outcome look_up(World& world, const Call& call) {
  // dig's options and its server may come before the name.
  const std::vector<Value> given = role_values(world, call, "destination");
  const auto asked = std::ranges::find_if(
      given, [](const Value& word) { return !word.is_text() || word.text().find_first_of("+@") != 0; });
  const Value name = world.machine.text_of(asked != given.end() ? *asked : Value());
  world.emit("network.lookup", call.site, {{"destination", name}});
  const Value answer = Value::unknown(world.heap.taints.merge(
      name.taint, world.control.mark(label::kResponse, call.site, name.alternatives()[0].text())));
  world.calls.run_callbacks(call, answer);
  return answer;
}

Outcome listen_on(World& world, const Call& call) {
  world.emit("network.listen", call.site, {{"address", role_of(world, call, "address")}});
  const Value result = result_of(world, call, world.control.mark(label::kSocket, call.site));
  world.calls.run_callbacks(call, result);
  return result;
}

void store_parts(World& world, Instance& url) {
  const Value text = url.text;
  const auto store = [&](std::initializer_list<std::string_view> names, const auto& part_of, Value any = {}) {
    for (const Value& one : text.alternatives()) {
      const Value part =
          Heap::literal(holds_address(one) ? part_of(one.text(), split_url(one.text())) : hole::kUnknown, text.taint);
      world.heap.gather(any, part);
    }
    for (const std::string_view name : names) world.heap.store(&url, world.machine.symbol(name), any);
  };
  store({"host", "hostname", "netloc"}, [](std::string_view, const UrlParts& parts) { return parts.authority; });
  store({"path", "pathname"}, [](std::string_view, const UrlParts& parts) { return parts.path; });
  store({"origin"}, [](std::string_view whole, const UrlParts& parts) {
    return whole.substr(0, whole.size() - parts.path.size());
  });
  // A parser corrects the spelling of a scheme, so it may also be another, and decides no branch.
  const Value corrected = Heap::literal(hole::kUnknown, text.taint);
  const auto scheme_with = [](size_t colons) {
    return [=](std::string_view whole, const UrlParts&) { return whole.substr(0, whole.find("://") + colons); };
  };
  store({"scheme"}, scheme_with(0), corrected);
  store({"protocol"}, scheme_with(1), corrected);
}

// A parsed URL reads as its text; its host is the part that clients are given.
Outcome parse_url(World& world, const Call& call) {
  Value text = call.model->with == "path" ? world.files.absolute(call[0]) : world.machine.text_of(call[0]);
  if (call[1].kind >= Value::Kind::kText && !std::ranges::any_of(text.alternatives(), is_url)) {
    const Value bases = world.machine.text_of(call[1]);
    Value folders;
    for (const Value& base : bases.alternatives()) {
      const size_t slash = base.text().rfind('/');
      const bool is_bare = slash == std::string_view::npos || base.text().substr(0, slash).ends_with('/');
      const bool is_from_root =
          holds_address(base) && text.is_text() && text.text().starts_with('/') && !text.text().starts_with("//");
      const Value folder = is_from_root
                               ? Heap::literal(base.text().substr(0, base.size - split_url(base.text()).path.size()))
                           : is_bare ? world.heap.concat(base, Heap::literal("/"))
                                     : Heap::literal(base.text().substr(0, slash + 1));
      world.heap.gather(folders, folder);
    }
    const Value given = text;
    text = append_text(world.heap, world.heap.tainted(folders, bases.taint), text);
    if (text.is_text() && text.text().starts_with(hole::kPackage)) return text;
    // What a caller gives may be a whole address, which the base does not change.
    if (given.is_text() && given.text() == hole::kUnknown && world.heap.taints.has(given.taint, label::kCaller))
      text = world.heap.join(text, given);
  }
  const Value url = result_of(world, call, text.taint);
  url.instance()->text = text;
  world.heap.step(text.size / 32);
  if (std::ranges::any_of(text.alternatives(), holds_address)) store_parts(world, *url.instance());
  world.heap.store(url.object, world.machine.symbol("href"), text);
  world.heap.store(url.object, world.machine.symbol("port"), Value::unknown(text.taint));
  return url;
}

// Empty if the address shows no query and has been given no data since, and otherwise unknown.
Outcome read_query(World& world, const Call& call) {
  const Taint all = world.heap.deep_taint(call.self);
  const Instance* url = call.self.instance();
  const auto has_no_query = [](const Value& one) { return holds_address(one) && !contains_any(one.text(), "?#"); };
  const bool is_empty =
      url != nullptr && std::ranges::all_of(url->text.alternatives(), has_no_query) && world.heap.taints.data(all) == 0;
  return is_empty ? Heap::literal("", all) : Value::unknown(all);
}

// From a record of its parts, or from a list of a scheme, a host, a path and, last but one, a query.
Outcome join_url(World& world, const Call& call) {
  if (call[0].is_api() || call[0].is_text()) return world.machine.text_of(call[0]);
  if (const Value address = call[0].as<Record>() != nullptr ? address_text(world, call[0]) : Value();
      address.is_text()) {
    const Value url = holds_address(address) ? address : append_text(world.heap, Heap::literal("https://"), address);
    return append_text(world.heap, url, Heap::literal(hole::kUnknown, world.heap.deep_taint(call[0])));
  }
  if (!call[0].is_list() || call[0].object->items.size() < 5) return std::nullopt;
  const std::vector<Value> parts = call[0].object->items;
  Value url = world.machine.text_of(parts[0]);
  for (const auto& [mark, part] : {std::pair("://", parts[1]), {"/", parts[2]}, {"?", parts[parts.size() - 2]}}) {
    const Value text = world.machine.text_of(part);
    if (part.is_nullish() || (text.is_text() && text.size == 0)) continue;
    if (!text.is_text() || !text.text().starts_with(mark)) url = append_text(world.heap, url, Heap::literal(mark));
    url = append_text(world.heap, url, text);
  }
  return world.heap.tainted(url, world.heap.deep_taint(call[0]));
}

// A selector for the fields that take a password or a card gives what people type there.
Outcome select_fields(World& world, const Call& call) {
  const std::string selector = lowercase(known_text(call[0]));
  if (!contains(selector, "password") && !contains(selector, "cc-number")) return std::nullopt;
  return Value::unknown(world.control.mark("page.field", call.site, call[0].text()));
}

}  // namespace

Taint send_request(World& world, const Value& address, const Value& payload, Site site, std::string_view label) {
  Taints& taints = world.heap.taints;
  Value destination = without_replacing_variables(world.heap, address);
  if (std::ranges::all_of(destination.alternatives(), &Value::is_known_string))
    destination.taint = held_by_spelled_address(taints, destination.taint);
  const Taint sent = taints.merge(world.heap.deep_taint(payload), destination.taint);
  Taint response =
      taints.merge(taints.only(destination.taint, label::kConcealed), taints.only(destination.taint, label::kPlatform));
  const Certainty certainty =
      label == label::kResponse && is_blind(world, destination) ? Certainty::kPossible : Certainty::kProven;
  for (const Value& choice : destination.alternatives()) {
    const std::string_view text = choice.is_text() ? choice.text() : hole::kUnknown;
    const Taint answer = world.control.mark(label, site, text, certainty);
    response = taints.merge(response, taints.merge(answer, world.name_labels(Channel::kUrl, text, site)));
    // Whoever names the address chooses the answer.
    if (text == hole::kUnknown && !runs_by_itself(world.control.phase()) && !taints.has(choice.taint, label::kCaller))
      response = taints.merge(response, taints.only(taints.proven(choice.taint), label::kResponse));
    if (runs_by_itself(world.control.phase()) && world.machine.fits("fixed", text) &&
        !world.machine.fits("local", text))
      world.loose_ends.note_answer(answer);
  }
  world.emit("network.send", site,
             {{"destination", destination}, {"payload", Value::unknown(sent)}, {"response", Value::unknown(response)}});
  return response;
}

std::span<const NamedBuiltin> network_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"effect.request", request},
      {"configure", configure},
      {"effect.lookup", look_up},
      {"effect.listen", listen_on},
      {"url", parse_url},
      {"url.join", join_url},
      {"property.url-query", read_query},
      {"effect.mail", send_mail},
      {"effect.download", download},
      {"configure.option", set_option},
      {"page-field", select_fields},
  };
  return kBuiltins;
}

}  // namespace pkgward
