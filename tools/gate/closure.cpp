#include "tools/gate/closure.h"

#include <algorithm>

namespace pkgward {
namespace {

// Far more than any project has. It ends a registry's endless chain of dependencies.
constexpr size_t kMostClosureMembers = 100'000;

// Packages with equal identities have the same bytes and are read in the same way, so one scan serves both.
std::string closure_identity(const LockedPackage& package) {
  const bool is_fixed = package.source == SourceKind::kRegistry && !package.hashes.empty();
  std::string identity =
      fmt::format("{}\n{}\n{}\n{}\n{}", package.source == SourceKind::kRegistry ? package.label() : "",
                  is_fixed ? "" : package.location + " " + package.registry, package.subfolder,
                  package.configures_client, package.files.size());
  for (const Hash& hash : package.hashes) identity += "\n" + hash.hex;
  for (const auto& [name, script] : package.scripts) identity += fmt::format("\n{} {}", name, script);
  return identity;
}

}  // namespace

Closure::Closure(Lockfile& file, Sources& its_sources, const GateOptions& its_options)
    : lock(file), sources(its_sources), options(its_options), members(file.packages.size()) {
  for (size_t i = 0; i < lock.packages.size(); ++i) indexes_.try_emplace(closure_identity(lock.packages[i]), i);
}

size_t Closure::add(LockedPackage package, std::optional<size_t> from) {
  const auto [place, is_new] = indexes_.try_emplace(closure_identity(package), lock.packages.size());
  const size_t index = place->second;
  if (is_new) {
    if (index == kMostClosureMembers) throw Error("{} leads to more than {} packages", lock.path, kMostClosureMembers);
    if (package.file.empty()) {
      package.file = from ? lock.packages[*from].file : lock.path;
      package.line = from ? lock.packages[*from].line : 1;
    }
    package.direct = !from;
    package.dependencies.clear();
    lock.packages.push_back(std::move(package));
    members.push_back({.is_scanned = true, .is_reported = true});
  }
  if (from && *from != index && std::ranges::count(lock.packages[*from].dependencies, index) == 0) {
    lock.packages[*from].dependencies.push_back(index);
  }
  return index;
}

void Closure::pin(size_t index, const std::string& version) {
  LockedPackage& package = lock.packages[index];
  package.version = version;
  package.unlocked = true;
  members[index].is_scanned = members[index].is_reported =
      indexes_.try_emplace(closure_identity(package), index).second;
}

void Closure::add_error(LockedPackage package, std::optional<size_t> from, const std::string& cause) {
  Member& member = members[add(std::move(package), from)];
  member.is_scanned = member.is_reported = true;
  member.files = {{.report = error_report("", cause)}};
}

void Closure::add_gap(size_t index, std::string what) {
  members[index].gaps.insert(std::move(what));
  members[index].is_scanned = members[index].is_reported = true;
}

void Closure::warn(const std::string& text) {
  if (warnings_.insert(text).second && options.warn) options.warn(text);
}

void fetch_in_parallel(size_t count, const std::function<void(size_t)>& work, unsigned least_threads) {
  constexpr unsigned kParallelFetches = 16;
  const auto produce = [&](size_t i) {
    work(i);
    return PackageReport();
  };
  scan_in_order(count, std::max(kParallelFetches, least_threads), produce, [](const PackageReport& /*placeholder*/) {});
}

}  // namespace pkgward
