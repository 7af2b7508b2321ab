// What an npm registry offers beside packages. None of it is code, so it is passed through, but a name that has a route
// goes to that upstream alone.

#include <zlib.h>

#include <map>
#include <nlohmann/json.hpp>

#include "analyzer/report/escape.h"
#include "analyzer/support/text.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/routes.h"

namespace pkgward {
namespace {

constexpr uint64_t kLargestAudit = 16 * kMiB;
constexpr const char* kAuditPath = "-/npm/v1/security/";

std::string gunzipped(std::string packed) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()), .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string text;
  std::array<char, size_t{16} * 1024> piece{};
  for (int result = Z_OK; result != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) throw Problem(400, "the body is not in the gzip format");
    text.append(piece.data(), piece.size() - stream.avail_out);
    if (text.size() > kLargestAudit) throw Problem(413, "the body unpacks to too much");
  }
  return text;
}

Reply passed_through(IncomingCall& call, std::string_view name, const std::string& path, std::string json = "") {
  Upstreams& upstreams = call.admission.upstreams;
  return {.body = upstreams.ask({.url = upstreams.url_of(Ecosystem::kNpm, name) + path,
                                 .accept = "application/json",
                                 .json = std::move(json)})};
}

// The request maps names to versions, and the answer maps them to advisories.
Reply bulk_audit(IncomingCall& call, const nlohmann::json& request) {
  struct Share {
    std::string some_name;
    nlohmann::json versions;
  };
  std::map<const UpstreamRoute*, Share> shares;
  for (const auto& item : request.items()) {
    Share& share = shares[call.admission.upstreams.route_of(Ecosystem::kNpm, item.key())];
    share.some_name = item.key();
    share.versions[item.key()] = item.value();
  }
  nlohmann::json advisories = nlohmann::json::object();
  for (const auto& [route, share] : shares) {
    try {
      const Reply reply = passed_through(call, share.some_name, kAuditPath + call.rest, share.versions.dump());
      advisories.update(parse_json_object(reply.body, 502, "the upstream's audit"));
    } catch (const Problem& problem) {
      // Few private registries keep advisories.
      if (route == nullptr || problem.status() != 404) throw;
    }
  }
  return {.body = advisories.dump()};
}

// The older audit request is a dependency tree. A routed package gets a placeholder name, so that the public upstream
// does not learn it but still audits its dependencies. The parser has bounded the depth.
void mask_routed_names(nlohmann::json& node, const Upstreams& upstreams, std::map<std::string, std::string>& masks) {
  if (!node.is_object()) return;
  for (const char* field : {"resolved", "from", "install", "remove"}) node.erase(field);
  for (const char* field : {"requires", "dependencies"}) {
    if (!node.contains(field) || !node[field].is_object()) continue;
    nlohmann::json masked = nlohmann::json::object();
    for (const auto& item : node[field].items()) {
      std::string name = item.key();
      if (upstreams.route_of(Ecosystem::kNpm, name) != nullptr) {
        name = masks.try_emplace(name, fmt::format("-private-{}", masks.size())).first->second;
        if (item.value().is_object()) item.value().erase("integrity");
      }
      mask_routed_names(item.value(), upstreams, masks);
      // An alias or a URL may name a package too.
      nlohmann::json& version = item.value().contains("version") ? item.value()["version"] : item.value();
      if (version.is_string() && contains(version.get<std::string>(), ":")) version = "0.0.0";
      masked[name] = std::move(item.value());
    }
    node[field] = std::move(masked);
  }
}

}  // namespace

Reply post_npm_audit(IncomingCall& call) {
  if (call.rest != "advisories/bulk" && call.rest != "audits" && call.rest != "audits/quick") {
    throw Problem(404, "there is no such audit");
  }
  std::string body;
  call.request.read_body(kLargestAudit, [&](std::string_view piece) { body += piece; });
  if (lowercase(call.request.header("Content-Encoding")) == "gzip") body = gunzipped(std::move(body));
  nlohmann::json request = parse_json_object(body, 400, "the body");
  if (call.rest == "advisories/bulk") return bulk_audit(call, request);
  std::map<std::string, std::string> masks;
  mask_routed_names(request, call.admission.upstreams, masks);
  request["name"] = "project";
  return passed_through(call, "", kAuditPath + call.rest, request.dump());
}

Reply get_npm_search(IncomingCall& call) {
  std::string routed;
  const std::string text = lowercase(call.request.parameter("text"));
  for (const std::string_view word : split(text, ' ')) {
    std::string name = replace_all(replace_all(word, "scope:@", "@"), "scope:", "@");
    if (name.starts_with('@') && !contains(name, "/")) name += '/';
    if (call.admission.upstreams.route_of(Ecosystem::kNpm, name) != nullptr) routed = name;
  }
  std::vector<std::string> query;
  for (const char* name : {"text", "size", "from", "quality", "popularity", "maintenance"}) {
    const std::string value = call.request.parameter(name);
    if (!value.empty()) query.push_back(fmt::format("{}={}", name, uri_path(value)));
  }
  return passed_through(call, routed, "-/v1/search?" + join(query, "&"));
}

Reply get_npm_keys(IncomingCall& call) { return passed_through(call, "", "-/npm/v1/keys"); }

Reply get_npm_attestations(IncomingCall& call) {
  const size_t mark = std::min(call.rest.find('@', 1), call.rest.size());
  const Sighting release =
      sighting_at(Ecosystem::kNpm, call.rest.substr(0, mark), call.rest.substr(std::min(mark + 1, call.rest.size())));
  return passed_through(call, release.name,
                        packument_url("-/npm/v1/attestations", release.name) + "@" + uri_path(release.version));
}

}  // namespace pkgward
