// npm's package-lock.json and npm-shrinkwrap.json, versions 1 to 3.

#include <fnmatch.h>

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

constexpr std::string_view kModulesFolder = "node_modules/";

// Node's look-up: the nearest node_modules on the way up that has the name.
std::string installed_path(const LockBuilder& builder, std::string_view from, const std::string& name) {
  for (;; from = folder_of(from)) {
    std::string path = fmt::format("{}{}{}{}", from, from.empty() ? "" : "/", kModulesFolder, name);
    if (from.empty() || builder.has(path) || from == "/") return path;
  }
}

bool is_declared_workspace(const DocumentNode& project, const std::string& folder) {
  const DocumentNode& list = project["workspaces"].is_map() ? project["workspaces"]["packages"] : project["workspaces"];
  return std::ranges::any_of(list.items, [&](const DocumentNode& pattern) {
    const int flags = contains(pattern.text, "**") ? 0 : FNM_PATHNAME;
    return fnmatch(normalize_path(pattern.text).c_str(), folder.c_str(), flags) == 0;
  });
}

LockedPackage npm_entry(const DocumentNode& entry, std::string name, const std::string& path) {
  if (!entry.is_map()) throw Error("the entry for {} is not an object", path);
  LockedPackage package{.name = entry["name"].text.empty() ? std::move(name) : entry["name"].text,
                        .version = entry["version"].text,
                        .hashes = strongest(parse_integrity(entry["integrity"].text)),
                        .install_paths = {path},
                        .optional = entry["optional"].is_true()};
  // Version 1 keeps an alias or a source where the version should be.
  if (package.version.starts_with("npm:")) {
    std::tie(package.name, package.version) = split_npm_spec(package.version.substr(4));
  } else if (set_npm_source(package, package.version)) {
    package.version.clear();
  }
  const std::string& resolved = entry["resolved"].text;
  if (!resolved.empty() && resolved != "false" && !set_npm_source(package, resolved)) {
    throw Error("{} resolves to '{}', which is neither a URL nor a path", package.name, resolved);
  }
  return package;
}

// The flag alone proves nothing: npm fetches what the project bundles, and what claims a bundle that it is not in.
bool arrives_in_parent(const DocumentNode& entry, std::string_view flag, const std::string& path) {
  return entry[flag].is_true() && path.rfind(kModulesFolder) != path.find(kModulesFolder) &&
         entry["resolved"].text.empty() && entry["integrity"].text.empty();
}

bool is_in_declared_bundle(const TextMap<const DocumentNode*>& entries, std::string_view path) {
  for (; !path.empty() && path != "/"; path = folder_of(path)) {
    const auto parent = entries.find(path);
    if (parent != entries.end() && (*parent->second)["bundleDependencies"].present()) return true;
  }
  return false;
}

void read_package_map(const DocumentNode& packages, LockBuilder& builder) {
  const DocumentNode& project = packages[""];
  TextMap<const DocumentNode*> entries;
  for (const DocumentNode& entry : packages.items) entries[entry.key] = &entry;
  for (const DocumentNode& entry : packages.items) {
    const std::string& path = entry.key;
    if (path.empty() || entry["link"].is_true()) continue;
    if (arrives_in_parent(entry, "inBundle", path) && is_in_declared_bundle(entries, folder_of(path))) continue;
    builder.add(path, entry.line, [&] {
      const size_t modules = path.rfind(kModulesFolder);
      if (modules != std::string::npos) return npm_entry(entry, path.substr(modules + kModulesFolder.size()), path);
      LockedPackage package = npm_entry(entry, std::string(basename_of(path)), path);
      package.source = is_declared_workspace(project, path) ? SourceKind::kWorkspace : SourceKind::kFolder;
      package.location = path;
      return package;
    });
  }
  for (const DocumentNode& entry : packages.items) {
    if (!entry["link"].is_true()) continue;
    const std::string& target = entry["resolved"].text;
    if (target.empty()) continue;
    if (!builder.has(target)) {
      builder.add(target, entry.line, [&] {
        return LockedPackage{
            .name = std::string(basename_of(target)), .source = SourceKind::kFolder, .location = target};
      });
    }
    builder.alias(entry.key, target);
  }
  for (const DocumentNode& entry : packages.items) {
    if (!entry.key.empty() && !builder.has(entry.key)) continue;
    for (const std::string_view field : kNpmDependencyFields) {
      if (field == "dependencies" || field == "devDependencies") builder.expect(entry[field].items.size());
      for (const DocumentNode& wanted : entry[field].items) {
        builder.depend(entry.key, installed_path(builder, entry.key, wanted.key));
      }
    }
  }
}

void read_dependency_tree(const DocumentNode& tree, const std::string& folder, LockBuilder& builder) {
  const auto path_of = [&](const DocumentNode& entry) {
    return fmt::format("{}{}{}", folder, kModulesFolder, entry.key);
  };
  for (const DocumentNode& entry : tree.items) {
    const std::string path = path_of(entry);
    if (arrives_in_parent(entry, "bundled", path)) continue;
    builder.add(path, entry.line, [&] { return npm_entry(entry, entry.key, path); });
  }
  for (const DocumentNode& entry : tree.items) {
    const std::string path = path_of(entry);
    read_dependency_tree(entry["dependencies"], path + "/", builder);
    if (!builder.has(path)) continue;
    for (const DocumentNode& wanted : entry["requires"].items) {
      builder.depend(path, installed_path(builder, path, wanted.key));
    }
  }
}

}  // namespace

void read_package_lock(const DocumentNode& root, LockBuilder& builder) {
  const DocumentNode& version = root["lockfileVersion"];
  if (version.present() && version.text != "1" && version.text != "2" && version.text != "3") {
    throw LineFault{version.line, "lockfileVersion " + version.text + " is not known; 1 to 3 are"};
  }
  for (const std::string_view field : {"packages", "dependencies"}) {
    if (root[field].present() && !root[field].is_map()) {
      throw LineFault{root[field].line, fmt::format("\"{}\" is not an object", field)};
    }
  }
  if (root["packages"].present()) {
    builder.expect(root["dependencies"].items.size());
    read_package_map(root["packages"], builder);
  } else if (root["dependencies"].present() || version.text == "1") {
    read_dependency_tree(root["dependencies"], "", builder);
  } else {
    throw LineFault{1, R"(it has neither "packages" nor "dependencies")"};
  }
}

}  // namespace pkgward
