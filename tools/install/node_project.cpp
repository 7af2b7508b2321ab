#include "tools/install/node_project.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/base/archive_name.h"
#include "tools/base/bounded_json.h"
#include "tools/base/document.h"
#include "tools/base/folders.h"
#include "tools/install/json_file.h"
#include "tools/lockfile/builder.h"
#include "tools/lockfile/npm_project.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

constexpr auto kResolutionFiles = std::to_array<const char*>(
    {"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", "bun.lock"});
constexpr auto kPlugAndPlayFiles =
    std::to_array<const char*>({".pnp.cjs", ".pnp.loader.mjs", ".pnp.data.json", ".yarn/install-state.gz"});

Words workspace_patterns(const fs::path& folder) {
  Words patterns;
  const DocumentNode settings = read_pnpm_workspace(folder);
  for (const DocumentNode& item : settings["packages"].items) patterns.push_back(item.text);
  if (fs::exists(folder / "package.json")) {
    nlohmann::json list = read_json_object(folder / "package.json").value("workspaces", nlohmann::json());
    if (list.is_object()) list = list.value("packages", nlohmann::json());
    for (const nlohmann::json& item : list) {
      if (item.is_string()) patterns.push_back(item);
    }
  }
  return patterns;
}

// May give false positives. They are harmless, since the client picks the real workspaces among the staged folders.
bool may_be_workspace(const Words& patterns, const fs::path& relative) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const std::string plain = normalize_path(replace_all(pattern, "**/", "**"));
    return plain.find_first_of("{(") != std::string::npos ||
           fnmatch(plain.c_str(), relative.c_str(), contains(plain, "**") ? 0 : FNM_PATHNAME) == 0;
  });
}

