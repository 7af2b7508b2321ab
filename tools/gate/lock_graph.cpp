#include "tools/gate/lock_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/base/version.h"

namespace pkgward {
namespace {

constexpr size_t kMostDependentsShown = 20;
constexpr size_t kLongestChainShown = 50;
constexpr size_t kMostNearNames = 16;
constexpr size_t kLongestNpmName = 214;

// The name without punctuation, and each form of it with one letter dropped. Names one typo apart share a form.
std::set<std::string> near_forms(std::string_view name) {
  std::string letters = lowercase(name.substr(0, kLongestNpmName));
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == '.' || c == '@' || c == '/'; });
  std::set<std::string> forms = {letters};
  for (size_t i = 0; i < letters.size(); ++i) forms.insert(std::string(letters).erase(i, 1));
  return forms;
}

std::string locked_identity(const Lockfile& lock, const LockedPackage& package) {
  std::string read_as = fmt::format("{} {} {}", package.label(), package.subfolder, package.configures_client);
  std::set<std::string> hashes;
  for (const Hash& hash : package.hashes) hashes.insert(hash.hex);
  for (const LockedFile& file : package.files) {
    hashes.insert(file.hashes.empty() ? file.name + file.url : file.hashes[0].hex);
  }
  for (const auto* table : {&package.scripts, &package.commands}) {
    for (const auto& [name, value] : *table) read_as += fmt::format("\n{} {}", name, value);
  }
  for (const LockedPackage& claimed : package.bundled)
    read_as += fmt::format("\n{} {}", claimed.label(), claimed.install_paths.at(0));
  // The location counts as well as the hash: npm checks no hash for a git URL, and a new host would see every install.
  if (!hashes.empty()) return fmt::format("{}\n{}\n{}", read_as, package.location, join(hashes, " "));
  // A local package has no hash, so it always counts as changed.
  if (package.source == SourceKind::kFile || package.source == SourceKind::kFolder) return "";
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", read_as, package.location, package.registry, lock.index,
                     join(lock.extra_indexes, " "), join(lock.find_links, " "));
}

}  // namespace

std::vector<std::string> locked_urls(const LockedPackage& package) {
  std::vector<std::string> urls;
  if (package.source != SourceKind::kRegistry) return urls;
  if (!package.location.empty()) urls.push_back(package.location);
  for (const LockedFile& file : package.files) {
    if (Url(file.url).is_http()) urls.push_back(file.url);
  }
  return urls;
}

LockGraph::LockGraph(const Lockfile& lock)
    : lock_(lock), dependents_(lock.packages.size()), parents_(lock.packages.size()) {
  std::vector<size_t> queue;
  std::vector<bool> reached(lock.packages.size());
  std::map<std::string, size_t> hosts;
  for (size_t i = 0; i < lock.packages.size(); ++i) {
    const LockedPackage& package = lock.packages[i];
    parents_[i] = i;
    reached[i] = package.direct;
    if (package.direct) queue.push_back(i);
    for (const size_t dependency : package.dependencies) dependents_[dependency].push_back(i);
    if (const auto urls = locked_urls(package); !urls.empty()) ++hosts[Url(urls[0]).host];
    if (package.name.empty() || !names_.insert(package.name).second || package.ecosystem != Ecosystem::kNpm) continue;
    for (const std::string& form : near_forms(package.name)) {
      if (auto& names = near_names_[form]; names.size() < kMostNearNames) names.push_back(package.name);
    }
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const size_t dependency : lock.packages[queue[next]].dependencies) {
      if (reached[dependency]) continue;
      reached[dependency] = true;
      parents_[dependency] = queue[next];
      queue.push_back(dependency);
    }
  }
  if (!hosts.empty())
    usual_host_ = std::ranges::max_element(hosts, {}, [](const auto& host) { return host.second; })->first;
}

Origin LockGraph::origin_of(size_t package) const {
  Origin origin{.file = lock_.packages[package].file, .line = lock_.packages[package].line};
  for (size_t at = package; parents_[at] != at && origin.chain.size() < kLongestChainShown; at = parents_[at]) {
    origin.chain.push_back(lock_.packages[parents_[at]].label());
  }
  std::ranges::reverse(origin.chain);
  for (const size_t dependent : dependents_[package]) {
    if (origin.dependents.size() < kMostDependentsShown) origin.dependents.push_back(lock_.packages[dependent].label());
  }
  return origin;
}

std::vector<std::string> LockGraph::siblings_of(size_t package) const {
  const LockedPackage& own = lock_.packages[package];
  std::set<std::string_view> names;
  if (own.ecosystem == Ecosystem::kPypi) {
    // Python packages share one folder, where a wheel can overwrite any of the others.
    names.insert(names_.begin(), names_.end());
  } else if (!own.name.empty()) {
    for (const std::string& form : near_forms(own.name)) {
      if (const auto near = near_names_.find(form); near != near_names_.end())
        names.insert(near->second.begin(), near->second.end());
    }
  }
  names.erase(own.name);
  return {names.begin(), names.end()};
}

std::vector<LockChange> changes_in(const Lockfile& lock, const Lockfile* base) {
  TextSet known;
  TextMap<std::vector<size_t>> earlier;
  for (size_t i = 0; base != nullptr && i < base->packages.size(); ++i) {
    const LockedPackage& package = base->packages[i];
    known.insert(locked_identity(*base, package));
    const bool fetchable = package.source == SourceKind::kRegistry || package.source == SourceKind::kUrl;
    if (fetchable && !package.name.empty()) earlier[package.name].push_back(i);
  }
  known.erase("");
  std::vector<LockChange> changes;
  for (size_t i = 0; i < lock.packages.size(); ++i) {
    const LockedPackage& package = lock.packages[i];
    if (package.source == SourceKind::kWorkspace || (base != nullptr && known.contains(locked_identity(lock, package))))
      continue;
    LockChange& change = changes.emplace_back(LockChange{i});
    const auto versions = earlier.find(package.name);
    if (versions == earlier.end()) continue;
    // The nearest version below, or else the lowest.
    const auto is_older = [&](const std::string& a, const std::string& b) {
      return std::is_lt(compare_versions(package.ecosystem, a, b));
    };
    std::ranges::sort(versions->second, is_older,
                      [&](size_t old) -> const std::string& { return base->packages[old].version; });
    for (const size_t old : versions->second) {
      if (!change.replaces || !is_older(package.version, base->packages[old].version)) change.replaces = old;
    }
  }
  return changes;
}

}  // namespace pkgward
