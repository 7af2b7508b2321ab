#include "tools/install/install.h"

#include "analyzer/report/wording.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/install/node_build.h"
#include "tools/install/python_install.h"
#include "tools/sandbox/interrupt.h"

namespace pkgward {

std::string installable_lockfile(const std::filesystem::path& project) {
  std::vector<std::string> found;
  for (const char* name : {"npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "requirements.txt"}) {
    if (std::filesystem::exists(project / name)) found.emplace_back(name);
  }
  // As in npm, a shrinkwrap wins.
  if (!found.empty() && found[0] == "npm-shrinkwrap.json") std::erase(found, "package-lock.json");
  if (found.empty()) throw Error("{} has no package-lock.json, pnpm-lock.yaml or requirements.txt", project.string());
  if (found.size() > 1) throw Error("{} has {}: choose one with --lockfile", project.string(), join(found, " and "));
  return found[0];
}

void install_locked(Installation& installation, const Lockfile& lock) {
  const bool for_python = lock.format == "requirements";
  if (!for_python && lock.format != "package-lock" && lock.format != "pnpm") {
    throw Error(
        "{} can be scanned but not installed: that needs package-lock.json, pnpm-lock.yaml or a requirements file",
        lock.path);
  }
  const std::vector<GatedArtifact> artifacts = installation.gate().check(lock);
  installation.admit(artifacts);
  for (const GatedArtifact& artifact : artifacts) {
    const GatedPackage package{lock.packages[artifact.package], artifact};
    if (artifact.path.empty())
      installation.refuse(package, "it has no archive that was scanned; lock a tarball instead");
  }
  say(fmt::format("The gate passed {}.", counted(artifacts.size(), "archive")));

  defer_interrupts();
  // A host that can have no sandbox is found out before the project is touched.
  run_confined({}, {"true"});
  if (for_python) {
    install_python(installation, lock, artifacts);
    return;
  }
  const Staging staging(installation.options().project);
  NodeProject project(installation, staging, lock, artifacts);
  const std::vector<InstalledPackage> packages =
      lock.format == "pnpm" ? unpack_with_pnpm(project) : unpack_with_npm(project);
  build_node_packages(project, packages);
  staging.commit(project.module_folders());
  say(fmt::format("Installed {} in {}.", counted(packages.size(), "package"),
                  (project.root / "node_modules").string()));
  project.mention_own_scripts();
}

}  // namespace pkgward
