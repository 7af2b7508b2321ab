// Requests, sockets and their responses.

#include <algorithm>

#include "analyzer/flow/builtins/builtins.h"
#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

bool is_url(const Value& value) {
  return value.is_text() && (value.text().starts_with("http://") || value.text().starts_with("https://") ||
                             value.text().starts_with("ws://") || value.text().starts_with("wss://"));
}

// Clients take a URL, a record of its parts, or a host and a port.
Value address_text(Evaluator& evaluator, const Value& given, int depth = 0) {
  Heap& heap = evaluator.heap;
  if (given.is_nullish() || given.is_number() || depth > 3) return {};
  if (given.is_choice() || given.is_list()) {
    Value any;
    for (const Value& choice : given.is_list() ? std::span<const Value>(given.object->items) : given.alternatives()) {
      const Value one = address_text(evaluator, choice, depth + 1);
      if (given.is_list() && !one.is_undefined() && !(one.is_text() && one.text() == hole::kUnknown)) return one;
      if (!one.is_undefined()) any = any.is_undefined() ? one : heap.join(any, one);
    }
    return any;
  }
  if (!given.is_object()) return evaluator.text_of(given);
  for (const std::string_view name : {"socketPath", "url", "uri", "href", "baseURL", "hostname", "host"}) {
    const Value part = evaluator.peek(given, name);
    if (part.is_nullish()) continue;
    const Value path = name.starts_with("host") ? evaluator.peek(given, "path") : Value();
    const Value host = evaluator.text_of(part);
    if (path.is_nullish()) return host;
    const Value text = evaluator.text_of(path);
    return append_text(
        heap, text.is_text() && text.text().starts_with('/') ? host : append_text(heap, host, Heap::literal("/")),
        text);
  }
  return given.object->open
             ? evaluator.text_of(given.object->extra.is_undefined() ? Value::unknown() : given.object->extra)
             : Value();
}

Value destination_of(Evaluator& evaluator, const Call& call) {
  Value base = address_text(evaluator, role_of(evaluator, call, "address"));
  Value own = address_text(evaluator, role_of(evaluator, call, "destination"));
  // Some clients take the method first, and some keep a base address in their module's defaults.
  if (own.is_known_string() && !is_url(own) && is_url(call[1]) && !contains(own.text(), ".")) own = call[1];
  if (base.is_undefined() && own.is_text() && own.text().starts_with('/')) {
    const uint32_t defaults = evaluator.apis.member(evaluator.apis[call.api].parent, evaluator.symbol("defaults"));
    if (Object* settings = evaluator.apis[defaults].statics)
      base = address_text(evaluator, evaluator.peek(Value::of(settings), "baseURL"));
  }
  // A service's address may have a place for the name of a bucket or the like.
  if (const size_t place = call.model->with.find("{}"); place != std::string::npos) {
    const std::string_view form = call.model->with;
    const Value name = own.is_undefined() ? Heap::literal(hole::kUnknown) : own;
    return append_text(evaluator.heap, append_text(evaluator.heap, Heap::literal(form.substr(0, place)), name),
                       Heap::literal(form.substr(place + 2)));
  }
  if (!call.model->with.empty() && call.model->with != "socket" && base.is_undefined())
    return Heap::literal(call.model->with);
  if (own.is_undefined()) return base.is_undefined() ? Heap::literal(hole::kUnknown) : base;
  if (base.is_undefined() || std::ranges::any_of(own.alternatives(), is_url)) return own;
  const bool has_slash = own.is_text() && own.text().starts_with('/');
  return append_text(evaluator.heap, has_slash ? base : append_text(evaluator.heap, base, Heap::literal("/")), own);
}

// An attachment is a path, a record that has one, or a list of these.
Taint read_attachments(Evaluator& evaluator, const Value& given, Site site, int depth = 0) {
  if (given.is_nullish() || depth > 3) return 0;
  if (given.is_text() || given.is_choice()) return evaluator.host.read_file(given, site).taint;
  if (!given.is_object()) return evaluator.heap.deep_taint(given);
  std::vector<Value> parts = given.object->items;
  parts.push_back(given.object->extra);
  for (const std::string_view name : {"path", "attachment", "source"}) {
    if (!given.is_list()) parts.push_back(evaluator.peek(given, name));
  }
  Taint taint = 0;
  for (const Value& part : parts)
    taint = evaluator.heap.taints.merge(taint, read_attachments(evaluator, part, site, depth + 1));
  return taint;
}

