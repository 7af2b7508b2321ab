#include <re2/re2.h>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/ecosystem/pypi/layout.h"
#include "analyzer/ecosystem/pypi/read.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Only a marker that cannot hold without an extra makes a requirement optional.
bool needs_an_extra(const std::string& marker) {
  static const RE2 only_extra(
      R"(^\s*(?:(?:\([^()]*\)|[\w.]+\s*[<>=!~]+\s*['"][\w.*-]*['"])\s+and\s+)*extra\s*==\s*['"][\w.-]+['"]\s*$)");
  return contains(marker, "extra") && RE2::PartialMatch(marker, only_extra);
}

class Requirements {
 public:
  explicit Requirements(Draft& draft) : draft_(draft) {}

  // `text` is a requirement as in PEP 508.
  void add(std::string_view text, std::string role, const Location& where) {
    text = trim(text);
    if (text.empty() || text.starts_with('#')) return;
    const bool has_url =
        contains(text.substr(0, text.find(';')), "@") || contains(text.substr(0, text.find(';')), "://");
    const size_t marker = std::min(has_url ? text.find(" ;") : text.find(';'), text.size());
    if (marker < text.size() && needs_an_extra(std::string(text.substr(text.find(';', marker) + 1)))) role = "optional";
    const std::string name(text.substr(0, text.find_first_of(" \t[(<>=!~@;")));
    const size_t start = has_url && contains(text, "@") ? text.find('@') + 1 : std::min(name.size(), marker);
    const std::string requirement(trim(text.substr(start, marker - start)));
    if (!known_.emplace(name, requirement, role).second) return;
    if (has_url) {
      const char* kind = requirement.starts_with("git+") ? "manifest.git-dependency" : "manifest.url-dependency";
      draft_.observe(role == "optional" ? "manifest.extra-url-dependency" : kind, where, name, requirement);
    }
    draft_.manifest.dependencies.push_back({name, requirement, std::move(role)});
  }

  void add_all(const Document& document, const Setting& setting, const char* role) {
    for (const Setting* item : setting.texts()) {
      for (const std::string_view line : lines_of(item->text)) add(line, role, document.at(*item));
    }
  }

 private:
  Draft& draft_;
  std::set<std::tuple<std::string, std::string, std::string>> known_;
};

void read_python_dependencies(Draft& draft, const PythonLayout& layout) {
  Requirements requirements(draft);
  requirements.add_all(layout.metadata, layout.metadata.root["requires-dist"], "runtime");
  // An sdist's PKG-INFO is only a claim: the build makes the metadata anew from these.
  const Setting& project = layout.pyproject.root["project"];
  requirements.add_all(layout.pyproject, project["dependencies"], "runtime");
  requirements.add_all(layout.pyproject, project["optional-dependencies"], "optional");
  requirements.add_all(layout.pyproject, layout.pyproject.root["build-system"]["requires"], "build");
  requirements.add_all(layout.setup_cfg, layout.setup_cfg.root["options"]["install_requires"], "runtime");
  requirements.add_all(layout.setup_cfg, layout.setup_cfg.root["options"]["setup_requires"], "build");
  for (const Setting& item : layout.pyproject.root["tool"]["poetry"]["dependencies"].items) {
    const char* role = item["optional"] ? "optional" : "runtime";
    if (item["url"]) requirements.add(item.key + " @ " + item["url"].text, role, layout.pyproject.at(item));
    if (item["git"]) requirements.add(item.key + " @ git+" + item["git"].text, role, layout.pyproject.at(item));
  }
}

}  // namespace

void read_python_metadata(Draft& draft, const PythonLayout& layout) {
  for (const Document* document : {&layout.metadata, &layout.pyproject, &layout.setup_cfg}) draft.readable(*document);
  const Setting& project = layout.pyproject.root["project"];
  Manifest& manifest = draft.manifest;
  manifest.name = layout.project_name();
  for (const std::string* version : {&layout.header("version"), &project["version"].text,
                                     &layout.pyproject.root["tool"]["poetry"]["version"].text}) {
    if (manifest.version.empty()) manifest.version = *version;
  }
  for (const Setting* urls :
       {&layout.metadata.root["home-page"], &layout.metadata.root["download-url"], &layout.metadata.root["project-url"],
        &project["urls"], &layout.setup_cfg.root["metadata"]["url"]}) {
    for (const Setting* labelled : urls->texts()) {
      const std::string url(trim(std::string_view(labelled->text).substr(labelled->text.find(',') + 1)));
      if (contains(url, "://")) manifest.own_urls.push_back(url);
    }
  }
  read_python_dependencies(draft, layout);
}

}  // namespace pkgward