uint64_t inode_of(const fs::path& file) {
  struct stat status {};
  return stat(file.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

fs::path node_project_root(const fs::path& folder) {
  fs::path nearest;
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    const bool has_manifest = fs::exists(above / "package.json");
    if (nearest.empty() && (has_manifest || fs::exists(above / "pnpm-workspace.yaml"))) nearest = above;
    if (nearest.empty() || nearest == above) continue;
    if (may_be_workspace(workspace_patterns(above), nearest.lexically_relative(above))) return above;
  }
  return nearest.empty() ? folder : nearest;
}

NodeProject::NodeProject(Installation& installation, Front& front, fs::path folder, bool copies_folders)
    : installation(installation),
      front(front),
      root(std::move(folder)),
      staging(root),
      settings(front, staging),
      copies_folders_(copies_folders) {
  fs::create_directories(staging.of(root));
}

void NodeProject::stage_file(const fs::path& real, const fs::path& source) {
  if (!fs::exists(source)) return;
  copy_into_place(source, staging.of(real));
  if (!is_within(real, root)) outside_.insert(real);
}

void NodeProject::stage(const Lockfile& lock) {
  for (const char* name : kResolutionFiles) stage_file(root / name, root / name);
  for (const char* name :
       {"patches", ".pnpmfile.cjs", ".pnpmfile.mjs", ".yarn/patches", ".yarn/plugins", ".yarn/releases"})
    stage_file(root / name, root / name);
  for (const JudgedArchive& archive : front.archives()) {
    if (archive.locked.source == SourceKind::kFile && !installation.fails(archive.artifact.report))
      stage_file((root / archive.locked.location).lexically_normal(), archive.artifact.path);
  }
  own_.insert(root);
  settings.stage(root);
  if (fs::exists(root / "package.json")) stage_manifest(root);
  stage_workspaces();
  for (const LockedPackage& package : lock.packages) {
    if (package.source == SourceKind::kFile) pending_specs_.emplace_back(root, "file:" + package.location);
    // pnpm lists a workspace among the packages when it injects a copy.
    if (package.source == SourceKind::kWorkspace && lock.format == "pnpm")
      copy_sources(root / package.location, staging.of(root / package.location));
  }
  stage_local(root, "");
}

void NodeProject::stage_workspaces() {
  const DocumentNode workspace = read_pnpm_workspace(root);
  for (const DocumentNode& patch : workspace["patchedDependencies"].items) {
    patched_.insert(split_npm_spec(patch.key).first);
    if (is_within(root / patch.text, root)) stage_file(root / patch.text, root / patch.text);
  }
  for (const DocumentNode& item : workspace["overrides"].items) pending_specs_.emplace_back(root, item.text);
  const Words patterns = workspace_patterns(root);
  if (patterns.empty()) return;
  for (fs::recursive_directory_iterator item(root, fs::directory_options::skip_permission_denied), end; item != end;
       ++item) {
    const std::string name = item->path().filename();
    if (name == "node_modules" || name == ".git" || name.starts_with(".pkgward-")) item.disable_recursion_pending();
    const fs::path folder = item->path().parent_path();
    if (name == "package.json" && folder != root && may_be_workspace(patterns, folder.lexically_relative(root)))
      stage_manifest(folder);
  }
}

void NodeProject::stage_manifest(const fs::path& folder) {
  if (!own_.insert(folder).second && folder != root) return;
  const nlohmann::json manifest = read_json_object(folder / "package.json");
  copy_into_place(folder / "package.json", staging.of(folder / "package.json"));
  if (!is_within(folder, root)) outside_.insert(folder);
  const auto stage_named = [&](const nlohmann::json& names) {
    for (const nlohmann::json& name : names) {
      const fs::path file = (folder / (name.is_string() ? name.get<std::string>() : "")).lexically_normal();
      if (is_within(file, folder) && fs::is_regular_file(file)) copy_into_place(file, staging.of(file));
    }
  };
  // The client links a command only if its file is there.
  stage_named(manifest.value("bin", nlohmann::json()));
  const nlohmann::json for_pnpm = manifest.value("pnpm", nlohmann::json());
  for (const nlohmann::json* owner : {&manifest, &for_pnpm}) {
    if (!owner->is_object()) continue;
    const nlohmann::json patches = owner->value("patchedDependencies", nlohmann::json());
    stage_named(patches);
    for (const auto& patch : patches.items()) patched_.insert(split_npm_spec(patch.key()).first);
    for (const char* field : {"dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions"}) {
      for (const nlohmann::json& spec : owner->value(field, nlohmann::json())) {
        if (spec.is_string()) pending_specs_.emplace_back(folder, spec);
      }
    }
  }
}

void NodeProject::stage_local(const fs::path& from, std::string_view spec) {
  pending_specs_.emplace_back(from, spec);
  while (!pending_specs_.empty()) {
    auto [owner, text] = std::move(pending_specs_.back());
    pending_specs_.pop_back();
    const bool linked = text.starts_with("link:") || text.starts_with("portal:");
    if (linked || text.starts_with("file:")) {
      text.erase(0, text.find(':') + 1);
    } else if (!text.starts_with('.') && !text.starts_with('/') && !is_archive_name(text)) {
      continue;
    }
    fs::path path = (owner / text / "").lexically_normal().parent_path();
    if (fs::is_regular_file(path)) {
      if (!fs::exists(staging.of(path))) stage_file(path, front.admit_local(path).artifact.path);
    } else if (path != root && fs::exists(path / "package.json")) {
      if (copies_folders_ && !linked && !is_within(root, path)) {
        const bool judged = std::ranges::any_of(front.archives(), [&](const JudgedArchive& archive) {
          std::error_code missing;
          return fs::equivalent(archive.artifact.path, path, missing) && !installation.fails(archive.artifact.report);
        });
        if (!judged && !own_.contains(path)) front.admit_local(path);
        copy_sources(path, staging.of(path));
      }
      stage_manifest(path);
    }
  }
}

void NodeProject::clone_installed() {
  for (const fs::path& modules : module_folders()) {
    if (!fs::is_directory(fs::symlink_status(modules))) continue;
    // Clients replace a package's files but rewrite their own dot files in place, so those are copied, not hard-linked.
    const auto is_record = [](const fs::path& file) {
      return file.filename().string().starts_with('.') || file.parent_path().filename().string().starts_with('.');
    };
    for (const fs::path& file : clone_tree(modules, staging.of(modules), is_record)) {
      if (file.native().ends_with("/package.json")) installed_manifests_.insert(inode_of(file));
    }
  }
}

bool NodeProject::was_installed(const fs::path& folder) const {
  return installed_manifests_.contains(inode_of(staging.of(folder / "package.json")));
}

void NodeProject::add_to(Profile& profile) const {
  for (const fs::path& path : outside_) profile.mounts.push_back(writable(staging.of(path), path));
  profile.mounts.push_back(writable(staging.of(root), root));
}

std::vector<fs::path> NodeProject::module_folders() const {
  std::vector<fs::path> folders;
  for (const fs::path& folder : own_) {
    if (is_within(fs::weakly_canonical(folder), root)) folders.push_back(folder / "node_modules");
  }
  folders.push_back(root / ".yarn/unplugged");
  std::erase_if(folders,
                [&](const fs::path& modules) { return !fs::exists(modules) && !fs::exists(staging.of(modules)); });
  return folders;
}

void NodeProject::commit(bool with_manifests) const {
  std::vector<fs::path> paths = module_folders();
  // A command that only writes the lock file stages no node_modules, and the existing one must be kept.
  const bool made_tree = std::ranges::any_of(paths, [&](const fs::path& path) { return fs::exists(staging.of(path)); });
  if (with_manifests && !made_tree) paths.clear();
  std::vector<fs::path> files;
  for (const char* name : kPlugAndPlayFiles) files.push_back(root / name);
  if (with_manifests) {
    for (const char* name : kResolutionFiles) files.push_back(root / name);
    for (const fs::path& folder : own_) {
      if (is_within(folder, root)) files.push_back(folder / "package.json");
    }
  }
  std::error_code missing;
  for (const auto& item : fs::directory_iterator(staging.of(root / ".yarn/cache"), missing))
    files.push_back(root / ".yarn/cache" / item.path().filename());
  std::ranges::copy(staging.changed(files), std::back_inserter(paths));
  staging.commit(paths);
}

void NodeProject::mention_own_scripts(const std::string& client) const {
  bool any = false;
  for (const fs::path& folder : own_) {
    if (!fs::exists(folder / "package.json")) continue;
    const nlohmann::json scripts = read_json_object(folder / "package.json").value("scripts", nlohmann::json());
    const std::string place = folder.lexically_relative(root);
    for (const char* hook : {"preinstall", "install", "postinstall", "prepare"}) {
      if (text_member(scripts, hook).empty()) continue;
      const std::string command = fmt::format("{} run {}", client, hook);
      say(fmt::format("The {} script of {}/package.json was not run. To run it: {}", hook, place,
                      folder == root ? command : fmt::format("(cd {} && {})", as_shell_word(place), command)));
      any = true;
    }
  }
  if (any)
    say("That runs with all your rights. `pkgward run --write . --` confines it, but hides .git, so no git hook is "
        "installed.");
}

}  // namespace pkgward
