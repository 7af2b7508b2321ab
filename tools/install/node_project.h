#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "tools/install/command_line.h"
#include "tools/install/staged_settings.h"
#include "tools/sandbox/toolchain.h"

namespace pkgward {

// A staged copy of a Node project: what its client must see, and none of its secrets.
class NodeProject {
 public:
  // With `copies_folders`, the client copies a file: folder where npm would link it.
  NodeProject(Installation& installation, Front& front, std::filesystem::path folder, bool copies_folders);

  // Stages the manifests, lock files, settings and patches, and the local packages that those and `lock` name.
  void stage(const Lockfile& lock);
  // Stages the local file or folder that a dependency's spec names, if any.
  void stage_local(const std::filesystem::path& from, std::string_view spec);
  // Adds a folder that is already staged to own_folders().
  void add_own_folder(const std::filesystem::path& folder) { own_.insert(folder); }
  // Seeds the staged copy with the installed node_modules.
  void clone_installed();
  // Mounts the staged copy at the project's real path.
  void add_to(Profile& profile) const;

  // The folders of installed packages that are replaced whole.
  std::vector<std::filesystem::path> module_folders() const;
  // The folders of the root, the workspaces and the linked packages.
  const std::set<std::filesystem::path>& own_folders() const { return own_; }
  // Whether the client left this staged package as it was.
  bool was_installed(const std::filesystem::path& folder) const;
  // Whether the project has a patch for some version of this package.
  bool patches(const std::string& name) const { return patched_.contains(name); }
  // Commits the staged trees, and the manifests and lock files too if `with_manifests`.
  void commit(bool with_manifests) const;
  void mention_own_scripts(const std::string& client) const;

  Installation& installation;
  Front& front;
  const std::filesystem::path root;
  const Staging staging;
  StagedSettings settings;
  std::filesystem::path archive_cache;  // of Yarn, from which Plug'n'Play loads packages

 private:
  void stage_manifest(const std::filesystem::path& folder);
  void stage_workspaces();
  void stage_file(const std::filesystem::path& real, const std::filesystem::path& source);

  const bool copies_folders_;
  std::set<std::filesystem::path> own_;
  std::vector<std::pair<std::filesystem::path, std::string>> pending_specs_;
  std::set<std::filesystem::path> outside_;
  std::set<std::string> patched_;
  std::set<uint64_t> installed_manifests_;  // by inode
};

// The folder whose lock file a command in `folder` works on.
std::filesystem::path node_project_root(const std::filesystem::path& folder);

}  // namespace pkgward
