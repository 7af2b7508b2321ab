#include "analyzer/ecosystem/npm/dependencies.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "analyzer/ecosystem/files.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

enum class Origin : uint8_t { kRegistry, kGit, kUrl, kPath };

Origin origin_of(std::string_view requirement) {
  static const RE2 registry(R"((?i)^(?:npm|workspace|catalog|jsr):)");
  static const RE2 path(
      R"((?i)^(?:file:|link:|portal:|\.\.?(?:[/\\]|$)|~/|[/\\]|[a-z]:[/\\])|^[^:]*\.(?:tgz|tar\.gz|tar)$)");
  static const RE2 git(
      R"((?i)^(?:git[+:@]|ssh:|github:|gitlab:|bitbucket:|gist:|[^\s:/]+@[^\s:/]+:|[^\s:/]+/[^\s:/#]+(?:#|$))|\.git(?:#|$))");
  const std::string text(trim(requirement));
  if (text.find_first_of(":/\\t") == std::string::npos && !text.starts_with('.')) return Origin::kRegistry;
  if (RE2::PartialMatch(text, registry)) return Origin::kRegistry;
  if (RE2::PartialMatch(text, path)) return Origin::kPath;
  if (RE2::PartialMatch(text, git)) return Origin::kGit;
  if (contains(text, ":")) return Origin::kUrl;
  return contains(text, "/") ? Origin::kPath : Origin::kRegistry;
}

struct LockedDownload {
  std::string name;
  const Setting* source;
};

void collect_downloads(const Setting& entries, std::vector<LockedDownload>& downloads) {
  constexpr std::string_view kFolder = "node_modules/";
  for (const Setting& entry : entries.items) {
    const Setting& source = entry["resolved"] ? entry["resolved"] : entry["version"];
    const size_t folder = entry.key.rfind(kFolder);
    std::string name = folder == std::string::npos ? entry.key : entry.key.substr(folder + kFolder.size());
    if (entry["name"].is_text()) name = entry["name"].text;
    if (const std::string& version = entry["version"].text; version.starts_with("npm:")) {
      name = version.substr(4, version.rfind('@') - 4);
    }
    const Origin origin = origin_of(source.text);
    if (origin == Origin::kUrl || origin == Origin::kGit) downloads.push_back({std::move(name), &source});
    collect_downloads(entry["dependencies"], downloads);
  }
}

// The registry that a URL belongs to, if it has the form in which registries serve this package.
std::string_view registry_of(const LockedDownload& download) {
  const std::string_view url = download.source->text;
  const size_t tail = url.rfind("/" + download.name + "/-/");
  return tail == std::string_view::npos ? std::string_view() : url.substr(0, tail);
}

}  // namespace

std::vector<std::string> read_npm_dependencies(Draft& draft, const Document& manifest) {
  std::vector<std::pair<const char*, const char*>> fields = {
      {"dependencies", "runtime"}, {"optionalDependencies", "optional"}, {"peerDependencies", "peer"}};
  if (draft.surroundings.from_checkout) fields.emplace_back("devDependencies", "build");
  std::set<std::pair<std::string, std::string>> known;
  for (const Dependency& dependency : draft.manifest.dependencies)
    known.emplace(dependency.name, dependency.requirement);

  std::vector<std::string> linked;
  for (const auto& [field, role] : fields) {
    const Setting& group = manifest.root[field];
    for (const Setting& item : group.items) {
      // npm still accepts the old form, a list of "name@requirement".
      const size_t at = std::min(item.text.find_first_of("@ ", 1), item.text.size());
      const std::string name = group.is_table() ? item.key : item.text.substr(0, at);
      const std::string requirement =
          group.is_table() ? item.text : item.text.substr(std::min(at + 1, item.text.size()));
      if (!known.emplace(name, requirement).second) continue;
      draft.manifest.dependencies.push_back({name, requirement, role});
      const Origin origin = origin_of(requirement);
      if (origin == Origin::kGit) draft.observe("manifest.git-dependency", manifest.at(item), name, requirement);
      if (origin == Origin::kUrl) draft.observe("manifest.url-dependency", manifest.at(item), name, requirement);
      if (origin != Origin::kPath) continue;
      draft.observe("manifest.path-dependency", manifest.at(item), name, requirement);
      std::string folder = join_path(folder_of(manifest.path), trim(requirement.substr(requirement.find(':') + 1)));
      if (!files_in(draft.package, folder).empty()) linked.push_back(std::move(folder));
    }
  }
  return linked;
}

void read_shrinkwrap(Draft& draft) {
  const Document lock = read_document(draft.package.find("npm-shrinkwrap.json"), Format::kJson);
  if (lock.path.empty() || !draft.readable(lock)) return;
  std::vector<LockedDownload> downloads;
  collect_downloads(lock.root["packages"], downloads);
  collect_downloads(lock.root["dependencies"], downloads);

  // There is no list of trusted registries. An entry is reported if its registry is neither the package's own nor the
  // commonest in this file.
  const File packument{.content = draft.surroundings.registry_manifest,
                       .size = draft.surroundings.registry_manifest.size()};
  const Document published = read_document(&packument, Format::kJson);
  const std::string_view own = registry_of({draft.manifest.name, &published.root["dist"]["tarball"]});
  std::map<std::string_view, size_t> counts;
  for (const LockedDownload& download : downloads) ++counts[registry_of(download)];
  const auto commonest = std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  const std::string_view usual = commonest == counts.end() ? "" : commonest->first;

  draft.observe("manifest.shrinkwrap", {lock.path}, lock.path, std::string(usual));
  for (const LockedDownload& download : downloads) {
    const std::string_view registry = registry_of(download);
    if (registry.empty() || (registry != usual && registry != own)) {
      draft.observe("manifest.shrinkwrap-url", lock.at(*download.source), download.name, download.source->text);
    }
  }
}

}  // namespace pkgward
