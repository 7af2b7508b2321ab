#include "tools/lockfile/builder.h"

#include <algorithm>

namespace pkgward {
namespace {

std::string artifact_identity(const LockedPackage& package) {
  std::string identity =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", static_cast<int>(package.source), package.name, package.version,
                  package.specifier, package.location, package.registry, package.marker);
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
  first.optional = first.optional && package.optional;
  first.direct = first.direct || package.direct;
  std::ranges::move(package.install_paths, std::back_inserter(first.install_paths));
}

void LockBuilder::alias(const std::string& key, const std::string& known) {
  if (has(known) && !has(key)) keys_.emplace(key, keys_.at(known));
}

void LockBuilder::finish() {
  if (lock_.packages.empty() && expected_ > 0) throw LineFault{1, "it lists dependencies but locks no package"};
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
