#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tools/install/installation.h"
#include "tools/install/staging.h"
#include "tools/sandbox/toolchain.h"

namespace pkgward {

// A scanned package at one place in the new tree.
struct InstalledPackage {
  size_t package = 0;            // an index into Lockfile::packages
  std::filesystem::path folder;  // where it will be
  bool optional = false;
};

// The stand-in for a Node project: what its package manager must see, and none of its secrets.
class NodeProject {
 public:
  NodeProject(Installation& installation, const Staging& staging, const Lockfile& lock,
              const std::vector<GatedArtifact>& artifacts);

  // Null for the project's own packages.
  const GatedArtifact* artifact(size_t package) const;
  // Stages the manifest and commands of a folder that is linked, not copied: the root, a workspace, a local package.
  void add_linked_folder(const std::filesystem::path& relative);
  // Stages `source` at a path relative to the project, which may lead out of it.
  void add_input(const std::filesystem::path& relative, const std::filesystem::path& source);
  // Runs npm or pnpm on the stand-in, with no network.
  void run_manager(const std::string& name, const std::vector<std::string>& arguments,
                   const std::vector<Mount>& mounts);

  // The node_modules folders to replace.
  std::vector<std::filesystem::path> module_folders() const;
  void mention_own_scripts() const;

  Installation& installation;
  const Staging& staging;
  const Lockfile& lock;
  const std::filesystem::path root;
  const Runtime node = find_node();

 private:
  std::map<size_t, const GatedArtifact*> artifacts_;
  std::set<std::filesystem::path> linked_;
  std::set<std::filesystem::path> outside_;
};

// Each lays out the tree from the scanned archives, with all scripts off.
std::vector<InstalledPackage> unpack_with_npm(NodeProject& project);
std::vector<InstalledPackage> unpack_with_pnpm(NodeProject& project);

}  // namespace pkgward
