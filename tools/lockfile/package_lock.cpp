// npm's package-lock.json and npm-shrinkwrap.json, versions 1 to 4.

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/base/glob.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

constexpr std::string_view kModulesFolder = "node_modules/";

bool is_declared_workspace(const DocumentNode& project, const std::string& folder) {
  const DocumentNode& list = project["workspaces"].is_map() ? project["workspaces"]["packages"] : project["workspaces"];
  return std::ranges::any_of(
      list.items, [&](const DocumentNode& pattern) { return path_matches(normalize_path(pattern.text), folder); });
}

LockedPackage npm_entry(const DocumentNode& entry, std::string name, const std::string& path) {
  if (!entry.is_map()) throw Error("the entry for {} is not an object", path);
  LockedPackage package{.name = entry["name"].text.empty() ? std::move(name) : entry["name"].text,
                        .version = entry["version"].text,
                        .hashes = strongest(parse_integrity(entry["integrity"].text)),
                        .install_paths = {path}};
  for (const DocumentNode& script : entry["scripts"].items) {
    if (script.kind != DocumentNode::Kind::kScalar) throw Error("a script of {} is not text", package.name);
    package.scripts[script.key] = script.text;
  }
  for (const DocumentNode& command : entry["bin"].items) {
    package.commands[command.key.empty() ? std::string(basename_of(command.text)) : command.key] = command.text;
  }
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

// The inBundle flag is not enough: npm still fetches a package that the root project bundles, or one that is flagged
// but belongs to no bundle.
bool claims_bundle(const DocumentNode& entry, const std::string& path) {
  return (entry["inBundle"].is_true() || entry["bundled"].is_true()) &&
         path.rfind(kModulesFolder) != path.find(kModulesFolder) && entry["resolved"].text.empty() &&
         entry["integrity"].text.empty() && !entry["scripts"].present();
}

// npm writes such an entry for an optional peer that it did not install, and passes over it.
bool names_no_archive(const DocumentNode& entry) {
  return entry.is_map() && entry["version"].text.empty() && entry["resolved"].text.empty();
}

std::string name_at(const std::string& path) {
  const size_t modules = path.rfind(kModulesFolder);
  return modules == std::string::npos ? std::string(basename_of(path)) : path.substr(modules + kModulesFolder.size());
}

// The entries by their install paths. Version 1 nests its entries, and has other field names.
class PackageLockReader {
 public:
  PackageLockReader(LockBuilder& builder, bool is_nested) : builder_(builder), is_nested_(is_nested) {}

  void add_entry(const std::string& path, const DocumentNode& entry) {
    entries_[path] = &entry;
    order_.emplace_back(path, &entry);
    if (!is_nested_) return;
    for (const DocumentNode& inner : entry["dependencies"].items) {
      add_entry(fmt::format("{}/{}{}", path, kModulesFolder, inner.key), inner);
    }
  }

  void read(const DocumentNode& project) {
    TextSet linked;
    for (const auto& [path, entry] : order_) {
      if ((*entry)["link"].is_true() && !(*entry)["extraneous"].is_true()) linked.insert((*entry)["resolved"].text);
      if (contains(path, kModulesFolder) && !bundlers_.contains(path)) find_bundle(path, *entry);
    }
    for (const auto& [path, entry] : order_) {
      const bool is_folder = !contains(path, kModulesFolder);
      if (path.empty() || (*entry)["link"].is_true() || bundlers_.contains(path)) continue;
      // A workspace that was removed stays behind as extraneous.
      if (is_folder
              ? (*entry)["extraneous"].is_true() && !linked.contains(path) && !exists(builder_.lock().folder / path)
              : names_no_archive(*entry)) {
        removed_.insert(path);
        continue;
      }
      add_package(path, *entry, project);
    }
    for (const auto& [path, entry] : order_) add_link(path, *entry);
    for (const auto& [path, entry] : order_) add_claim(path, *entry);
    for (const auto& [path, entry] : order_) add_edges(path, *entry);
  }

 private:
  std::vector<std::string_view> fields() const {
    if (is_nested_) return {"requires"};
    return {kNpmDependencyFields.begin(), kNpmDependencyFields.end()};
  }

  // As npm decides it: a bundle holds what its list names, and what those depend on inside it.
  void find_bundle(const std::string& bundler, const DocumentNode& entry) {
    std::vector<std::pair<std::string, std::string>> wanted;
    const DocumentNode& list = entry["bundleDependencies"];
    // Version 1 does not record bundleDependencies, so any nested entry may be bundled.
    for (const DocumentNode& item : is_nested_ || list.is_true() ? entry["dependencies"].items : list.items) {
      wanted.emplace_back(bundler, item.key.empty() ? item.text : item.key);
    }
    while (!wanted.empty()) {
      auto [from, name] = std::move(wanted.back());
      wanted.pop_back();
      const auto path_from = [&, &module = name](const std::string& folder) {
        return fmt::format("{}/{}{}", folder, kModulesFolder, module);
      };
      while (from.size() > bundler.size() && !entries_.contains(path_from(from))) from = std::string(folder_of(from));
      const auto found = entries_.find(path_from(from));
      if (found == entries_.end() || !claims_bundle(*found->second, found->first) ||
          !bundlers_.emplace(found->first, bundler).second)
        continue;
      for (const std::string_view field : fields()) {
        for (const DocumentNode& next : (*found->second)[field].items) wanted.emplace_back(found->first, next.key);
      }
    }
  }

  void add_package(const std::string& path, const DocumentNode& entry, const DocumentNode& project) {
    builder_.add(path, entry.line, [&] {
      LockedPackage package = npm_entry(entry, name_at(path), path);
      if (contains(path, kModulesFolder)) return package;
      const bool is_own = package.scripts.empty() && is_declared_workspace(project, path);
      package.source = is_own ? SourceKind::kWorkspace : SourceKind::kFolder;
      package.location = path;
      return package;
    });
  }

  void add_link(const std::string& path, const DocumentNode& entry) {
    const std::string& target = entry["resolved"].text;
    if (!entry["link"].is_true() || target.empty() || removed_.contains(target)) return;
    if (!builder_.has(target)) {
      builder_.add(target, entry.line, [&] {
        return LockedPackage{
            .name = std::string(basename_of(target)), .source = SourceKind::kFolder, .location = target};
      });
    }
    builder_.alias(path, target);
  }

  // Records an entry that claims to be bundled. The gate checks that against the bundler's archive.
  void add_claim(const std::string& path, const DocumentNode& entry) {
    const auto bundler = bundlers_.find(path);
    if (bundler == bundlers_.end() || names_no_archive(entry)) return;
    const std::vector<size_t> owners = builder_.packages_at(bundler->second);
    if (owners.empty()) return add_package(path, entry, {});
    try {
      LockedPackage claimed = npm_entry(entry, name_at(path), path.substr(bundler->second.size() + 1));
      claimed.file = builder_.lock().path;
      claimed.line = entry.line;
      builder_.lock().packages[owners[0]].bundled.push_back(std::move(claimed));
    } catch (const Error& error) {
      throw LineFault{entry.line, error.what()};
    }
  }

  bool is_met_by_bundle(std::string_view from, const std::string& name) const {
    for (; from.size() > 1; from = folder_of(from)) {
      if (bundlers_.contains(fmt::format("{}/{}{}", from, kModulesFolder, name))) return true;
    }
    return false;
  }

  void add_edges(const std::string& path, const DocumentNode& entry) {
    if (!path.empty() && !builder_.has(path)) return;
    for (const std::string_view field : fields()) {
      if (field == "dependencies" || field == "devDependencies") builder_.expect(entry[field].items.size());
      for (const DocumentNode& wanted : entry[field].items) {
        const std::string to = installed_path(builder_, path, wanted.key);
        const bool peer = field == "peerDependencies";
        if (is_met_by_bundle(path, wanted.key)) continue;
        if (field == "devDependencies" || (peer && entry["peerDependenciesMeta"][wanted.key]["optional"].is_true())) {
          builder_.depend(path, to);
        } else {
          builder_.require(
              path, to,
              {.name = wanted.key, .range = wanted.text, .optional = field == "optionalDependencies", .peer = peer});
        }
      }
    }
  }

  LockBuilder& builder_;
  bool is_nested_;
  std::vector<std::pair<std::string, const DocumentNode*>> order_;
  TextMap<const DocumentNode*> entries_;
  TextMap<std::string> bundlers_;  // for each bundled entry, the path of the one that holds it
  TextSet removed_;
};

}  // namespace

