#include "tools/install/install.h"

#include <algorithm>

#include "analyzer/report/wording.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/install/node_client.h"
#include "tools/install/python_client.h"
#include "tools/install/python_install.h"
#include "tools/sandbox/interrupt.h"

namespace pkgward {

std::string installable_lockfile(const std::filesystem::path& project) {
  std::vector<std::string> found;
  for (const char* name : {"npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock",
                           "requirements.txt", "uv.lock", "poetry.lock"}) {
    if (std::filesystem::exists(project / name)) found.emplace_back(name);
  }
  // As in npm, a shrinkwrap wins.
  if (!found.empty() && found[0] == "npm-shrinkwrap.json") std::erase(found, "package-lock.json");
  if (found.empty())
    throw Error(
        "{} has no package-lock.json, pnpm-lock.yaml, yarn.lock, bun.lock, requirements.txt, uv.lock or poetry.lock",
        project.string());
  // The files of npm, pnpm and pip win over those that end in ".lock". Users' scripts rely on that.
  const auto is_later = [](const std::string& name) { return name.ends_with(".lock"); };
  if (!std::ranges::all_of(found, is_later)) std::erase_if(found, is_later);
  if (found.size() > 1) throw Error("{} has {}: choose one with --lockfile", project.string(), join(found, " and "));
  return found[0];
}

void install_locked(Installation& installation, const Lockfile& lock) {
  if (lock.format == "pipfile" || lock.format == "pylock" || lock.format == "package.json" ||
      lock.format == "pyproject")
    throw Error(
        "{} can be scanned but not installed: use the lock file of npm, pnpm, Yarn, Bun, uv or Poetry, or a "
        "requirements file",
        lock.path);
  const std::vector<GatedArtifact> artifacts = installation.gate().check(lock);
  installation.admit(artifacts);
  for (const GatedArtifact& artifact : artifacts) {
    const GatedPackage package{lock.packages[artifact.package], artifact};
    if (artifact.path.empty()) installation.refuse(package, "it has no archive that was scanned");
  }
  say(fmt::format("The gate passed {}.", counted(artifacts.size(), "archive")));

  defer_interrupts();
  if (lock.format == "requirements") {
    install_python(installation, lock, artifacts);
  } else if (lock.format == "uv" || lock.format == "poetry") {
    install_python_project(installation, lock, artifacts);
  } else {
    install_node(installation, lock, artifacts);
  }
}

}  // namespace pkgward
