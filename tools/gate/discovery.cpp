#include "tools/gate/discovery.h"

#include <algorithm>
#include <set>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/folders.h"
#include "tools/base/tool_output.h"
#include "tools/lockfile/lockfile.h"
#include "tools/scan/folder.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;

bool is_found_lockfile(const fs::path& path) {
  return has_lockfile_name(path) || (path.parent_path().filename() == "requirements" && path.extension() == ".txt");
}

// Links to folders are not entered.
std::vector<fs::path> files_where(const fs::path& root, const std::set<fs::path>& skipped,
                                  bool (*is_wanted)(const fs::path&)) {
  std::vector<fs::path> found;
  for (std::vector<fs::path> folders = {root}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    for (const std::string& name : names_in(folder)) {
      fs::path path = (folder / name).lexically_normal();
      if (!is_directory(symlink_status(path))) {
        if (is_wanted(path) && !is_directory(path)) found.push_back(std::move(path));
      } else if (name != ".git" && name != "node_modules" && name != "site-packages" && !skipped.contains(path)) {
        folders.push_back(std::move(path));
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

std::vector<fs::path> ignored_folders(const fs::path& root) {
  std::vector<fs::path> folders;
  try {
    const std::string listed = tool_output({"git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--others",
                                            "--ignored", "--exclude-standard", "--directory"},
                                           root);
    for (const std::string_view name : split(listed, '\0')) {
      if (name.ends_with('/')) folders.push_back(root / name.substr(0, name.size() - 1));
    }
  } catch (const Error&) {
    return {};  // without git, more is searched
  }
  return folders;
}

// Adds the manifests whose dependencies `lock` already covers. `lock` may itself be a manifest with workspaces.
void add_covered_manifests(const Lockfile& lock, std::set<fs::path>& covered) {
  const auto cover = [&](const fs::path& folder) {
    covered.insert(weakly_canonical(absolute(lock.folder / folder)) /
                   (lock.is_for_python() ? "pyproject.toml" : "package.json"));
  };
  cover(".");
  if (lock.folder.filename() == "requirements") cover("..");
  std::ranges::for_each(lock.members, cover);
  for (const LockedPackage& package : lock.packages) {
    if (package.source == SourceKind::kWorkspace || package.source == SourceKind::kFolder) cover(package.location);
  }
}

}  // namespace

std::vector<fs::path> lockfiles_below(const fs::path& folder) { return files_where(folder, {}, is_found_lockfile); }

Repository::Repository() : root_(fs::current_path()) {
  const fs::path here = root_;
  for (fs::path folder = here; folder.has_relative_path(); folder = folder.parent_path()) {
    std::error_code unreadable;
    if (!exists(folder / ".git", unreadable)) continue;
    std::vector<fs::path> ignored = ignored_folders(folder);
    if (std::ranges::any_of(ignored, [&](const fs::path& other) { return is_within(here, other); })) return;
    root_ = folder;
    ignored_ = std::move(ignored);
    return;
  }
}

std::vector<fs::path> Repository::policies_above(const fs::path& file) const {
  std::vector<fs::path> policies;
  for (fs::path folder = absolute(file).lexically_normal(); folder != root_ && folder.has_relative_path();) {
    folder = folder.parent_path();
    if (exists(symlink_status(folder / kPolicyFileName)))
      policies.push_back((folder / kPolicyFileName).lexically_proximate(fs::current_path()));
  }
  return policies;
}

fs::path Repository::policy_for(const fs::path& file) const {
  const std::vector<fs::path> policies = policies_above(file);
  return policies.empty() ? "" : policies[0];
}

std::vector<fs::path> Repository::project_files(const Policy* policy) const {
  std::vector<fs::path> files = files_where(root_, {ignored_.begin(), ignored_.end()}, [](const fs::path& path) {
    return is_found_lockfile(path) || is_project_manifest(path);
  });
  for (fs::path& file : files) file = file.lexically_proximate(fs::current_path());
  std::erase_if(files, [&](const fs::path& file) {
    if (policy != nullptr) return policy->excludes(file);
    // From the root down, so that a faulty policy in an excluded folder is never loaded.
    const std::vector<fs::path> above = policies_above(file);
    return std::any_of(above.rbegin(), above.rend(),
                       [&](const fs::path& path) { return load_policy(path).excludes(file); });
  });
  // Lock files first, and a project before its workspaces.
  std::vector<fs::path> ordered = files;
  std::ranges::stable_sort(ordered, {}, [](const fs::path& file) {
    return std::pair(is_project_manifest(file), absolute(file).lexically_normal().native().size());
  });
  std::set<fs::path> covered;
  const bool has_manifests = std::ranges::any_of(files, is_project_manifest);
  for (const fs::path& file : has_manifests ? ordered : std::vector<fs::path>()) {
    const bool is_manifest = is_project_manifest(file);
    bool is_needed =
        !is_manifest || !covered.contains(weakly_canonical(absolute(file).parent_path()) / file.filename());
    try {
      if (is_needed) {
        const Lockfile lock = read_lockfile(file);
        add_covered_manifests(lock, covered);
        is_needed = !is_manifest || !lock.wants.empty() || lock.packages.size() > 1;
      }
    } catch (const Error&) {
      // A faulty lock file gets an `error` from its own scan, so the manifests beside it need no second one.
      for (const char* name : {"package.json", "pyproject.toml"})
        covered.insert(weakly_canonical(absolute(file).parent_path()) / name);
    }
    if (!is_needed) std::erase(files, file);
  }
  return files;
}

}  // namespace pkgward
