#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"
#include "tools/base/html.h"
#include "tools/base/version.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/resolution.h"
#include "tools/registry/python_files.h"

namespace pkgward {
namespace {

constexpr const char* kSimpleJsonType = "application/vnd.pypi.simple.v1+json";
constexpr std::string_view kMetadataSuffix = ".metadata";

struct IndexedFile {
  Release release;
  std::string url;
};

std::string html_attribute(std::string_view name, std::string_view value) {
  return fmt::format(R"( {}="{}")", name, replace_all(html_text(value), "\"", "&quot;"));
}

Reply html_index(const std::string& name, const std::vector<IndexedFile>& files) {
  std::string page = fmt::format(
      "<!DOCTYPE html>\n<html><head><meta name=\"pypi:repository-version\" content=\"1.0\">"
      "<title>Links for {}</title></head><body>\n",
      name);
  for (const auto& [release, url] : files) {
    std::string fragment;
    for (const Hash& hash : release.hashes) {
      if (fragment.empty() || hash.algorithm == "sha256") fragment = "#" + hash.algorithm + "=" + hash.hex;
    }
    page += "<a" + html_attribute("href", url + fragment);
    if (!release.requires_python.empty()) page += html_attribute("data-requires-python", release.requires_python);
    if (!release.published.empty()) page += html_attribute("data-upload-time", release.published);
    if (release.yanked) page += html_attribute("data-yanked", release.yank_reason);
    if (release.has_metadata) {
      page += html_attribute("data-core-metadata",
                             release.metadata_sha256.empty() ? "true" : "sha256=" + release.metadata_sha256);
    }
    page += ">" + release.filename + "</a><br>\n";  // sighting_at() lets no markup into a file's name
  }
  return {.content_type = "text/html; charset=utf-8", .body = page + "</body></html>\n"};
}

Reply json_index(const std::string& name, const std::vector<IndexedFile>& files) {
  nlohmann::ordered_json entries = nlohmann::ordered_json::array();
  for (const auto& [release, url] : files) {
    nlohmann::ordered_json entry = {{"filename", release.filename},
                                    {"url", url},
                                    {"hashes", nlohmann::ordered_json::object()},
                                    {"yanked", release.yanked}};
    for (const Hash& hash : release.hashes) entry["hashes"][hash.algorithm] = hash.hex;
    if (!release.requires_python.empty()) entry["requires-python"] = release.requires_python;
    if (!release.published.empty()) entry["upload-time"] = release.published;
    if (release.yanked && !release.yank_reason.empty()) entry["yanked"] = for_terminal(release.yank_reason);
    if (release.has_metadata) entry["core-metadata"] = true;
    if (release.has_metadata && !release.metadata_sha256.empty()) {
      entry["core-metadata"] = {{"sha256", release.metadata_sha256}};
    }
    entries.push_back(std::move(entry));
  }
  return {.content_type = kSimpleJsonType,
          .body = json_text({{"meta", {{"api-version", "1.0"}}}, {"name", name}, {"files", entries}})};
}

// The files that a resolver would try in order: newest release first, wheels before the sdist. The list ends at a
// release with a platform-specific wheel, since a request does not say which platform it is for.
std::vector<size_t> line_of(const std::vector<IndexedFile>& files) {
  std::vector<size_t> line(files.size());
  std::iota(line.begin(), line.end(), 0);
  std::erase_if(line,
                [&](size_t i) { return files[i].release.yanked || is_python_prerelease(files[i].release.version); });
  std::map<std::string, std::vector<size_t>> by_version;
  for (const size_t i : line) by_version[files[i].release.version].push_back(i);
  std::vector<std::string> versions;
  for (const auto& [version, positions] : by_version) versions.push_back(version);
  std::ranges::stable_sort(versions, [](const std::string& a, const std::string& b) {
    return std::is_gt(compare_versions(Ecosystem::kPypi, a, b));
  });
  line.clear();
  for (const std::string& version : versions) {
    std::vector<size_t>& positions = by_version[version];
    const auto is_wheel = [&](size_t i) { return is_wheel_name(files[i].release.filename); };
    const auto is_for_platform = [&](size_t i) {
      return is_wheel(i) && !files[i].release.filename.ends_with("-any.whl");
    };
    if (std::ranges::any_of(positions, is_for_platform)) break;
    std::ranges::stable_partition(positions, is_wheel);
    line.insert(line.end(), positions.begin(), positions.end());
  }
  return line;
}

// Throws if the metadata file has a URL dependency that the scanned wheel lacks: installing it would bypass the front.
void check_url_dependencies(const std::string& metadata, const Ruling& ruling) {
  static const RE2 by_url(R"((?im)^requires-dist:[^@\n]*@\s*(\S*))", RE2::Latin1);
  std::string head = replace_all(replace_all(metadata, "\r\n", "\n"), "\r", "\n");
  head.resize(std::min(head.find("\n\n"), head.size()));
  head = replace_all(replace_all(head, "\n ", " "), "\n\t", " ");
  std::set<std::string> scanned;
  const nlohmann::json report = nlohmann::json::parse(ruling.json);
  for (const nlohmann::json& dependency : report["dependencies"]) {
    for (const std::string_view word : split(dependency.get_ref<const std::string&>(), ' ')) {
      scanned.emplace(word.substr(word.starts_with('@') ? 1 : 0));
    }
  }
  re2::StringPiece rest(head);
  for (std::string url; RE2::FindAndConsume(&rest, by_url, &url);) {
    if (!scanned.contains(url)) throw Problem(502, "the upstream's metadata file names a URL that the wheel does not");
  }
}

// Serves a PEP 658 metadata file, only for a wheel that passes.
Reply metadata_reply(IncomingCall& call, const Sighting& wheel) {
  const Release release = call.admission.upstreams.release_at(wheel);
  if (!release.has_metadata || !is_wheel_name(wheel.filename)) {
    throw Problem(404, "the upstream has no metadata file for " + wheel.filename);
  }
  Admission::Answer answer;
  if (std::optional<Reply> refusal = refusal_of(call, wheel, answer)) return std::move(*refusal);
  std::string url = release.url;
  url.insert(std::min(url.find('?'), url.size()), kMetadataSuffix);
  std::string metadata = call.admission.upstreams.ask({.url = url});
  if (!release.metadata_sha256.empty() && sha256_hex(metadata) != release.metadata_sha256) {
    throw Problem(502, "hash mismatch in the upstream's metadata file for " + wheel.filename);
  }
  check_url_dependencies(metadata, *answer.ruling);
  return {.content_type = "application/octet-stream", .body = std::move(metadata)};
}

}  // namespace

Reply get_python_index(IncomingCall& call) {
  const bool is_folder = call.rest.ends_with('/');
  const std::string name = canonical_name(call.rest.substr(0, call.rest.size() - (is_folder ? 1 : 0)));
  if (name.empty()) throw Problem(404, "the front lists no projects: ask for one by name");
  std::vector<IndexedFile> files;
  std::vector<Sighting> releases;
  std::set<std::string> listed_names;
  const auto page = call.admission.upstreams.page(Ecosystem::kPypi, name);
  for (Release& release : Upstreams::python_files(*page, name)) {
    // Of two files with one name, the front fetches the first.
    if (!listed_names.insert(release.filename).second) continue;
    try {
      releases.push_back(sighting_of(Ecosystem::kPypi, name, release));
    } catch (const Problem&) {
      continue;  // it could not be fetched through the front
    }
    std::string url = fmt::format("{}../files/{}/{}", is_folder ? "../" : "", name, uri_path(release.filename));
    // Metadata files are not cached, and an sdist's is only a claim.
    release.has_metadata = release.has_metadata && !page->is_stale && is_wheel_name(release.filename);
    files.push_back({std::move(release), std::move(url)});
  }
  // Refused files are marked as yanked, so resolvers skip them. Only a pin still requests one, and gets the reason.
  Resolution resolution(call, std::move(releases), page->is_stale);
  resolution.add_line(line_of(files));
  resolution.judge_ahead();
  const std::vector<std::string> objections = resolution.hide();
  for (size_t i = 0; i < files.size(); ++i) {
    if (objections[i].empty()) continue;
    files[i].release.yanked = true;
    files[i].release.yank_reason = "pkgward: " + objections[i];
  }
  const std::string_view accept = call.request.header("Accept");
  const bool wants_json = contains(accept, kSimpleJsonType) || contains(accept, "simple.latest+json");
  Reply reply = wants_json ? json_index(name, files) : html_index(name, files);
  reply.headers.emplace_back("Vary", "Accept");
  return noting_staleness(call, *page, std::move(reply));
}

Reply get_python_file(IncomingCall& call) {
  const size_t slash = std::min(call.rest.find('/'), call.rest.size());
  const std::string name = canonical_name(call.rest.substr(0, slash));
  const std::string file = call.rest.substr(std::min(slash + 1, call.rest.size()));
  if (!file.ends_with(kMetadataSuffix)) return artifact_reply(call, sighting_at(Ecosystem::kPypi, name, file));
  return metadata_reply(call,
                        sighting_at(Ecosystem::kPypi, name, file.substr(0, file.size() - kMetadataSuffix.size())));
}

}  // namespace pkgward