// Proxy settings are often found by searching the environment, and are not sent.
Value without_proxy(Evaluator& evaluator, const Value& options) {
  if (!options.is_object() || options.is_list() || options.object->open) return options;
  constexpr auto kSettings =
      std::to_array<std::string_view>({"proxy", "agent", "httpAgent", "httpsAgent", "dispatcher"});
  Heap& heap = evaluator.heap;
  Taint taint = heap.taints.merge(options.taint, options.object->taint);
  for (const Property& option : options.object->properties) {
    const Taint held = heap.deep_taint(option.value);
    taint = heap.taints.merge(
        taint, std::ranges::count(kSettings, *option.key) != 0 ? heap.taints.without(held, "environment") : held);
  }
  return Value::unknown(taint);
}

Outcome request(Evaluator& evaluator, const Call& call) {
  const Value destination = destination_of(evaluator, call);
  const bool is_socket = call.model->with == "socket";
  const Value payload =
      evaluator.heap.list({role_of(evaluator, call, "defaults"),
                           Value::unknown(read_attachments(evaluator, role_of(evaluator, call, "upload"), call.site))});
  for (const Value& part : role_values(evaluator, call, "payload"))
    evaluator.heap.push(payload.object, without_proxy(evaluator, part));
  const Taint response =
      send_request(evaluator, destination, payload, call.site, is_socket ? label::kSocket : label::kResponse);
  if (const Value saved = role_of(evaluator, call, "path"); !saved.is_undefined()) {
    evaluator.host.write_file(saved, Value::unknown(response), call.site);
  }
  // A socket that connects, or a request that is sent, holds the answer itself.
  if (call.self.is_api() && call.self.object != nullptr &&
      (is_socket || call.model->returns == evaluator.apis[call.self.size].path)) {
    call.self.object->taint = evaluator.heap.taints.merge(call.self.object->taint, response);
    remember_role(evaluator, call.self, "destination", destination);
  }
  const Value result = result_of(evaluator, call, response);
  remember_role(evaluator, result, "destination", destination);
  remember_role(evaluator, result, "address", Value::null());
  evaluator.run_callbacks(call, result);
  return result;
}

// Saves to the role "path" or else to a temporary file, and gives the file's name; with a `returns`, in a pair.
Outcome download(Evaluator& evaluator, const Call& call) {
  Value path = role_of(evaluator, call, "path");
  if (path.is_undefined()) path = evaluator.heap.text(fmt::format("{}/tmp{}", hole::kTemporary, call.site.offset));
  const Taint response = send_request(evaluator, destination_of(evaluator, call), role_of(evaluator, call, "payload"),
                                      call.site, label::kResponse);
  evaluator.host.write_file(path, Value::unknown(response), call.site);
  evaluator.run_callbacks(call, Value::unknown());
  return call.model->returns.empty() ? path : evaluator.heap.list({path, result_of(evaluator, call, 0)});
}

// libcurl takes its address and its data alike, one option at a time.
Outcome set_option(Evaluator& evaluator, const Call& call) {
  if (!call.self.is_api() || call.self.object == nullptr) return std::nullopt;
  if (is_url(call[1])) remember_role(evaluator, call.self, "destination", call[1]);
  call.self.object->taint = evaluator.heap.taints.merge(call.self.object->taint, evaluator.heap.deep_taint(call[1]));
  return Value();
}

// Sets where later calls on the receiver, or on the result, go.
Outcome configure(Evaluator& evaluator, const Call& call) {
  const Value result = result_of(evaluator, call, 0);
  const Value receiver = call.self.is_api() ? call.self : Value::api(evaluator.apis[call.api].parent);
  if (receiver.object != nullptr || call.model->with == "module") {
    for (const RoleModel& role : call.model->roles)
      remember_role(evaluator, receiver, role.name, role_of(evaluator, call, role.name));
  }
  return result;
}

Outcome look_up(Evaluator& evaluator, const Call& call) {
  // dig's options and its server may come before the name.
  const std::vector<Value> given = role_values(evaluator, call, "destination");
  const auto asked = std::ranges::find_if(
      given, [](const Value& word) { return !word.is_text() || word.text().find_first_of("+@") != 0; });
  const Value name = evaluator.text_of(asked != given.end() ? *asked : Value());
  evaluator.emit("network.lookup", call.site, {{"destination", name}});
  const Value answer = Value::unknown(evaluator.heap.taints.merge(
      name.taint, evaluator.mark(label::kResponse, call.site, name.alternatives()[0].text())));
  evaluator.run_callbacks(call, answer);
  return answer;
}

