#include "tools/gate/sources.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "analyzer/archive/reader.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/gate/git_source.h"

namespace pkgward {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hash, algorithm, hex)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Release, version, filename, url, hashes, published, manifest,
                                                requires_python, yanked, index)

namespace {

RegistryOverrides overrides_in(const GateOptions& options, const Lockfile& lock) {
  RegistryOverrides overrides = options.registries;
  overrides.python = options.python;
  overrides.format = lock.format;
  return overrides;
}

// The cache key for an archive's SHA-256. A weak hash can be made to collide, so the key then includes the URL.
std::string digest_question(const Candidate& candidate) {
  const bool strong = candidate.hashes.size() == 1 && candidate.hashes[0].hex.size() >= 56;
  std::string question = "digest of " + (strong ? "" : candidate.url);
  for (const Hash& hash : candidate.hashes) question += " " + hash.text();
  return question;
}

// npm uses a lock file entry's scripts and bins as if they were the package's own, so they are merged into the
// registry's manifest and analysed with it.
std::string manifest_with_entry(const std::string& listed, const LockedPackage& package, const std::string& version) {
  if (package.scripts.empty() && package.commands.empty() && !package.configures_client) return listed;
  const nlohmann::json before =
      listed.empty() ? nlohmann::json{{"name", package.name}, {"version", version}} : nlohmann::json::parse(listed);
  nlohmann::json manifest = before;
  for (const auto& [name, script] : package.scripts) {
    if (!manifest["scripts"].is_object()) manifest["scripts"] = nlohmann::json::object();
    nlohmann::json& known = manifest["scripts"][name];
    known = known.is_string() && known != script ? script + "\n" + known.get<std::string>() : script;
  }
  const nlohmann::json bin = before.value("bin", nlohmann::json());
  for (const auto& [name, path] : package.commands) {
    const nlohmann::json known = bin.is_object()                     ? bin.value(name, nlohmann::json())
                                 : name == basename_of(package.name) ? bin
                                                                     : nullptr;
    if (known.is_string() && normalize_path(known.get<std::string>()) == normalize_path(path)) continue;
    manifest["bin"] = package.commands;
  }
  if (package.configures_client) manifest["pkgward:loaded"] = {"pnpmfile.cjs", "pnpmfile.mjs"};
  return manifest == before ? listed : manifest.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

HttpOptions http_options_in(const RegistryConfig& config, const GateOptions& options) {
  HttpOptions http = config.http_options();
  http.offline = options.offline;
  http.retries = options.retries;
  http.timeout = std::chrono::seconds(options.timeout_seconds);
  return http;
}

std::string registry_of_tarball(const std::string& url, const std::string& name) {
  const std::string plain = replace_all(replace_all(replace_all(url, "%2f", "/"), "%2F", "/"), "/%40", "/@");
  const size_t start = plain.find("/" + name + "/-/");
  return start == std::string::npos ? "" : plain.substr(0, start + 1);
}

Sources::Sources(const Lockfile& lock, const GateOptions& options, bool need_times, GateCache& cache)
    : lock_(lock),
      options_(options),
      need_times_(need_times),
      cache_(cache),
      config_(lock.trusted ? lock.folder : "", overrides_in(options, lock)),
      http_(http_options_in(config_, options)) {
  // Learn the logins before any thread starts. A file's URL does not repeat the password of its index.
  config_.learn_credentials(expanded(lock.index));
  for (const std::string& index : lock.extra_indexes) config_.learn_credentials(expanded(index));
  std::map<std::string, size_t> uses;
  for (const LockedPackage& package : lock.packages) {
    if (package.ecosystem != Ecosystem::kPypi || package.registry.empty() || ++uses[package.registry] > 1) continue;
    config_.learn_credentials(expanded(package.registry));
    locked_indexes_.push_back(package.registry);
  }
  std::ranges::stable_sort(locked_indexes_, std::greater<>(), [&](const std::string& index) { return uses[index]; });
}

std::string Sources::expanded(const std::string& text) const {
  if (!lock_.trusted) return text;
  return expand_variables(text, lock_.is_for_python() ? Ecosystem::kPypi : Ecosystem::kNpm);
}

std::vector<Release> Sources::remembered(const std::string& question, bool lasting,
                                         const std::function<std::vector<Release>()>& ask) {
  if (const auto answer = lasting || options_.offline ? cache_.recall(question) : std::nullopt) {
    return nlohmann::json::parse(*answer).get<std::vector<Release>>();
  }
  std::vector<Release> releases = ask();
  std::vector<Release> kept = releases;
  for (Release& release : kept) {
    const Url url(release.url);
    if (url.is_http()) release.url = url.origin() + url.path + url.query;
  }
  cache_.remember(question, nlohmann::json(kept).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  return releases;
}

std::string Sources::place_of(const std::string& location) const {
  const Url url(location);
  if (url.scheme == "file") return percent_decoded(url.path);
  return url.scheme.empty() && !location.starts_with("${") ? (lock_.folder / location).lexically_normal().string()
                                                           : location;
}

std::string Sources::named_npm_registry(const LockedPackage& package) {
  const std::string beside = registry_of_tarball(package.location, package.name);
  const bool has_prefix = beside.empty() && package.registry.ends_with(':');
  return has_prefix ? config_.named_registry(package.registry) : first_set({beside, package.registry});
}

std::vector<Release> Sources::releases_beside(const LockedPackage& package, const std::string& name) {
  if (package.ecosystem == Ecosystem::kPypi) {
    std::vector<Release> files = search_indexes(
        {.ecosystem = package.ecosystem, .name = name, .registry = package.registry, .unlocked = package.unlocked});
    for (Release& file : files) file.hashes = strongest(file.hashes);
    return files;
  }
  const std::string named = name == package.name ? named_npm_registry(package) : "";
  const std::string registry = named.empty() ? config_.npm_registry(name) : config_.npm_download_url(named);
  std::vector<Release> releases;
  try {
    packument_url(registry, name);
  } catch (const Error& error) {
    throw NotListed("{}", error.what());
  }
  const std::string beside = registry_of_tarball(package.location, name);
  for (Release& release : releases_in_packument(http_.get(packument_request(registry, name)))) {
    // A mirror's packument may still have its upstream's tarball URLs, which may be unreachable from here.
    const std::string listed = registry_of_tarball(release.url, name);
    if (!beside.empty() && !listed.empty() && release.url.starts_with(listed))
      release.url = beside + release.url.substr(listed.size());
    if (Url(release.url).is_http()) releases.push_back(std::move(release));
  }
  return releases;
}

Release Sources::npm_release(const LockedPackage& package) {
  const std::string named = named_npm_registry(package);
  std::string question = fmt::format("release {} {} {} {}", named, config_.configured_npm_registry(package.name),
                                     package.name, package.version);
  for (const Hash& hash : package.hashes) question += " " + hash.hex;
  // A published version never changes; a tag, or what a lock file leaves open, may.
  const bool lasting = !package.hashes.empty() || package.unchecked_hash;
  return remembered(question, lasting,
                    [&]() -> std::vector<Release> {
                      const std::string registry =
                          named.empty() ? config_.npm_registry(package.name) : config_.npm_download_url(named);
                      return {fetch_npm_release(http_, registry, package.name, package.version)};
                    })
      .at(0);
}

Release Sources::resolve_npm(const std::string& name, const std::string& range) {
  return npm_release({.name = name, .version = first_set({range, "*"})});
}

Candidate Sources::npm_candidate(const LockedPackage& package) {
  Candidate candidate;
  try {
    static_cast<Release&>(candidate) = npm_release(package);
  } catch (const Error& error) {
    if (package.location.empty() && package.hashes.empty()) throw;
    // Fail on a refusal or an outage, which could otherwise hide a script that only the packument has.
    if (!is_not_found(error) && !options_.offline) throw;
    // Go on without metadata, as an installer does when it has the URL or the bytes.
    candidate.metadata_fault = error.what();
    candidate.version = package.version;
  }
  // A locked version is taken literally, even if it parses as a range.
  if (!lock_.format.empty() && !package.version.empty() && !package.location.empty())
    candidate.version = package.version;
  candidate.is_as_listed = Url(candidate.url).path == Url(package.location).path ||
                           (!package.hashes.empty() && package.hashes == candidate.hashes);
  if (!package.location.empty()) candidate.url = package.location;
  // Without a hash in the lock file, npm takes whatever its URL serves.
  if (!package.hashes.empty() || (!package.location.empty() && !package.unchecked_hash))
    candidate.hashes = package.hashes;
  candidate.filename = candidate.url.empty()
                           ? fmt::format("{}-{}.tgz", replace_all(package.name, "/", "-"), package.version)
                           : Url(candidate.url).filename();
  return candidate;
}

Candidate Sources::git_candidate(const LockedPackage& package) {
  Candidate candidate{{.version = package.version, .filename = "checkout.tar", .url = package.location}};
  try {
    // A pinned commit fixes the files but cannot verify an archive, so it does not go into `hashes`.
    if (const GitSource source(package.location, package.ecosystem); source.is_pinned())
      candidate.commit = source.revision;
  } catch (const Error& error) {
    candidate.git_fault = error.what();
  }
  return candidate;
}

std::vector<Candidate> Sources::candidates(const LockedPackage& package) {
  const bool is_npm = package.ecosystem == Ecosystem::kNpm;
  if (package.source == SourceKind::kRegistry && !is_npm) return python_candidates(package);
  Candidate whole{{.version = package.version,
                   .filename = Url(package.location).filename(),
                   .url = place_of(package.location),
                   .hashes = package.hashes}};
  if (package.source == SourceKind::kRegistry) whole = npm_candidate(package);
  if (package.source == SourceKind::kGit) whole = git_candidate(package);
  if (is_npm && (!whole.manifest.empty() || !package.scripts.empty() || package.configures_client)) {
    whole.manifest = manifest_with_entry(whole.manifest, package, whole.version);
  }
  Candidate part = whole;
  part.subfolder = normalize_path(package.subfolder);
  if (part.subfolder.empty() || is_wheel_name(whole.filename)) return {whole};
  if (part.subfolder.starts_with("..") || part.subfolder.starts_with('/'))
    throw Error("its subdirectory {} lies outside it", package.subfolder);
  // pnpm runs the scripts of a repository's root too, and ignores the path for other archives.
  whole.may_be_no_package = true;
  return is_npm ? std::vector{part, whole} : std::vector{part};
}

std::optional<std::string> Sources::known_digest(const Candidate& candidate) {
  if (!candidate.commit.empty()) return cache_.recall(digest_question(candidate));
  // A local file is read each time, so that one that is missing or changed is noticed.
  if (!candidate.url.empty() && !contains(candidate.url, "://")) return std::nullopt;
  if (candidate.hashes.size() != 1 && !options_.offline) return std::nullopt;
  if (candidate.hashes.size() == 1 && candidate.hashes[0].algorithm == "sha256") return candidate.hashes[0].hex;
  return cache_.recall(digest_question(candidate));
}

Artifact Sources::obtain(const LockedPackage& package, Candidate& candidate, const ArtifactCache& artifacts) {
  const bool is_npm = package.ecosystem == Ecosystem::kNpm;
  // pip expands variables in a requirements file, but never in a URL from a registry or a package.
  const bool expands = lock_.format == "requirements" && package.source != SourceKind::kRegistry && !package.unlocked;
  const std::string url = expands ? expanded(candidate.url) : candidate.url;
  const bool is_git = package.source == SourceKind::kGit;
  if (!is_git && !url.empty() && !contains(url, "://")) return artifacts.copy_in(url, candidate.hashes);
  if (const auto digest = known_digest(candidate)) {
    if (auto kept = artifacts.find(*digest)) return *kept;
  }
  if (is_git) {
    const GitSource source(url.starts_with('.') ? absolute(lock_.folder / url).string() : url, package.ecosystem);
    return artifacts.receive(redacted(url), {}, [&](const BodySink& sink) {
      if (source.archive(options_, lock_.trusted, sink.write))
        candidate.git_fault = "it has submodules, which were left out";
    });
  }
  if (is_npm && candidate.hashes.size() == 1 && !options_.no_cache) {
    if (auto copied = artifacts.copy_from_npm(config_.npm_cache(), candidate.hashes)) return *copied;
  }
  if (url.empty()) throw Error("{}", candidate.metadata_fault);
  return artifacts.download(http_, is_npm ? config_.npm_download_url(url) : url, candidate.hashes);
}

Artifact Sources::fetch(const LockedPackage& package, Candidate& candidate) {
  Artifact artifact =
      cache_.with_artifacts([&](const ArtifactCache& artifacts) { return obtain(package, candidate, artifacts); });
  std::string head(512, '\0');
  std::ifstream(artifact.path, std::ios::binary).read(head.data(), static_cast<std::streamsize>(head.size()));
  // The scanner would take a login page for a source file.
  if (!starts_like_archive(head)) throw Error("{} is not an archive", redacted(candidate.url));
  if (candidate.git_fault.empty()) cache_.remember(digest_question(candidate), artifact.sha256);
  return artifact;
}

}  // namespace pkgward
