// What the project's own manifests ask for, which clients install whether or not the lock file has it.

#include "tools/lockfile/npm_project.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/base/glob.h"
#include "tools/base/npm_range.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

constexpr int kDeepestWorkspace = 8;

std::optional<ProjectManifest> project_manifest(const std::filesystem::path& project, const std::string& folder,
                                                const FileReader& read) {
  const std::string path = (project / folder / "package.json").lexically_normal();
  try {
    return ProjectManifest{folder, path, parse_json_document(decode_text(read(path)))};
  } catch (const Error&) {
    return std::nullopt;
  } catch (const LineFault&) {
    return std::nullopt;
  }
}

std::vector<std::string> folders_matching(const std::filesystem::path& project,
                                          const std::vector<std::string>& patterns) {
  int depth = 0;
  for (const std::string& pattern : patterns) {
    depth = std::max(depth,
                     contains(pattern, "**") ? kDeepestWorkspace : static_cast<int>(std::ranges::count(pattern, '/')));
  }
  std::vector<std::string> folders;
  std::error_code failure;
  namespace fs = std::filesystem;
  for (fs::recursive_directory_iterator entry(project, fs::directory_options::skip_permission_denied, failure), end;
       entry != end; entry.increment(failure)) {
    const bool is_foreign = entry->path().filename() == "node_modules" || entry->path().filename() == ".git";
    if (is_foreign || entry.depth() >= depth) entry.disable_recursion_pending();
    if (is_foreign || !entry->is_directory(failure)) continue;
    const std::string folder = normalize_path(entry->path().lexically_relative(project).string());
    bool is_member = false;
    for (const std::string& pattern : patterns) {
      const bool negated = pattern.starts_with('!');
      if (path_matches(normalize_path(pattern.substr(negated ? 1 : 0)), folder)) is_member = !negated;
    }
    if (is_member) folders.push_back(folder);
  }
  std::ranges::sort(folders);
  return folders;
}

// The package's name in a key such as "parent/**/@scope/name", "parent>name@1" or "name@<2".
std::string overridden_name(std::string_view key) {
  static const RE2 last_name(R"((?:^|[^@ |]>|/)((?:@[\w.~-]+/)?[\w.~-]+)(?:@[^/]*)?$)");
  std::string name;
  RE2::PartialMatch(std::string(key), last_name, &name);
  return name;
}

void add_overrides(const DocumentNode& table, const std::string& file, std::vector<Want>& overrides) {
  for (const DocumentNode& item : table.items) {
    const DocumentNode& range = item.is_map() ? item["."] : item;
    if (range.present() && item.key != ".") {
      overrides.push_back({.name = overridden_name(item.key), .range = range.text, .file = file, .line = item.line});
    }
    add_overrides(item, file, overrides);
  }
}

class ProjectChecker {
 public:
  ProjectChecker(LockBuilder& builder, const FileReader& read)
      : builder_(builder), lock_(builder.lock()), manifests_(read_npm_project(lock_.folder, read)) {
    if (lock_.format == "pnpm") workspace_ = read_pnpm_workspace(lock_.folder, read);
    for (size_t i = 0; i < lock_.packages.size(); ++i) by_name_[lock_.packages[i].name].push_back(i);
    for (const ProjectManifest& manifest : manifests_) {
      if (!manifest.folder.empty()) members_.insert(manifest.root["name"].text);
      lock_.members.push_back(manifest.folder);
    }
  }

  void check() {
    const std::string workspace_file = (lock_.folder / "pnpm-workspace.yaml").lexically_normal();
    add_overrides(workspace_["overrides"], workspace_file, lock_.overrides);
    add_config_dependencies(workspace_["configDependencies"], workspace_file);
    for (const ProjectManifest& manifest : manifests_) {
      for (const std::string_view field : kNpmDependencyFields) {
        for (const DocumentNode& wanted : manifest.root[field].items) check_dependency(manifest, field, wanted);
      }
      if (!manifest.folder.empty()) continue;
      if (lock_.format == "pnpm") add_config_dependencies(manifest.root["pnpm"]["configDependencies"], manifest.path);
      for (const DocumentNode* table :
           {&manifest.root["overrides"], &manifest.root["resolutions"], &manifest.root["pnpm"]["overrides"]}) {
        add_overrides(*table, manifest.path, lock_.overrides);
      }
    }
    for (const Want& forced : lock_.overrides) {
      const bool is_used = lock_.format == "yarn" || by_name_.contains(forced.name);
      if (is_used && is_fetched(forced.range) && !is_in_lock(forced, nullptr)) {
        lock_.wants.emplace_back(forced).optional = true;
      }
    }
    std::erase_if(lock_.wants, [&](const Want& want) { return want.from && is_overridden(want); });
  }

 private:
  static bool is_fetched(std::string_view range) {
    const auto starts = {"workspace:", "catalog:", "link:", "portal:", "patch:", "runtime:", "$", "-"};
    return std::ranges::none_of(starts, [&](const char* start) { return range.starts_with(start); });
  }

  // An override may lock a version outside the range on purpose. Yarn 1 still has an entry for the original range.
  bool is_overridden(const Want& want) const {
    return lock_.format != "yarn" && std::ranges::any_of(lock_.overrides, [&](const Want& forced) {
             return forced.name == want.name && by_name_.contains(registry_request(forced.name, forced.range).first);
           });
  }

