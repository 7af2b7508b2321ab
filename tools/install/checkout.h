#pragma once

#include "tools/install/node_scripts.h"

namespace pkgward {

// The scripts that `client` runs in a git dependency before it packs that. Empty if it would pack it as it is.
// `installed` is the folder in which the client put it, with scripts off.
Words preparing_events(const std::string& client, const std::filesystem::path& installed);

// The scanned files of a git dependency, staged as a project of their own. Its settings are not trusted: no path that
// they name is staged, and requests go upstream with the real project's settings.
class Checkout {
 public:
  // Unpacks it in a work folder of `top`, the real project.
  Checkout(NodeProject& top, const GatedPackage& package, const Runtime& node);

  NodeProject& project() { return project_; }
  // Has npm install what it depends on, for development too, from the gate and with scripts off.
  void install_dependencies();
  // Gives whether they all succeeded.
  [[nodiscard]] bool run_scripts(const Words& events, const std::string& client);
  // Replaces the files in a staged package's folder with those that `npm pack` picks. Its node_modules stays.
  void pack_into(const std::filesystem::path& installed);

 private:
  void require_plain_files(const std::filesystem::path& folder) const;

  NodeProject& top_;
  const GatedPackage package_;
  const Runtime& node_;
  const ScratchFolder place_;
  NodeProject project_;
  const std::filesystem::path staged_;
  const std::filesystem::path folder_;  // of the package, which may lie below the repository's root
};

}  // namespace pkgward
