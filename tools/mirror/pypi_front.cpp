#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/routes.h"

namespace pkgward {
namespace {

constexpr const char* kSimpleJsonType = "application/vnd.pypi.simple.v1+json";

// Separate metadata files are not advertised, since their bytes would reach an installer unscanned.
struct IndexedFile {
  Release release;
  std::string url;
  std::string objection;
};

std::string html_attribute(std::string_view name, std::string_view value) {
  std::string text = replace_all(printable(value), "&", "&amp;");
  text = replace_all(replace_all(replace_all(text, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
  return fmt::format(R"( {}="{}")", name, text);
}

Reply html_index(const std::string& name, const std::vector<IndexedFile>& files) {
  std::string page = fmt::format(
      "<!DOCTYPE html>\n<html><head><meta name=\"pypi:repository-version\" content=\"1.0\">"
      "<title>Links for {}</title></head><body>\n",
      name);
  for (const auto& [release, url, objection] : files) {
    std::string fragment;
    for (const Hash& hash : release.hashes) {
      if (fragment.empty() || hash.algorithm == "sha256") fragment = "#" + hash.algorithm + "=" + hash.hex;
    }
    page += "<a" + html_attribute("href", url + fragment);
    if (!release.requires_python.empty()) page += html_attribute("data-requires-python", release.requires_python);
    if (!release.published.empty()) page += html_attribute("data-upload-time", release.published);
    if (release.yanked || !objection.empty()) page += html_attribute("data-yanked", objection);
    page += ">" + release.filename + "</a><br>\n";  // sighting_at() lets no markup into a file's name
  }
  return {.content_type = "text/html; charset=utf-8", .body = page + "</body></html>\n"};
}

Reply json_index(const std::string& name, const std::vector<IndexedFile>& files) {
  nlohmann::ordered_json entries = nlohmann::ordered_json::array();
  for (const auto& [release, url, objection] : files) {
    nlohmann::ordered_json entry = {{"filename", release.filename},
                                    {"url", url},
                                    {"hashes", nlohmann::ordered_json::object()},
                                    {"yanked", release.yanked}};
    for (const Hash& hash : release.hashes) entry["hashes"][hash.algorithm] = hash.hex;
    if (!release.requires_python.empty()) entry["requires-python"] = release.requires_python;
    if (!release.published.empty()) entry["upload-time"] = release.published;
    if (!objection.empty()) entry["yanked"] = objection;
    entries.push_back(std::move(entry));
  }
  return {.content_type = kSimpleJsonType,
          .body = json_text({{"meta", {{"api-version", "1.0"}}}, {"name", name}, {"files", entries}})};
}

}  // namespace

Reply get_python_index(IncomingCall& call) {
  const bool is_folder = call.rest.ends_with('/');
  const std::string name = canonical_name(call.rest.substr(0, call.rest.size() - (is_folder ? 1 : 0)));
  if (name.empty()) throw Problem(404, "the front lists no projects: ask for one by name");
  std::vector<IndexedFile> files;
  std::vector<Sighting> releases;
  std::set<std::string> listed_names;
  for (Release& release : call.admission.upstreams.python_files(name)) {
    // Of two files with one name, the front fetches the first.
    if (!listed_names.insert(release.filename).second) continue;
    try {
      releases.push_back(sighting_of(Ecosystem::kPypi, name, release));
    } catch (const Problem&) {
      continue;  // it could not be fetched through the front
    }
    std::string url = fmt::format("{}../files/{}/{}", is_folder ? "../" : "", name, uri_path(release.filename));
    files.push_back({std::move(release), std::move(url)});
  }
  // Resolvers pass over a yanked file. Only a pin still asks for it, and is then told why it is refused.
  const std::vector<std::string> objections = call.admission.objections_to(releases);
  for (size_t i = 0; i < files.size(); ++i) {
    if (!objections[i].empty()) files[i].objection = "pkgward: " + for_terminal(objections[i]);
  }
  const std::string_view accept = call.request.header("Accept");
  const bool wants_json = contains(accept, kSimpleJsonType) || contains(accept, "simple.latest+json");
  Reply reply = wants_json ? json_index(name, files) : html_index(name, files);
  reply.headers.emplace_back("Vary", "Accept");
  return reply;
}

Reply get_python_file(IncomingCall& call) {
  const size_t slash = std::min(call.rest.find('/'), call.rest.size());
  return artifact_reply(call, sighting_at(Ecosystem::kPypi, canonical_name(call.rest.substr(0, slash)),
                                          call.rest.substr(std::min(slash + 1, call.rest.size()))));
}

}  // namespace pkgward
