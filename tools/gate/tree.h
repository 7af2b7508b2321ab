#pragma once

// Follows code that runs without being called, as at install or import, into a package's locked dependencies.

#include "tools/gate/closure.h"

namespace pkgward {

// Nothing if the package has no code that is worth following.
std::optional<ScanTask> follow_task(const PackageReport& report);

struct TreeNode {
  size_t package = 0;  // an index into Lockfile::packages
  const ScannedFile* file = nullptr;
  std::string folder;  // as in LinkedPackage
};

// The dependencies that have code, nearest first, laid out so that each finds the versions that are locked for it.
// `files_of` gives a package's scanned files, which must outlive the result. Throws Error if there are too many.
std::vector<TreeNode> tree_below(const Lockfile& lock, size_t root, const PackageReport& report,
                                 const std::function<const std::vector<ScannedFile>&(size_t)>& files_of);

// These add what Analyzer::follow found to the package's own report.
void add_tree_needs(const PackageReport& tree, PackageReport& report);
void add_tree_findings(PackageReport tree, PackageReport& report);

}  // namespace pkgward