std::string installed_path(const LockBuilder& builder, std::string_view from, const std::string& name) {
  for (;; from = folder_of(from)) {
    std::string path = fmt::format("{}{}{}{}", from, from.empty() ? "" : "/", kModulesFolder, name);
    if (from.empty() || builder.has(path) || from == "/") return path;
  }
}

void read_package_lock(const DocumentNode& root, LockBuilder& builder) {
  const DocumentNode& version = root["lockfileVersion"];
  if (version.present() && (version.text.size() != 1 || version.text < "1" || version.text > "4")) {
    throw LineFault{version.line, "lockfileVersion " + version.text + " is not known; 1 to 4 are"};
  }
  for (const std::string_view field : {"packages", "dependencies"}) {
    if (root[field].present() && !root[field].is_map()) {
      throw LineFault{root[field].line, fmt::format("\"{}\" is not an object", field)};
    }
  }
  if (root["packages"].present()) {
    builder.expect(root["dependencies"].items.size());
    PackageLockReader reader(builder, false);
    for (const DocumentNode& entry : root["packages"].items) reader.add_entry(entry.key, entry);
    reader.read(root["packages"][""]);
  } else if (root["dependencies"].present() || version.text == "1") {
    PackageLockReader reader(builder, true);
    for (const DocumentNode& entry : root["dependencies"].items)
      reader.add_entry(std::string(kModulesFolder) + entry.key, entry);
    reader.read({});
  } else {
    throw LineFault{1, R"(it has neither "packages" nor "dependencies")"};
  }
}

}  // namespace pkgward
