#include "tools/install/front.h"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/archive/reader.h"
#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/base/archive_name.h"
#include "tools/base/url.h"
#include "tools/gate/git_source.h"
#include "tools/gate/sources.h"
#include "tools/install/json_file.h"
#include "tools/registry/python_files.h"
#include "tools/registry/releases.h"

namespace pkgward {
namespace {

constexpr uint64_t kLargestPage = uint64_t{256} << 20;
constexpr size_t kMostDeclined = 10;

// Normalises a URL, since clients percent-encode it differently.
std::string place_of_url(const std::string& text) {
  const Url url(text);
  return url.origin() + percent_decoded(url.path) + url.query;
}

// Empty unless it is from a registry.
std::string release_key(const LockedPackage& package, const std::string& filename) {
  if (package.source != SourceKind::kRegistry) return "";
  return package.ecosystem == Ecosystem::kNpm ? package.label() : filename;
}

std::string entry_identity(const LockedPackage& package) {
  std::string identity = fmt::format("{}\n{}\n{}", package.label(), package.location, package.registry);
  for (const Hash& hash : package.hashes) identity += "\n" + hash.hex;
  for (const LockedFile& file : package.files) {
    identity += "\n" + file.url;
    for (const Hash& hash : file.hashes) identity += "\n" + hash.hex;
  }
  return identity;
}

// The registry and the package that a page's URL stands for.
std::pair<std::string, std::string> page_subject(const std::string& url) {
  static const RE2 shape(R"((.*?/)((?:@[^/]+/)?[^/]+)/?)");
  std::pair<std::string, std::string> subject;
  const Url parts(url);
  RE2::FullMatch(percent_decoded(parts.path), shape, &subject.first, &subject.second);
  subject.first = parts.origin() + subject.first;
  return subject;
}

RegistryOverrides front_overrides(const Installation& installation, const std::string& format) {
  RegistryOverrides overrides = installation.options().gate.registries;
  overrides.format = format;
  return overrides;
}

}  // namespace

Front::Front(Installation& installation, const std::filesystem::path& project, Ecosystem ecosystem, std::string format)
    : installation_(installation),
      project_(project),
      ecosystem_(ecosystem),
      format_(std::move(format)),
      config_(project, front_overrides(installation, format_)),
      http_(http_options_in(config_, installation.options().gate)),
      interceptor_([this](const WebRequest& request) { return answer(request); }) {}

JudgedArchive& Front::keep(const LockedPackage& package, const GatedArtifact& artifact) {
  JudgedArchive& kept = archives_.emplace_back(JudgedArchive{package, artifact});
  if (const std::string key = release_key(package, artifact.filename); !key.empty()) by_place_[key] = &kept;
  if (package.source == SourceKind::kGit) {
    if (!artifact.path.empty()) by_place_["commit " + GitSource(package.location, package.ecosystem).revision] = &kept;
  } else if (Url(package.location).is_http())
    by_place_[place_of_url(package.location)] = &kept;
  return kept;
}

void Front::offer(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
  const std::lock_guard guard(mutex_);
  for (const GatedArtifact& artifact : artifacts) keep(lock.packages[artifact.package], artifact);
  for (const LockedPackage& package : lock.packages) {
    for (const LockedFile& file : package.files) {
      if (!Url(file.url).is_http()) continue;
      listed_[place_of_url(file.url)] = {.ecosystem = package.ecosystem,
                                         .name = package.name,
                                         .version = package.version,
                                         .registry = package.registry,
                                         .files = {file}};
    }
  }
}

void Front::admit_changes(const Lockfile& lock, const Lockfile& earlier) {
  std::set<std::string> known;
  for (const LockedPackage& package : earlier.packages) known.insert(entry_identity(package));
  std::set<std::string> served;
  for (const JudgedArchive& archive : archives_) {
    if (archive.served && archive.locked.file.empty()) served.insert({archive.locked.label(), archive.locked.location});
  }
  served.erase("");
  const auto artifacts = installation_.gate().check_some(lock, [&](const LockedPackage& package) {
    return !known.contains(entry_identity(package)) || served.contains(package.label()) ||
           served.contains(package.location);
  });
  installation_.admit(artifacts);
  offer(lock, artifacts);
}

const JudgedArchive& Front::admit_local(const std::filesystem::path& path) {
  const JudgedArchive& archive = judge({.ecosystem = ecosystem_,
                                        .source = is_directory(path) ? SourceKind::kFolder : SourceKind::kFile,
                                        .location = path},
                                       "");
  installation_.admit({archive.artifact});
  return archive;
}

void Front::learn_login(const std::string& url) {
  config_.learn_credentials(url);
  const Url parts(url);
  logins_[parts.origin()] = parts.userinfo;
}

JudgedArchive& Front::judge(LockedPackage package, const std::string& url) {
  if (const auto login = logins_.find(Url(package.registry).origin()); login != logins_.end())
    package.registry = replace_all(package.registry, "://", "://" + login->second + "@");
  Lockfile alone{.folder = project_, .packages = {package}};
  // With a format the gate uses that client's credentials, but also demands a hash. So it is set only if there is one.
  if (!(package.files.empty() ? package.hashes : package.files[0].hashes).empty()) alone.format = format_;
  // With a format, the gate also judges where it comes from, as it would in a lock file.
  if (package.source == SourceKind::kUrl) alone.format = ecosystem_ == Ecosystem::kNpm ? "package-lock" : "uv";
  const std::vector<GatedArtifact> artifacts = installation_.gate().check(alone);
  if (artifacts.empty()) throw Error("the gate has no verdict on {}", redacted(url));
  const auto failing =
      std::ranges::find_if(artifacts, [&](const auto& one) { return installation_.fails(one.report); });
  const std::lock_guard guard(mutex_);
  JudgedArchive& kept = keep(package, failing != artifacts.end() ? *failing : artifacts.front());
  if (!url.empty()) by_place_[place_of_url(url)] = &kept;
  return kept;
}

std::optional<LockedPackage> Front::package_at(const std::string& url) {
  static const RE2 tarball(R"((.*?/)((?:@[^/]+/)?([^/]+))/-/(?:@[^/]+/)?([^/]+)\.tgz)");
  const std::string place = place_of_url(url);
  if (const auto listed = listed_.find(place); listed != listed_.end()) return listed->second;
  LockedPackage package{.ecosystem = ecosystem_, .location = url};
  std::string unscoped;
  std::string stem;
  if (ecosystem_ == Ecosystem::kNpm &&
      RE2::FullMatch(place, tarball, &package.registry, &package.name, &unscoped, &stem) &&
      stem.starts_with(unscoped + "-")) {
    package.version = stem.substr(unscoped.size() + 1);
    return package;
  }
  if (!is_archive_name(Url(url).filename())) return std::nullopt;
  return LockedPackage{.ecosystem = ecosystem_, .source = SourceKind::kUrl, .location = url};
}

WebAnswer Front::decline(int status, const std::string& reason) {
  const std::lock_guard guard(mutex_);
  if (status != 404 && declined_.size() < kMostDeclined) declined_.insert(reason);
  return {.status = status, .body = "pkgward: " + reason + "\n"};
}

WebAnswer Front::answer(const WebRequest& request) try {
  const Url url(request.url);
  if (!url.is_http()) return decline(400, "a request named no http or https URL");
  std::unique_lock guard(mutex_);
  const std::optional<LockedPackage> package = package_at(request.url);
  auto known = by_place_.find(place_of_url(request.url));
  if (known == by_place_.end() && package) known = by_place_.find(release_key(*package, url.filename()));
  // Clients download a commit as a tarball if its git host offers one.
  if (known == by_place_.end() && ecosystem_ == Ecosystem::kNpm) known = by_place_.find("commit " + url.filename());
  JudgedArchive* archive = known != by_place_.end() ? known->second : nullptr;
  // Once an sdist's code may be running, only known origins are allowed: a request to a new one could exfiltrate data.
  const std::string place = place_of_url(request.url);
  const bool is_listed = listed_.contains(place) || listed_.contains(replace_all(place, ".metadata", ""));
  if (!served_sdist_) origins_.insert(url.origin());
  const bool may_ask = archive != nullptr || is_listed || origins_.contains(url.origin());
  guard.unlock();

  if (!may_ask) return decline(403, fmt::format("{} is no registry of this project", url.host));
  if (archive != nullptr) return serve(*archive);
  if (package) return serve(judge(*package, request.url));
  if (auto packument = locked_packument(request)) return *packument;
  return pass_page(request.url, request.accept);
} catch (const HttpError& failure) {
  // No 5xx: the gate has retried already, and the client would retry for another minute.
  return decline(failure.status() == 404 ? 404 : 403, failure.what());
} catch (const std::exception& failure) {
  return decline(403, failure.what());
}

WebAnswer Front::serve(JudgedArchive& archive) {
  const std::lock_guard guard(mutex_);
  const auto note = [&](std::vector<const JudgedArchive*>& list) {
    if (std::ranges::count(list, &archive) == 0) list.push_back(&archive);
  };
  if (installation_.fails(archive.artifact.report) || archive.artifact.path.empty()) {
    note(refused_);
    return {.status = 403, .body = "pkgward: refused\n"};
  }
  if (ecosystem_ == Ecosystem::kPypi && !is_wheel_name(archive.artifact.filename)) {
    if (!serves_sdists) {
      note(withheld_);
      return {.status = 403, .body = "pkgward: an sdist is built in a sandbox of its own\n"};
    }
    served_sdist_ = true;
  }
  archive.served = true;
  return {.content_type = "application/octet-stream", .file = archive.artifact.path};
}

std::optional<WebAnswer> Front::locked_packument(const WebRequest& request) {
  // npm asks for the short form to learn an archive's URL, and for the full one to resolve.
  if (!packuments_from_lock || !contains(request.accept, "install-v1")) return std::nullopt;
  const auto [registry, name] = page_subject(request.url);
  nlohmann::json versions;
  const std::lock_guard guard(mutex_);
  for (auto entry = by_place_.lower_bound(name + "@"); entry != by_place_.end() && entry->first.starts_with(name + "@");
       ++entry) {
    const std::string& version = entry->second->locked.version;
    const std::string tarball =
        fmt::format("{}{}/-/{}-{}.tgz", registry, name, name.substr(name.find('/') + 1), version);
    versions[version] = {{"name", name}, {"version", version}, {"dist", {{"tarball", tarball}}}};
  }
  if (versions.empty()) return std::nullopt;
  return WebAnswer{.content_type = "application/json",
                   .body = nlohmann::json{{"name", name}, {"versions", versions}}.dump()};
}

WebAnswer Front::pass_page(const std::string& url, const std::string& accept) {
  HttpResponse page = http_.get({.url = url, .accept = accept, .compressed = true, .most_bytes = kLargestPage});
  if (starts_like_archive(page.body) || page.body.find('\0') != std::string::npos)
    return serve(judge({.ecosystem = ecosystem_, .source = SourceKind::kUrl, .location = url}, url));
  // Pass a redirect on, since the links in an index page are relative to its final URL.
  if (ecosystem_ == Ecosystem::kPypi && Url(url).path.ends_with('/') && place_of_url(page.url) != place_of_url(url))
    return {.status = 302, .location = page.url};
  list_releases(page, url);
  return {.content_type = page.content_type, .body = std::move(page.body)};
}

void Front::list_releases(const HttpResponse& page, const std::string& url) {
  const auto [registry, name] = page_subject(url);
  std::map<std::string, LockedPackage> found;
  if (ecosystem_ == Ecosystem::kNpm) {
    // packument_dists throws unless the body is JSON, so an archive cannot pass as a page.
    for (auto& [version, dist] : packument_dists(page.body, redacted(url))) {
      if (!Url(dist.first).is_http()) continue;
      LockedPackage package{.name = name, .version = version, .location = dist.first, .registry = registry};
      try {
        package.hashes = strongest(parse_integrity(dist.second));
      } catch (const Error&) {
        continue;  // the gate names the fault if this version is wanted
      }
      found[place_of_url(dist.first)] = std::move(package);
    }
  } else if (Url(url).path.ends_with('/')) {
    for (const Release& file : releases_in_index(page, canonical_name(name))) {
      found[place_of_url(file.url)] = {.ecosystem = ecosystem_,
                                       .name = canonical_name(name),
                                       .version = file.version,
                                       .registry = registry,
                                       .files = {{file.filename, file.url, strongest(file.hashes)}}};
    }
  }
  const std::lock_guard guard(mutex_);
  listed_.merge(found);
}

Outcome Front::run(Profile profile, const std::vector<std::string>& command, bool shown) {
  profile.interceptor = &interceptor_;
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"})
    profile.environment[name] = kSandboxAuthority;
  declined_.clear();
  Outcome outcome = installation_.run_client(std::move(profile), command, shown);
  // Checked after a success too, since a client skips an optional package that it cannot download.
  std::vector<GatedArtifact> refused;
  refused.reserve(refused_.size());
  for (const JudgedArchive* archive : refused_) refused.push_back(archive->artifact);
  installation_.admit(refused);
  if (!refused_.empty()) installation_.refuse(refused_[0]->package(), "it has no archive that was scanned");
  if (!outcome.succeeded()) {
    for (const std::string& reason : declined_) outcome.output += fmt::format("\npkgward: {}", reason);
  }
  return outcome;
}

}  // namespace pkgward
