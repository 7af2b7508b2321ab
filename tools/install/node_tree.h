#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "tools/install/node_project.h"

namespace pkgward {

// A package's folder in the staged tree, as its own manifest describes it.
struct TreePackage {
  std::filesystem::path folder;  // its path after the commit
  bool nested = false;           // in another package's folder, whose archive may have put it there
  bool is_new = false;
  std::string name;
  std::string version;
  std::vector<std::string> required;
  std::vector<std::string> optional;
};

// The packages that a client installed, in any layout: hoisted, linked to a store, or unplugged.
struct NodeTree {
  explicit NodeTree(const NodeProject& project);

  // Indexes of the packages, each after those that it depends on. A cycle is cut where it closes.
  std::vector<size_t> dependency_order() const;
  // Whether every path from the project to this package has an optional dependency.
  bool is_optional(const TreePackage& package) const;

  const NodeProject& project;
  std::vector<TreePackage> packages;  // only those with `is_new` have their manifest's fields
  std::vector<std::filesystem::path> command_folders;
};

}  // namespace pkgward
