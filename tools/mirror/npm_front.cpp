#include <re2/re2.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/base/version.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/resolution.h"

namespace pkgward {
namespace {

using Packument = nlohmann::json;
constexpr size_t kPackumentsAtOnce = 8;
constexpr size_t kMostReasonsShown = 5;
constexpr size_t kMostOtherLines = 3;
constexpr time_t kRecentSeconds = time_t{30} * 86400;

// Tarball URLs in a packument are absolute, so the service must know its public URL.
std::string npm_front_url(const IncomingCall& call) {
  const std::string service = service_url(call);
  if (service.empty()) throw Problem(400, "the Host header is not a host");
  return service + "npm/";
}

bool is_prerelease(const std::string& version) { return version.find('-') < version.find('+'); }

bool is_older(const std::string& a, const std::string& b) {
  return std::is_lt(compare_versions(Ecosystem::kNpm, a, b));
}

// Points each version at the front. One that could not be fetched through it is dropped.
std::vector<Sighting> redirect_versions(Packument& packument, const HttpResponse& page, const std::string& name,
                                        const std::string& front) {
  std::vector<Sighting> releases;
  Packument& versions = packument["versions"];
  for (auto version = versions.begin(); version != versions.end();) {
    try {
      Release release = release_in_manifest(*version, version.key(), page.url);
      const Packument::json_pointer time = Packument::json_pointer("/time") / version.key();
      if (packument.contains(time) && packument[time].is_string()) release.published = packument[time];
      releases.push_back(sighting_of(Ecosystem::kNpm, name, release));
      (*version)["dist"]["tarball"] = front + name + "/-/" + releases.back().filename;
      ++version;
    } catch (const Error&) {
      version = versions.erase(version);
    }
  }
  return releases;
}

// Clients have no fallback for a tag whose version is hidden, so it moves to the newest older version that is left.
void repair_tags(Packument& packument) {
  Packument repaired = Packument::object();
  for (const auto& [tag, value] : packument["dist-tags"].items()) {
    if (!value.is_string()) continue;
    const std::string tagged = value;
    std::string best = packument["versions"].contains(tagged) ? tagged : "";
    for (const auto& item : packument["versions"].items()) {
      const std::string& version = item.key();
      const bool fits = is_older(version, tagged) && (is_prerelease(tagged) || !is_prerelease(version));
      if (fits && (best.empty() || is_older(best, version))) best = version;
    }
    if (!best.empty()) repaired[tag] = best;
  }
  packument["dist-tags"] = std::move(repaired);
}

bool is_recent(const std::string& published) {
  std::tm time{};
  return strptime(published.c_str(), "%Y-%m-%d", &time) != nullptr &&
         std::time(nullptr) - timegm(&time) < kRecentSeconds;
}

// Chooses the versions to scan ahead. A packument request does not say which range the client wants, so this takes the
// tagged version, and other major versions that are in use here or have a recent release.
void add_lines(Resolution& resolution, const std::string& tagged) {
  std::vector<size_t> newest_first;
  for (size_t i = 0; i < resolution.size(); ++i) {
    const std::string& version = resolution.release(i).version;
    if (version == tagged || !is_prerelease(version)) newest_first.push_back(i);
  }
  const auto version_at = [&](size_t i) -> const std::string& { return resolution.release(i).version; };
  std::ranges::stable_sort(newest_first, [&](size_t a, size_t b) { return is_older(version_at(b), version_at(a)); });
  const auto start = std::ranges::find(newest_first, tagged, version_at);
  resolution.add_line({start == newest_first.end() ? newest_first.begin() : start, newest_first.end()});

  size_t others = 0;
  for (auto head = newest_first.begin(); head != newest_first.end() && others < kMostOtherLines;) {
    const std::string major(major_of(version_at(*head)));
    const auto end = std::find_if(head, newest_first.end(), [&](size_t i) { return major_of(version_at(i)) != major; });
    // A version that was only scanned as a fallback does not count as in use.
    const bool is_used =
        std::any_of(head, end, [&](size_t i) { return resolution.was_seen(i) && resolution.release(i).asked; });
    if (major != major_of(tagged) && (is_used || is_recent(resolution.release(*head).published))) {
      resolution.add_line({head, end});
      ++others;
    }
    head = end;
  }
}

void hide_versions(Packument& packument, Resolution& resolution) {
  const std::vector<std::string> objections = resolution.hide();
  std::vector<std::pair<std::string, std::string>> hidden;
  for (size_t i = 0; i < objections.size(); ++i) {
    if (objections[i].empty()) continue;
    const std::string& version = resolution.release(i).version;
    Packument& restrictions = packument["policyRestrictions"];
    restrictions["versions"][version] = std::move(packument["versions"][version]);
    restrictions["reasons"][version] = "pkgward: " + objections[i];
    packument["versions"].erase(version);
    hidden.emplace_back(version, objections[i]);
  }
  if (hidden.empty()) return;
  std::ranges::stable_sort(hidden, [](const auto& a, const auto& b) { return is_older(b.first, a.first); });
  std::vector<std::string> reasons;
  for (auto& [version, reason] : hidden) reasons.push_back(std::move(reason));
  packument["policyRestrictions"]["message"] = "pkgward: " + listed(reasons, kMostReasonsShown);
  repair_tags(packument);
}

// An upstream's packument with its versions pointed at the front.
struct OpenPackument {
  OpenPackument(IncomingCall& call, const UpstreamPage& page, const std::string& name) : turn(turns()) {
    json = parse_json_object(page.body, 502, "the upstream's answer");
    if (!json["versions"].is_object()) throw Problem(404, "the upstream has no version of " + name);
    if (!json["dist-tags"].is_object()) json["dist-tags"] = Packument::object();
    // npm may pick a version from these too, and their URLs would bypass the front.
    json.erase("policyRestrictions");
    json.erase("stagedVersions");
    releases = redirect_versions(json, page, name, npm_front_url(call));
  }

