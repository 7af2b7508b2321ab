#include "tools/mirror/upstreams.h"

#include <re2/re2.h>

#include "analyzer/support/digest.h"
#include "analyzer/support/limits.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/mirror/problem.h"
#include "tools/registry/python_files.h"

namespace pkgward {
namespace {

constexpr size_t kPageMemoBytes = 256 * kMiB;
constexpr uint64_t kLargestUpstreamPage = 128 * kMiB;

HttpOptions upstream_http_options(const RegistryConfig& config, bool is_patient) {
  HttpOptions options = config.http_options();
  options.retries = is_patient ? 1 : 0;  // clients retry too
  if (!is_patient) options.timeout = std::chrono::seconds(10);
  return options;
}

// Gives what `ask` gives, and turns its failure into the status that the client should get.
template <typename Ask>
auto from_upstream(const Ask& ask) {
  try {
    return ask();
  } catch (const Problem&) {
    throw;
  } catch (const WriteFailure&) {
    throw;
  } catch (const HttpError& failure) {
    // A refusal is remembered, but an expired token will be renewed.
    if (failure.is_passing() || failure.status() == 401) throw Problem(502, failure.what());
    throw UpstreamRefusal(failure.status() == 404 ? 404 : 502, failure.what());
  } catch (const Error& failure) {
    throw Problem(502, failure.what());
  }
}

void check_package_name(Ecosystem ecosystem, const std::string& name) {
  static const RE2 python(R"([a-z0-9][a-z0-9-]{0,255})");
  try {
    if (ecosystem == Ecosystem::kNpm) packument_url("", name);
  } catch (const Error& failure) {
    throw Problem(404, failure.what());
  }
  if (ecosystem == Ecosystem::kPypi && !RE2::FullMatch(name, python)) {
    throw Problem(404, fmt::format("'{}' is not a Python project name", name));
  }
}

std::optional<Release> release_on_page(const UpstreamPage& page, const Sighting& wanted) {
  if (wanted.ecosystem == Ecosystem::kPypi) {
    for (Release& file : Upstreams::python_files(page, wanted.name)) {
      if (file.filename == wanted.filename) return std::move(file);
    }
    return std::nullopt;
  }
  try {
    Release release = release_in_packument(page, wanted.version);
    // An archive is asked for by its exact version. A dist-tag does not count, since it moves.
    if (release.version == wanted.version) return release;
  } catch (const Error& failure) {
    if (!page.body.starts_with('{')) throw Problem(502, failure.what());
  }
  return std::nullopt;
}

}  // namespace

UpstreamRoute::UpstreamRoute(std::string_view text) {
  static const RE2 form(R"(((?:npm|pypi):@?[\w.*?/-]+)=(.+))");
  std::string pattern;
  if (!RE2::FullMatch(std::string(text), form, &pattern, &url) || !Url(url).is_http()) {
    throw Error("--route takes npm:PATTERN=URL or pypi:PATTERN=URL, as in npm:@acme/*=https://npm.acme.example/");
  }
  // "@acme" is read as "@acme/*". Otherwise it would match nothing, and its names would go to the public upstream.
  if (pattern.starts_with("npm:@") && !contains(pattern, "/")) pattern += '/';
  names = PackagePattern(lowercase(pattern.ends_with('/') ? pattern + "*" : pattern));
}

Upstreams::Upstreams(UpstreamOptions options, const std::filesystem::path& copies, uint64_t copy_bytes)
    : options_(std::move(options)),
      config_("", options_.registries),
      http_(upstream_http_options(config_, true)),
      impatient_(upstream_http_options(config_, false)),
      pages_(kPageMemoBytes),
      copies_(copies, copy_bytes),
      silent_origins_(kMiB) {
  for (const UpstreamRoute& route : options_.routes) config_.learn_credentials(route.url);
}

const UpstreamRoute* Upstreams::route_of(Ecosystem ecosystem, std::string_view name) const {
  const auto route = std::ranges::find_if(
      options_.routes, [&](const UpstreamRoute& known) { return known.names.matches(ecosystem, lowercase(name), ""); });
  return name.empty() || route == options_.routes.end() ? nullptr : &*route;
}

std::string Upstreams::url_of(Ecosystem ecosystem, std::string_view name) const {
  if (const UpstreamRoute* route = route_of(ecosystem, name)) return with_final_slash(route->url);
  const std::string& url =
      ecosystem == Ecosystem::kNpm ? options_.registries.npm_registry : options_.registries.pypi_index;
  if (url.empty()) throw Problem(404, fmt::format("there is no --{}-upstream", name_of(ecosystem)));
  return with_final_slash(url);
}

std::shared_ptr<const UpstreamPage> Upstreams::page(Ecosystem ecosystem, const std::string& name, bool fresh) {
  check_package_name(ecosystem, name);
  const std::string upstream = url_of(ecosystem, name);
  HttpRequest request =
      ecosystem == Ecosystem::kNpm ? packument_request(upstream, name) : index_request(upstream + name + "/");
  request.most_bytes = kLargestUpstreamPage;
  if (auto known = fresh ? nullptr : pages_.find(request.url)) return known;
  auto fetched = from_upstream([&] { return fetch_page(request); });
  if (fetched->is_stale) return fetched;
  pages_.keep(request.url, fetched, fetched->body.capacity(), options_.page_lifetime);
  // A proxy's error page must not replace a good copy.
  const bool is_plausible = fetched->body.starts_with('{') || contains(fetched->body, name.substr(0, name.find('-')));
  if (is_plausible) copies_.keep(request.url, *fetched);
  return fetched;
}

std::shared_ptr<const UpstreamPage> Upstreams::fetch_page(const HttpRequest& request) {
  // After an upstream gives no answer, copies are served for this long, so that each package does not wait in turn.
  constexpr std::chrono::seconds kSilencePause{5};
  const std::string origin = Url(request.url).origin();
  if (auto copy = silent_origins_.find(origin) ? stale_page(request.url) : nullptr) return copy;
  try {
    return std::make_shared<const UpstreamPage>(
        UpstreamPage{(copies_.has(request.url) ? impatient_ : http_).get(request)});
  } catch (const HttpError& failure) {
    if (is_not_found(failure)) copies_.drop(request.url);
    if (failure.status() == 0) silent_origins_.keep(origin, std::make_shared<const bool>(true), 0, kSilencePause);
    if (auto copy = failure.is_passing() ? stale_page(request.url) : nullptr) return copy;
    throw;
  }
}

std::shared_ptr<const UpstreamPage> Upstreams::stale_page(const std::string& url) const {
  std::optional<HttpResponse> copy = copies_.find(url);
  return copy ? std::make_shared<const UpstreamPage>(UpstreamPage{std::move(*copy), true}) : nullptr;
}

std::vector<Release> Upstreams::python_files(const UpstreamPage& page, const std::string& name) {
  return from_upstream([&] { return releases_in_index(page, name); });
}

Release Upstreams::release_at(const Sighting& wanted) {
  // The release may be newer than the cached page, so a miss fetches the page again.
  for (const bool fresh : {false, true}) {
    const auto listed = page(*wanted.ecosystem, wanted.name, fresh);
    if (std::optional<Release> release = release_on_page(*listed, wanted)) return std::move(*release);
    if (listed->is_stale) throw Problem(502, "the upstream is down, and its last page has no " + wanted.place);
  }
  throw Problem(404, "the upstream has no " + wanted.place);
}

std::string Upstreams::ask(HttpRequest request) {
  request.compressed = true;
  request.most_bytes = kLargestUpstreamPage;
  return from_upstream([&] {
    try {
      return http_.get(request).body;
    } catch (const HttpError& failure) {
      if (failure.status() == 405 || failure.status() == 501) throw Problem(404, failure.what());
      throw;
    }
  });
}

HeldArtifact Upstreams::download(const Release& release, Shelf& shelf) {
  for (const Hash& hash : release.hashes) {
    if (HeldArtifact kept = hash.algorithm == "sha256" ? shelf.find(hash.hex) : nullptr) return kept;
  }
  return from_upstream([&] {
    return shelf.receive(redacted(release.url), strongest(release.hashes), [&](const BodySink& sink) {
      http_.get({.url = release.url, .most_bytes = options_.most_artifact_bytes}, &sink);
    });
  });
}

Sighting sighting_at(Ecosystem ecosystem, const std::string& name, const std::string& item) {
  static const RE2 plain(R"([\w.+!~ -]{1,300})");
  check_package_name(ecosystem, name);
  const bool npm = ecosystem == Ecosystem::kNpm;
  const std::string version = npm ? item : version_in_filename(item, name);
  if (!RE2::FullMatch(item, plain) || version.empty()) {
    throw Problem(404, fmt::format("'{}' is not a release of {}", item, name));
  }
  return {.place = fmt::format("{}/{}/{}", name_of(ecosystem), name, item),
          .ecosystem = ecosystem,
          .name = name,
          .version = version,
          .filename = npm ? fmt::format("{}-{}.tgz", name.substr(name.find('/') + 1), version) : item};
}

Sighting sighting_of(Ecosystem ecosystem, const std::string& name, const Release& release) {
  constexpr size_t kLongestTime = 64;
  Sighting sighting = sighting_at(ecosystem, name, ecosystem == Ecosystem::kNpm ? release.version : release.filename);
  sighting.published = shortened(printable(release.published), kLongestTime);
  Digest claim;
  for (const Hash& hash : strongest(release.hashes)) claim.update(hash.text());
  sighting.claim = to_hex(claim.update(release.manifest).finish());
  return sighting;
}

}  // namespace pkgward
