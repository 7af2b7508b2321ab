#include "tools/sandbox/project_view.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/folders.h"
#include "tools/lockfile/lockfile.h"
#include "tools/sandbox/posix.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

constexpr auto kSecretNames = std::to_array<const char*>({".env",
                                                          ".env.*",
                                                          "*.env",
                                                          ".envrc",
                                                          ".dev.vars",
                                                          ".npmrc",
                                                          ".yarnrc",
                                                          ".yarnrc.yml",
                                                          ".pypirc",
                                                          "pip.conf",
                                                          ".netrc",
                                                          ".git",
                                                          ".git-credentials",
                                                          ".hg",
                                                          ".ssh",
                                                          ".aws",
                                                          ".azure",
                                                          ".gnupg",
                                                          ".kube",
                                                          ".docker",
                                                          ".terraform",
                                                          "*.tfstate",
                                                          "*.tfstate.*",
                                                          "*.tfvars",
                                                          "*.pem",
                                                          "*.key",
                                                          "*.p12",
                                                          "*.pfx",
                                                          "*.jks",
                                                          "id_rsa",
                                                          "id_ecdsa",
                                                          "id_ed25519",
                                                          "credentials.json",
                                                          "service-account*.json",
                                                          "secrets.json",
                                                          "secrets.toml",
                                                          "secrets.yml",
                                                          "secrets.yaml",
                                                          ".secrets"});

// These and the lock files stay read-only under `--write .`, since they decide which code later runs outside the
// sandbox.
constexpr auto kGuardedNames = std::to_array<std::string_view>(
    {"pkgward.toml", "package.json", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs", "bunfig.toml",
     "pyproject.toml", "Pipfile", "uv.toml", "poetry.toml", "node_modules", ".venv", ".github", ".gitlab-ci.yml",
     ".husky", ".vscode"});

bool is_guarded(const fs::path& path) {
  return std::ranges::count(kGuardedNames, path.filename().string()) != 0 || has_lockfile_name(path);
}

fs::path chosen_path(const fs::path& project, const std::string& choice) {
  fs::path path = fs::weakly_canonical(project / choice);
  if (!is_within(path, project)) throw Error("{} is outside the project {}", choice, project.string());
  return path.has_filename() ? path : path.parent_path();
}

std::set<fs::path> paths_to_hide(const fs::path& project) {
  std::set<fs::path> paths;
  int dependency_depth = -1;  // installed packages hold certificates and keys of their own, which are public
  for (fs::recursive_directory_iterator item(project), end; item != end; ++item) {
    const std::string name = item->path().filename();
    const fs::file_status status = item->symlink_status();
    if (item.depth() <= dependency_depth) dependency_depth = -1;
    const bool closed = fs::is_directory(status) && access(item->path().c_str(), R_OK | X_OK) != 0;
    if (fs::is_other(status) || closed || (dependency_depth < 0 && is_secret_name(name))) {
      // A link is hidden by hiding what it leads to; outside the project there is nothing to see.
      std::error_code dangling;
      const fs::path real = fs::canonical(item->path(), dangling);
      if (!dangling && is_within(real, project) && real != project) paths.insert(real);
      item.disable_recursion_pending();
    } else if (dependency_depth < 0 && (name == "node_modules" || name == "site-packages")) {
      dependency_depth = item.depth();
    }
  }
  return paths;
}

}  // namespace

bool is_secret_name(std::string_view name) {
  const std::string lower = lowercase(name);
  if (lower.ends_with(".example") || lower.ends_with(".sample") || lower.ends_with(".template")) return false;
  return std::any_of(kSecretNames.begin(), kSecretNames.end(),
                     [&](const char* pattern) { return fnmatch(pattern, lower.c_str(), 0) == 0; });
}

std::vector<Mount> project_view(const fs::path& project, const ViewChoices& choices) {
  const char* home = std::getenv("HOME");
  if (project == "/" || (home != nullptr && *home == '/' && is_within(fs::weakly_canonical(home), project))) {
    throw Error("{} holds your home folder: run this from a project's folder", project.string());
  }
  std::set<fs::path> opened;
  for (const std::string& choice : choices.write) opened.insert(chosen_path(project, choice));

  std::vector<Mount> mounts = {opened.erase(project) != 0 ? writable(project, project) : readable(project, project)};
  for (const fs::directory_entry& entry : fs::directory_iterator(project)) {
    if (!entry.is_symlink() && is_guarded(entry.path())) mounts.push_back(readable(entry.path(), entry.path()));
  }
  for (const fs::path& path : opened) {
    if (!fs::exists(path)) fs::create_directories(path);
    mounts.push_back(writable(path, path));
  }

  std::set<fs::path> secrets = paths_to_hide(project);
  for (const std::string& choice : choices.show) secrets.erase(chosen_path(project, choice));
  for (const std::string& choice : choices.hide) {
    const fs::path path = chosen_path(project, choice);
    if (!fs::exists(path)) throw Error("cannot hide {}: there is no such file", choice);
    secrets.insert(path);
  }
  for (const fs::path& path : secrets) {
    if (mounts.back().access != Mount::Access::kHide || !is_within(path, mounts.back().target))
      mounts.push_back(hidden(path));
  }
  return mounts;
}

}  // namespace pkgward
