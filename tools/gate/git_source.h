#pragma once

#include "tools/gate/gate.h"

namespace pkgward {

// A commit, branch or tag of a repository, as a lock file or a requirement names it.
struct GitSource {
  // Throws Error for another version control system, or a reference that only the client can resolve.
  GitSource(std::string location, Ecosystem ecosystem);

  bool is_pinned() const;
  // Writes the files of the commit as a tar archive. There is never a working tree, so no hook, filter or submodule
  // command can run. Returns whether the commit has submodules, which are left out. Throws Error.
  bool archive(const GateOptions& options, bool may_be_local, const std::function<void(std::string_view)>& write) const;
  // Adds a pinned commit and its history to the bare repository at `folder`, and points HEAD at it. The URL may be
  // local, so the gate must have admitted the source. Throws Error.
  void fetch_into(const std::filesystem::path& folder, const GateOptions& options) const;

  std::vector<std::string> urls;  // to be tried in turn
  std::string revision;
};

}  // namespace pkgward