Outcome listen_on(Evaluator& evaluator, const Call& call) {
  evaluator.emit("network.listen", call.site, {{"address", role_of(evaluator, call, "address")}});
  const Value result = result_of(evaluator, call, evaluator.mark(label::kSocket, call.site));
  evaluator.run_callbacks(call, result);
  return result;
}

// A parsed URL reads as its text; its host is the part that clients are given.
Outcome parse_url(Evaluator& evaluator, const Call& call) {
  Value text = evaluator.text_of(call[0]);
  if (call[1].kind >= Value::Kind::kText && !std::ranges::any_of(text.alternatives(), is_url)) {
    const Value bases = evaluator.text_of(call[1]);
    Value folders;
    for (const Value& base : bases.alternatives()) {
      const size_t slash = base.text().rfind('/');
      const bool is_bare = slash == std::string_view::npos || base.text().substr(0, slash).ends_with('/');
      const Value folder =
          is_bare ? evaluator.heap.concat(base, Heap::literal("/")) : Heap::literal(base.text().substr(0, slash + 1));
      folders = folders.is_undefined() ? folder : evaluator.heap.join(folders, folder);
    }
    text = append_text(evaluator.heap, evaluator.heap.tainted(folders, bases.taint), text);
    if (text.is_text() && text.text().starts_with(hole::kPackage)) return text;
  }
  const Value url = result_of(evaluator, call, text.taint);
  url.object->self = text;
  evaluator.heap.step(text.size / 32);
  if (text.is_text() && contains(text.text(), "://")) {
    const std::string_view rest = text.text().substr(text.text().find("://") + 3);
    const size_t slash = std::min(rest.find('/'), rest.size());
    for (const std::string_view name : {"host", "hostname", "netloc"}) {
      evaluator.heap.store(url.object, evaluator.symbol(name), Heap::literal(rest.substr(0, slash), text.taint));
    }
    for (const std::string_view name : {"path", "pathname"}) {
      evaluator.heap.store(url.object, evaluator.symbol(name), Heap::literal(rest.substr(slash), text.taint));
    }
  }
  evaluator.heap.store(url.object, evaluator.symbol("href"), text);
  return url;
}

}  // namespace

Taint send_request(Evaluator& evaluator, const Value& destination, const Value& payload, Site site,
                   std::string_view label) {
  Taints& taints = evaluator.heap.taints;
  const Taint sent = taints.merge(evaluator.heap.deep_taint(payload), destination.taint);
  Taint response =
      taints.merge(taints.only(destination.taint, label::kConcealed), taints.only(destination.taint, label::kPlatform));
  for (const Value& choice : destination.alternatives()) {
    const std::string_view text = choice.is_text() ? choice.text() : hole::kUnknown;
    response = taints.merge(response, taints.merge(evaluator.mark(label, site, text),
                                                   evaluator.host.name_labels(Channel::kUrl, text, site)));
  }
  evaluator.emit(
      "network.send", site,
      {{"destination", destination}, {"payload", Value::unknown(sent)}, {"response", Value::unknown(response)}});
  return response;
}

std::optional<Taint> guess_request(Evaluator& evaluator, std::string_view path, const Call& call) {
  Value destination = call[0].is_object() && !call[0].is_list() ? evaluator.peek(call[0], "url") : call[0];
  if (!call.keyword("url").is_undefined()) destination = call.keyword("url");
  if (!std::ranges::any_of(destination.alternatives(), is_url) || call.constructs) return std::nullopt;
  if (evaluator.host.name_labels(Channel::kClient, path, call.site) == 0) return std::nullopt;
  // A form that submits itself sends what was added to it.
  const Taint held = path.ends_with(".submit") ? evaluator.heap.deep_taint(call.self) : 0;
  return send_request(evaluator, evaluator.text_of(destination),
                      Value::unknown(evaluator.heap.taints.merge(held, evaluator.argument_taint(call))), call.site,
                      label::kResponse);
}

std::span<const NamedBuiltin> network_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"effect.request", request},      {"configure", configure}, {"effect.lookup", look_up},
      {"effect.listen", listen_on},     {"url", parse_url},       {"effect.download", download},
      {"configure.option", set_option},
  };
  return kBuiltins;
}

}  // namespace pkgward
