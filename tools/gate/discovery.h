#pragma once

// Finding the lock files of a repository, and the policy of each.

#include <filesystem>
#include <vector>

#include "tools/policy/policy.h"

namespace pkgward {

// The lock files below a folder, sorted. Installed packages are passed over.
std::vector<std::filesystem::path> lockfiles_below(const std::filesystem::path& folder);

// The git repository that the current folder belongs to, or else that folder. Paths are relative to the current folder.
class Repository {
 public:
  Repository();

  // The lock files, and each manifest with dependencies that none of them covers. Skips folders that git ignores, and
  // files that a policy excludes: `policy` if given, or else any policy between the file and the root.
  std::vector<std::filesystem::path> project_files(const Policy* policy) const;
  // The nearest pkgward.toml at or above the file's folder. Empty if the repository has none there.
  std::filesystem::path policy_for(const std::filesystem::path& file) const;

 private:
  std::vector<std::filesystem::path> policies_above(const std::filesystem::path& file) const;

  std::filesystem::path root_;  // absolute
  std::vector<std::filesystem::path> ignored_;
};

}  // namespace pkgward
