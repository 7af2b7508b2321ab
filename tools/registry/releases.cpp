#include "tools/registry/releases.h"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/base/npm_range.h"
#include "tools/base/url.h"
#include "tools/base/version.h"
#include "tools/lockfile/lockfile.h"
#include "tools/registry/config.h"
#include "tools/registry/python_files.h"

namespace pkgward {
namespace {

using RegistryJson = nlohmann::json;
constexpr int kDeepestRegistryJson = 100;

const RegistryJson& member_of(const RegistryJson& object, const std::string& key) {
  static const RegistryJson absent;
  const auto found = object.find(key);
  return found != object.end() ? *found : absent;
}

// `wanted` is asked for each key of "versions", since a packument may hold thousands of them.
RegistryJson parse_registry_json(const HttpResponse& response, const std::function<bool(const std::string&)>& wanted) {
  bool in_versions = false;
  const auto filter = [&](int depth, const std::string& key) {
    if (depth == 1) in_versions = key == "versions";
    return depth != 2 || !in_versions || wanted(key);
  };
  RegistryJson json = parse_bounded_json(response.body, kDeepestRegistryJson, redacted(response.url), filter);
  if (!json.is_object()) throw Error("{} did not answer with a JSON object", redacted(response.url));
  return json;
}

std::string html_unescaped(std::string text) {
  for (const auto& [entity, character] :
       std::initializer_list<std::pair<std::string_view, std::string_view>>{{"&lt;", "<"},
                                                                            {"&gt;", ">"},
                                                                            {"&quot;", "\""},
                                                                            {"&#39;", "'"},
                                                                            {"&#x27;", "'"},
                                                                            {"&#43;", "+"},
                                                                            {"&#61;", "="},
                                                                            {"&amp;", "&"}}) {
    text = replace_all(text, entity, character);
  }
  return text;
}

std::vector<Release> files_in_html(const HttpResponse& page) {
  static const RE2 tag(R"re((?is)<(a|base)\s((?:[^>"']|"[^"]*"|'[^']*')*)>)re");
  static const RE2 attribute(R"re(([\w-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?)re");
  std::vector<Release> files;
  std::string base = page.url;
  re2::StringPiece rest(page.body);
  std::string name;
  for (re2::StringPiece attributes; RE2::FindAndConsume(&rest, tag, &name, &attributes);) {
    Release file;
    std::array<std::string, 4> parts;
    while (RE2::FindAndConsume(&attributes, attribute, parts.data(), &parts[1], &parts[2], &parts[3])) {
      const std::string key = lowercase(parts[0]);
      const std::string value = html_unescaped(parts[1] + parts[2] + parts[3]);
      if (key == "href") file.url = resolve_url(base, value);
      if (key == "data-requires-python") file.requires_python = value;
      if (key == "data-upload-time") file.published = value;
      if (key == "data-yanked") std::tie(file.yanked, file.yank_reason) = std::pair(true, value);
      if ((key == "data-core-metadata" || key == "data-dist-info-metadata") && value != "false") {
        file.has_metadata = true;
        if (value.starts_with("sha256=")) file.metadata_sha256 = lowercase(value.substr(value.find('=') + 1));
      }
      if (key == "data-provenance") file.has_provenance = true;
    }
    if (lowercase(name) == "base" && !file.url.empty()) base = file.url;
    const Url url(file.url);
    file.filename = url.filename();
    if (is_known_algorithm(url.fragment.substr(0, url.fragment.find('=')))) file.hashes = {parse_hash(url.fragment)};
    files.push_back(std::move(file));
  }
  return files;
}

std::vector<Release> files_in_json(const HttpResponse& page) {
  const RegistryJson json = parse_registry_json(page, [](const std::string&) { return false; });
  std::vector<Release> files;
  for (const RegistryJson& entry : member_of(json, "files")) {
    const RegistryJson& yanked = member_of(entry, "yanked");
    Release file{.url = resolve_url(page.url, text_member(entry, "url")),
                 .published = text_member(entry, "upload-time"),
                 .requires_python = text_member(entry, "requires-python"),
                 .yanked = yanked.is_string() || yanked == true,
                 .has_provenance = member_of(entry, "provenance").is_string()};
    file.yank_reason = text_member(entry, "yanked");
    const RegistryJson& metadata =
        member_of(entry, entry.contains("core-metadata") ? "core-metadata" : "dist-info-metadata");
    file.has_metadata = metadata.is_object() || metadata == true;
    file.metadata_sha256 = lowercase(text_member(metadata, "sha256"));
    // pip goes by the URL, whatever "filename" says.
    file.filename = Url(file.url).filename();
    for (const auto& hash : member_of(entry, "hashes").items()) {
      if (is_known_algorithm(hash.key()) && hash.value().is_string()) {
        file.hashes.push_back(make_hash(hash.key(), hash.value().get<std::string>()));
      }
    }
    files.push_back(std::move(file));
  }
  return files;
}

// As npm chooses: the latest tag if it fits, or else the highest version that is not deprecated, or else the highest.
std::string version_in_range(const HttpResponse& packument, const RegistryJson& outline,
                             std::vector<std::string> versions, const NpmRange& range) {
  std::erase_if(versions, [&](const std::string& version) { return !range.holds(version); });
  if (versions.empty()) return "";
  const std::set<std::string> fitting(versions.begin(), versions.end());
  const RegistryJson json =
      parse_registry_json(packument, [&](const std::string& key) { return fitting.contains(key); });
  const std::string latest = text_member(member_of(outline, "dist-tags"), "latest");
  const auto rank = [&](const std::string& version) {
    const bool is_current = text_member(member_of(member_of(json, "versions"), version), "deprecated").empty();
    return std::pair(is_current, is_current && version == latest);
  };
  return std::ranges::max(versions, [&](const std::string& a, const std::string& b) {
    return rank(a) != rank(b) ? rank(a) < rank(b) : std::is_lt(compare_versions(Ecosystem::kNpm, a, b));
  });
}

}  // namespace

