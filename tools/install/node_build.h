#pragma once

#include <vector>

#include "tools/install/node_project.h"

namespace pkgward {

// Runs the analysed install scripts in the staged tree, dependencies first, each in a sandbox of its own, and scans
// what they leave. An optional package whose script fails is dropped.
void build_node_packages(NodeProject& project, const std::vector<InstalledPackage>& packages);

// Indexes of all packages, each after those that it depends on. A cycle is cut where it closes.
std::vector<size_t> dependency_order(const std::vector<LockedPackage>& packages);

}  // namespace pkgward
