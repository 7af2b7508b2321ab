#include "tools/cli/targets.h"

#include <re2/re2.h>

#include <algorithm>

#include "tools/base/archive_name.h"
#include "tools/base/folders.h"
#include "tools/base/url.h"
#include "tools/gate/discovery.h"
#include "tools/scan/folder.h"

namespace pkgward {
namespace {

// Empty if the text does not look like a package's name and version.
std::string name_in_registry(const std::string& target) {
  static const RE2 npm(R"((@[\w.-]+/)?[\w-][\w.-]*@[^/]+|@[\w.-]+/[\w.-]+)");
  static const RE2 pypi(R"([\w.-]+==[^/]+)");
  if (is_archive_name(target)) return "";
  return RE2::FullMatch(target, npm) ? "npm:" + target : RE2::FullMatch(target, pypi) ? "pypi:" + target : "";
}

TargetGroup group_of(const std::string& target) {
  try {
    std::error_code missing;
    if (auto package = std::filesystem::exists(target, missing) ? std::nullopt : parse_package_spec(target)) {
      return {.lock = Lockfile{.folder = ".", .packages = {std::move(*package)}}};
    }
    if (is_lockfile(target) || is_project_manifest(target)) return {.lock = read_lockfile(target)};
    if (const std::string name = std::filesystem::exists(target, missing) ? "" : name_in_registry(target);
        !name.empty()) {
      throw Error("cannot open {}: No such file or directory; for the package in the registry, write {}", target, name);
    }
    return {expand_target(target)};
  } catch (const Error& error) {
    return {{{.input = redacted(target), .error = error.what()}}};
  }
}

bool is_named_packages(const TargetGroup& group) { return group.lock && group.lock->format.empty(); }

// The lock files below a project's folder. Empty for an unpacked release.
std::vector<std::filesystem::path> lockfiles_of_project(const std::filesystem::path& folder) {
  std::error_code missing;
  if (!is_directory(folder, missing)) return {};
  if (equivalent(folder, ".", missing) || exists(folder / ".git", missing)) return lockfiles_below(folder);
  if (exists(folder / "PKG-INFO", missing) || (!has_manifest(folder) && lockfiles_in(folder).empty())) return {};
  std::vector<std::filesystem::path> locks = lockfiles_below(folder);
  std::erase_if(locks, [](const std::filesystem::path& lock) { return lock.filename() == "npm-shrinkwrap.json"; });
  return locks;
}

std::vector<TargetGroup> groups_of(const std::string& target, bool with_projects) {
  std::vector<TargetGroup> groups = {group_of(target)};
  try {
    for (const std::filesystem::path& file :
         with_projects ? lockfiles_of_project(target) : std::vector<std::filesystem::path>()) {
      TargetGroup& group = groups.emplace_back(group_of(file));
      if (group.lock) group.lock->trusted = false;
    }
  } catch (const Error& error) {
    groups.push_back({{{.input = target, .error = error.what()}}});
  }
  // A project need not be a package too.
  std::vector<ScanJob>& jobs = groups[0].jobs;
  if (groups.size() > 1 && jobs.size() == 1 && jobs[0].error.starts_with("no package in")) jobs.clear();
  if (groups.size() > 1) groups[0].folder = target;
  return groups;
}

}  // namespace

std::vector<TargetGroup> group_targets(const std::vector<std::string>& targets, bool with_projects) {
  std::vector<TargetGroup> each;
  for (const std::string& target : targets)
    std::ranges::move(groups_of(target, with_projects), std::back_inserter(each));
  std::vector<TargetGroup> groups;
  for (TargetGroup& group : each) {
    if (!groups.empty() && !groups.back().lock && !group.lock && group.folder.empty()) {
      std::ranges::move(group.jobs, std::back_inserter(groups.back().jobs));
    } else if (!groups.empty() && is_named_packages(groups.back()) && is_named_packages(group)) {
      groups.back().lock->packages.push_back(std::move(group.lock->packages.front()));
    } else {
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

std::vector<GatedArtifact> fetch_target(Gate& gate, const std::string& target) {
  const TargetGroup group = group_of(target);
  if (group.lock) return gate.check(*group.lock);
  std::vector<GatedArtifact> artifacts;
  gate.check(group.jobs, [&](PackageReport report) {
    const std::filesystem::path& path = group.jobs[artifacts.size()].path;
    artifacts.push_back({artifacts.size(), std::move(report), path.filename(), path});
  });
  return artifacts;
}

bool scans_current_folder(const std::vector<TargetGroup>& groups) {
  const std::filesystem::path here = std::filesystem::current_path();
  const auto holds_here = [&](const ScanJob& job) {
    std::error_code missing;
    if (!std::filesystem::is_directory(job.path, missing)) return false;
    const std::filesystem::path folder = std::filesystem::canonical(job.path, missing);
    return missing || is_within(here, folder);
  };
  return std::ranges::any_of(groups, [&](const TargetGroup& group) {
    return holds_here({.path = group.folder}) || std::ranges::any_of(group.jobs, holds_here);
  });
}

}  // namespace pkgward