  bool is_in_lock(const Want& want, const ProjectManifest* owner) const {
    if (lock_.format == "yarn") return builder_.has(want.name + "@" + want.range);
    const auto [name, range] = registry_request(want.name, want.range);
    const NpmRange admitted(range);
    std::vector<size_t> places;
    if (lock_.format == "package-lock" && owner != nullptr) {
      places = builder_.packages_at(installed_path(builder_, owner->folder, want.name));
    } else if (const auto found = by_name_.find(name); found != by_name_.end()) {
      places = found->second;
    } else if (!admitted.is_valid()) {
      // A URL or a path may hold a package of any name.
      return lock_.format != "package.json";
    }
    return std::ranges::any_of(places, [&](size_t place) {
      const LockedPackage& package = lock_.packages[place];
      return !admitted.is_valid() || package.version.empty() || admitted.holds(package.version, true);
    });
  }

  void check_dependency(const ProjectManifest& manifest, std::string_view field, const DocumentNode& wanted) {
    if (wanted.kind != DocumentNode::Kind::kScalar || members_.contains(wanted.key)) return;
    Want want{.name = wanted.key,
              .range = wanted.text,
              .file = manifest.path,
              .line = wanted.line,
              .optional = field == "optionalDependencies",
              .peer = field == "peerDependencies"};
    if (want.peer &&
        (lock_.format.starts_with("yarn") || manifest.root["peerDependenciesMeta"][want.name]["optional"].is_true()))
      return;
    if (!is_fetched(want.range)) {
      if (lock_.format == "package.json" && want.range.starts_with("catalog:")) {
        throw Error("{}:{}: {} comes from a catalog; lock the project with its package manager", want.file, want.line,
                    want.name);
      }
      return;
    }
    if (lock_.format.starts_with("yarn") && manifest.folder.empty()) builder_.expect(1);
    if (is_in_lock(want, &manifest) || is_overridden(want)) return;
    if (want.range.starts_with("file:") && !want.range.starts_with("file:/")) {
      want.range = "file:" + join_path(manifest.folder, want.range.substr(want.range.find(':') + 1));
    }
    lock_.wants.push_back(std::move(want));
  }

  // pnpm 10 keeps these out of the lock file, as "VERSION+INTEGRITY".
  void add_config_dependencies(const DocumentNode& table, const std::string& file) {
    for (const DocumentNode& entry : table.items) {
      const std::string& text = entry.is_map() ? entry["integrity"].text : entry.text;
      const size_t plus = text.find("+sha");
      if (plus == std::string::npos) {
        const Want want{.name = entry.key, .range = text, .file = file, .line = entry.line, .configures_client = true};
        if (!is_in_lock(want, nullptr)) lock_.wants.push_back(want);
      } else {
        builder_.add("config " + entry.key, entry.line, [&] {
          return LockedPackage{.name = entry.key,
                               .version = text.substr(0, plus),
                               .location = entry["tarball"].text,
                               .hashes = strongest(parse_integrity(text.substr(plus + 1))),
                               .file = file};
        });
      }
      for (LockedPackage& package : lock_.packages) package.configures_client |= package.name == entry.key;
    }
  }

  LockBuilder& builder_;
  Lockfile& lock_;
  std::vector<ProjectManifest> manifests_;
  DocumentNode workspace_;
  TextMap<std::vector<size_t>> by_name_;
  TextSet members_;
};

}  // namespace

DocumentNode read_pnpm_workspace(const std::filesystem::path& folder, const FileReader& read) {
  const std::filesystem::path path = (folder / "pnpm-workspace.yaml").lexically_normal();
  std::string text;
  try {
    text = decode_text(read(path));
  } catch (const Error&) {
    return {};
  }
  try {
    return parse_yaml_documents(text, true).at(0);
  } catch (const LineFault& fault) {
    throw Error("{}:{}: {}", path.string(), fault.line, fault.cause);
  }
}

std::vector<ProjectManifest> read_npm_project(const std::filesystem::path& folder, const FileReader& read) {
  std::vector<ProjectManifest> manifests;
  std::optional<ProjectManifest> own = project_manifest(folder, "", read);
  if (!own) return manifests;
  const DocumentNode& declared = own->root["workspaces"];
  const DocumentNode workspace =
      exists(folder / "pnpm-workspace.yaml") ? read_pnpm_workspace(folder, read) : DocumentNode();
  std::vector<std::string> patterns;
  for (const DocumentNode* list : {declared.is_map() ? &declared["packages"] : &declared, &workspace["packages"]}) {
    for (const DocumentNode& pattern : list->items) patterns.push_back(pattern.text);
  }
  manifests.push_back(std::move(*own));
  for (const std::string& member : patterns.empty() ? patterns : folders_matching(folder, patterns)) {
    if (auto manifest = project_manifest(folder, member, read)) manifests.push_back(std::move(*manifest));
  }
  return manifests;
}

void check_npm_project(const FileReader& read, LockBuilder& builder) { ProjectChecker(builder, read).check(); }

}  // namespace pkgward