bool is_not_found(const Error& error) {
  const auto* failure = dynamic_cast<const HttpError*>(&error);
  return failure != nullptr ? failure->status() == 404 || failure->status() == 410
                            : dynamic_cast<const NotListed*>(&error) != nullptr;
}

std::string packument_url(std::string_view registry, std::string_view name) {
  static const RE2 valid(R"((@[\w.~!*'()-]+/)?[\w~!*'()-][\w.~!*'()-]*)");
  if (!RE2::FullMatch(std::string(name), valid)) throw Error("'{}' is not an npm package name", name);
  return with_final_slash(registry) + replace_all(name, "/", "%2f");
}

HttpRequest packument_request(std::string_view registry, std::string_view name) {
  // The abbreviated form has neither scripts nor times.
  return {.url = packument_url(registry, name), .accept = "application/json", .compressed = true};
}

Release release_in_manifest(nlohmann::json manifest, const std::string& version, const std::string& page_url) {
  if (!manifest.is_object()) throw Error("{} has no version {}", redacted(page_url), version);
  const RegistryJson& dist = member_of(manifest, "dist");
  if (text_member(dist, "tarball").empty()) throw Error("{} names no tarball for {}", redacted(page_url), version);
  Release release{.version = version, .url = resolve_url(page_url, text_member(dist, "tarball"))};
  release.filename = Url(release.url).filename();
  release.hashes = strongest(parse_integrity(text_member(dist, "integrity")));
  if (release.hashes.empty() && !text_member(dist, "shasum").empty()) {
    release.hashes = {make_hash("sha1", text_member(dist, "shasum"))};
  }
  // These change without a new release, and would invalidate the stored verdict.
  for (const char* field : {"dist", "readme", "maintainers", "contributors", "deprecated", "_npmOperationalInternal"}) {
    manifest.erase(field);
  }
  release.manifest = manifest.dump();
  return release;
}

Release release_in_packument(const HttpResponse& packument, const std::string& version) {
  std::vector<std::string> versions;
  const auto parse = [&](const std::string& kept) {
    return parse_registry_json(packument, [&](const std::string& key) { return versions.emplace_back(key) == kept; });
  };
  RegistryJson json = parse(version);
  if (!member_of(json, "versions").is_object() && !member_of(json, "time").contains("unpublished")) {
    throw Error("{} did not answer with a packument", redacted(packument.url));
  }
  std::string meant = version;
  if (!member_of(json, "versions").contains(version)) {
    meant = text_member(member_of(json, "dist-tags"), version);
    if (meant.empty()) meant = version_in_range(packument, json, versions, NpmRange(version));
    if (meant.empty()) {
      // A pkgward mirror says why it hides one.
      const std::string reason = text_member(member_of(member_of(json, "policyRestrictions"), "reasons"), version);
      throw NotListed("{} has no version {}{}", redacted(packument.url), version,
                      reason.empty() ? "" : " (" + printable(reason) + ")");
    }
    json = parse(meant);
  }
  Release release = release_in_manifest(member_of(member_of(json, "versions"), meant), meant, packument.url);
  release.published = text_member(member_of(json, "time"), meant);
  return release;
}

Release fetch_npm_release(HttpClient& http, std::string_view registry, std::string_view name,
                          const std::string& version) {
  return release_in_packument(http.get(packument_request(registry, name)), version);
}

std::vector<Release> releases_in_index(const HttpResponse& page, std::string_view name) {
  std::vector<Release> files = contains(page.content_type, "json") ? files_in_json(page) : files_in_html(page);
  for (Release& file : files) {
    file.version = version_in_filename(file.filename, name);
    file.index = redacted(page.url);
    file.url.resize(std::min(file.url.find('#'), file.url.size()));
  }
  // Only a local page may make us read a local file.
  const bool is_local = page.url.starts_with("file:");
  std::erase_if(files, [&](const Release& file) {
    return file.version.empty() || !(Url(file.url).is_http() || (is_local && file.url.starts_with("file:")));
  });
  return files;
}

HttpRequest index_request(const std::string& page_url) {
  return {.url = page_url, .accept = "application/vnd.pypi.simple.v1+json, text/html;q=0.1", .compressed = true};
}

std::vector<Release> fetch_python_releases(HttpClient& http, const std::string& page_url, std::string_view name) {
  return releases_in_index(http.get(index_request(page_url)), name);
}

}  // namespace pkgward
