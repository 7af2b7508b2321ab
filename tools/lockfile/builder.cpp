#include "tools/lockfile/builder.h"

#include <algorithm>

#include "tools/base/npm_range.h"

namespace pkgward {
namespace {

std::string artifact_identity(const LockedPackage& package) {
  std::string identity =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", static_cast<int>(package.source), package.name, package.version,
                  package.specifier, package.location, package.registry, package.marker);
  identity += "\n" + package.subfolder;
  for (const auto* table : {&package.scripts, &package.commands}) {
    for (const auto& [name, value] : *table) identity += fmt::format("\n{} {}", name, value);
  }
  for (const Hash& hash : package.hashes) identity += "\n" + hash.hex;
  for (const LockedFile& file : package.files) {
    identity += "\n" + file.name + "\n" + file.url;
    for (const Hash& hash : file.hashes) identity += "\n" + hash.hex;
  }
  return identity;
}

}  // namespace

void LockBuilder::insert(const std::string& key, uint32_t line, LockedPackage package) {
  if (package.source == SourceKind::kRegistry && package.name.empty()) throw Error("an entry has no name");
  if (package.source == SourceKind::kRegistry && package.ecosystem == Ecosystem::kNpm && package.version.empty() &&
      package.location.empty()) {
    throw Error("{} has no version", package.name);
  }
  if (package.file.empty()) package.file = lock_.path;
  package.line = line;
  const auto [place, is_new] = artifacts_.try_emplace(artifact_identity(package), lock_.packages.size());
  keys_[key].push_back(place->second);
  if (is_new) {
    lock_.packages.push_back(std::move(package));
    return;
  }
  LockedPackage& first = lock_.packages[place->second];
  first.direct = first.direct || package.direct;
  std::ranges::move(package.extras, std::back_inserter(first.extras));
  std::ranges::move(package.install_paths, std::back_inserter(first.install_paths));
}

void LockBuilder::alias(const std::string& key, const std::string& known) {
  if (has(known) && !has(key)) keys_.emplace(key, keys_.at(known));
}

void LockBuilder::require(const std::string& from, const std::string& to, Want want) {
  depend(from, to);
  requirements_.push_back({from, to, std::move(want)});
}

void LockBuilder::insist(const std::string& from, const std::string& to, const DocumentNode& edge) {
  if (!has(to))
    throw LineFault{edge.line,
                    edge.key + " has no entry, so the client would resolve the project anew; let it repair the file"};
  depend(from, to);
}

std::vector<size_t> LockBuilder::packages_at(std::string_view key) const {
  const auto found = keys_.find(key);
  return found != keys_.end() ? found->second : std::vector<size_t>();
}

void LockBuilder::link() {
  for (Requirement& required : requirements_) {
    const NpmRange range(registry_request(required.want.name, required.want.range).second);
    const auto meets_it = [&](size_t index) {
      const LockedPackage& package = lock_.packages[index];
      return package.source != SourceKind::kRegistry || package.version.empty() || required.want.peer ||
             !range.is_valid() || range.holds(package.version, true);
    };
    if (std::ranges::any_of(packages_at(required.to), meets_it)) continue;
    for (const size_t from : packages_at(required.from)) {
      // check_npm_project reads a workspace's dependencies from its package.json instead.
      if (lock_.packages[from].source == SourceKind::kWorkspace) continue;
      lock_.wants.emplace_back(required.want).from = from;
    }
  }
  for (const auto& [from, to] : edges_) {
    const auto targets = keys_.find(to);
    if (targets == keys_.end()) continue;
    const auto sources = keys_.find(from);
    for (const size_t target : targets->second) {
      if (sources == keys_.end()) {
        lock_.packages[target].direct = true;
        continue;
      }
      for (const size_t source : sources->second) {
        if (source != target) lock_.packages[source].dependencies.push_back(target);
        if (lock_.packages[source].source == SourceKind::kWorkspace) lock_.packages[target].direct = true;
      }
    }
  }
}

void LockBuilder::finish() {
  if (lock_.packages.empty() && expected_ > 0) {
    throw LineFault{1, "the project lists dependencies, but the file locks no package"};
  }
  std::vector<bool> wanted(lock_.packages.size());
  for (LockedPackage& package : lock_.packages) {
    std::ranges::sort(package.dependencies);
    package.dependencies.erase(std::ranges::unique(package.dependencies).begin(), package.dependencies.end());
    for (const size_t dependency : package.dependencies) wanted[dependency] = true;
  }
  // Several formats do not say what the project itself asks for.
  for (size_t i = 0; i < wanted.size(); ++i) lock_.packages[i].direct = lock_.packages[i].direct || !wanted[i];
}

}  // namespace pkgward