  // A parsed packument can take hundreds of megabytes, so only a few are in memory at once.
  static Turns& turns() {
    static Turns shared(kPackumentsAtOnce);
    return shared;
  }

  std::string tagged(const std::string& tag) const {
    const Packument& tags = json["dist-tags"];
    return tags.contains(tag) && tags[tag].is_string() ? tags[tag].get<std::string>() : "";
  }

  std::lock_guard<Turns> turn;
  Packument json;
  std::vector<Sighting> releases;
};

// Scans ahead from `tag`, hides refused versions, and replies with the part of the packument that `choose` picks.
Reply packument_reply(IncomingCall& call, const std::string& name, const std::string& tag,
                      const std::function<const Packument&(const OpenPackument&)>& choose) {
  const auto page = call.admission.upstreams.page(Ecosystem::kNpm, name);
  std::optional<OpenPackument> open(std::in_place, call, *page, name);
  Resolution resolution(call, std::move(open->releases), page->is_stale);
  add_lines(resolution, open->tagged(tag));
  if (resolution.has_unjudged_choice()) {
    open.reset();
    resolution.judge_ahead();
    open.emplace(call, *page, name);
  }
  hide_versions(open->json, resolution);
  return noting_staleness(call, *page, {.body = choose(*open).dump()});
}

// For a version or a tag.
Reply manifest_reply(IncomingCall& call, const std::string& name, const std::string& wanted) {
  const auto missing = [&] { return Problem(404, fmt::format("the upstream has no {}@{}", name, wanted)); };
  const auto page = call.admission.upstreams.page(Ecosystem::kNpm, name);
  {
    OpenPackument open(call, *page, name);
    const auto release = std::ranges::find(open.releases, wanted, &Sighting::version);
    if (release != open.releases.end()) {
      const std::string reason = Resolution(call, {*release}, page->is_stale).refuse_named();
      if (!reason.empty()) return problem_reply(403, reason);
      return noting_staleness(call, *page, {.body = open.json["versions"][wanted].dump()});
    }
    if (open.tagged(wanted).empty()) throw missing();
  }
  return packument_reply(call, name, wanted, [&](const OpenPackument& open) -> const Packument& {
    const auto manifest = open.json["versions"].find(open.tagged(wanted));
    if (manifest == open.json["versions"].end()) throw missing();
    return *manifest;
  });
}

}  // namespace

Reply get_from_npm(IncomingCall& call) {
  static const RE2 tarball(R"(((?:@[^/]+/)?([^/]+))/-/(?:@[^/]+/)?([^/]+)\.tgz)");
  static const RE2 tags(R"(-/package/(.+)/dist-tags)");
  static const RE2 manifest(R"((@[^/]+/[^/]+|[^@/][^/]*)/([^/]+))");
  std::string name;
  std::string unscoped;
  std::string item;
  if (call.rest == "-/ping") return {.body = "{}"};
  if (RE2::FullMatch(call.rest, tags, &name)) {
    return packument_reply(call, name, "latest",
                           [](const OpenPackument& open) -> const Packument& { return open.json["dist-tags"]; });
  }
  if (call.rest.starts_with("-/")) throw Problem(404, "the front does not offer this");
  if (RE2::FullMatch(call.rest, tarball, &name, &unscoped, &item)) {
    if (!item.starts_with(unscoped + "-")) throw Problem(404, fmt::format("{}.tgz is not a release of {}", item, name));
    return artifact_reply(call, sighting_at(Ecosystem::kNpm, name, item.substr(unscoped.size() + 1)));
  }
  if (RE2::FullMatch(call.rest, manifest, &name, &item)) return manifest_reply(call, name, item);
  return packument_reply(call, call.rest, "latest",
                         [](const OpenPackument& open) -> const Packument& { return open.json; });
}

}  // namespace pkgward
