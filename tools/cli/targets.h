#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/gate/gate.h"

namespace pkgward {

// Consecutive command-line targets of one kind: local packages, or packages to fetch.
struct TargetGroup {
  std::vector<ScanJob> jobs;
  std::optional<Lockfile> lock;  // with an empty format if its packages were named one by one
  std::filesystem::path folder;  // the target, if it is a project's folder; its lock files are the next groups
};

// Takes paths, lock files, npm: and pypi: names, purls and URLs. An unreadable target becomes a job with its `error`
// set. With `with_projects`, the lock files below a project's folder become targets too.
std::vector<TargetGroup> group_targets(const std::vector<std::string>& targets, bool with_projects = false);

// Scans one target of any kind. For `path` to be set after a download, the gate needs GateOptions::need_artifacts.
std::vector<GatedArtifact> fetch_target(Gate& gate, const std::string& target);

// Whether the current folder is, or lies in, a package that is scanned.
bool scans_current_folder(const std::vector<TargetGroup>& groups);

}  // namespace pkgward
