// pnpm-lock.yaml, versions 6 and 9.

#include <re2/re2.h>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

// "/name@1.0.0(peer@2.0.0)" is "name@1.0.0".
std::string pnpm_key(std::string_view key) {
  if (key.starts_with('/')) key.remove_prefix(1);
  return std::string(key.substr(0, key.find('(')));
}

LockedPackage pnpm_entry(const DocumentNode& entry) {
  const DocumentNode& resolution = entry["resolution"];
  if (!resolution.is_map()) throw Error("{} has no resolution", entry.key);
  const auto [name, reference] = split_npm_spec(pnpm_key(entry.key));
  LockedPackage package{.name = entry["name"].present() ? entry["name"].text : name,
                        .version = entry["version"].text,
                        .hashes = strongest(parse_integrity(resolution["integrity"].text))};
  if (package.version.empty() && reference.find_first_of(":/") == std::string::npos) package.version = reference;
  // A package from a named registry is "name@prefix:1.0.0".
  static const RE2 prefixed(R"(([a-z][\w.-]*:)(\d+\.\d+\.\d+[\w.+-]*))");
  if (std::string prefix;
      !reference.starts_with("file:") && RE2::FullMatch(reference, prefixed, &prefix, &package.version)) {
    package.registry = prefix;
  }
  package.subfolder = normalize_path("./" + resolution["path"].text);
  const std::string& type = resolution["type"].text;
  if (type == "git") {
    package.source = SourceKind::kGit;
    package.location = resolution["repo"].text + "#" + resolution["commit"].text;
  } else if (type == "directory") {
    package.source = SourceKind::kFolder;
    package.location = resolution["directory"].text;
  } else if (!type.empty()) {
    throw Error("{} has a resolution of type '{}', which cannot be scanned", entry.key, type);
  } else if (resolution["tarball"].present() && !set_npm_source(package, resolution["tarball"].text)) {
    throw Error("{} has a tarball that is neither a URL nor a path", entry.key);
  }
  package.from_checkout = package.from_checkout || resolution["gitHosted"].is_true();
  return package;
}

// Node, Deno or Bun itself, with a download for each platform. Returns whether the entry is one.
bool add_pnpm_runtime(const DocumentNode& entry, LockBuilder& builder) {
  const DocumentNode& resolution = entry["resolution"];
  if (resolution["type"].text != "variations" && resolution["type"].text != "binary") return false;
  const auto add = [&](const DocumentNode& download) {
    builder.lock().runtimes.push_back({.name = split_npm_spec(pnpm_key(entry.key)).first,
                                       .version = entry["version"].text,
                                       .source = SourceKind::kUrl,
                                       .location = download["url"].text + download["tarball"].text,
                                       .file = builder.lock().path,
                                       .line = entry.line});
  };
  if (!resolution["variants"].present()) add(resolution);
  for (const DocumentNode& variant : resolution["variants"].items) add(variant["resolution"]);
  return true;
}

void add_pnpm_edges(const DocumentNode& owner, const std::string& from, LockBuilder& builder) {
  for (const std::string_view field :
       {"dependencies", "devDependencies", "optionalDependencies", "configDependencies"}) {
    for (const DocumentNode& edge : owner[field].items) {
      const std::string value = pnpm_key(edge.is_map() ? edge["version"].text : edge.text);
      if (value.starts_with("link:") || contains(value, "runtime:")) continue;
      builder.expect(1);
      // For an alias, a URL or a path, the value is the whole key.
      const std::string to = builder.has(edge.key + "@" + value) ? edge.key + "@" + value : value;
      builder.insist(from, to, edge);
      if (field != "configDependencies") continue;
      for (const size_t index : builder.packages_at(to)) builder.lock().packages[index].configures_client = true;
    }
  }
}

void read_pnpm_document(const DocumentNode& root, LockBuilder& builder) {
  const DocumentNode& version = root["lockfileVersion"];
  const std::string major = version.text.substr(0, version.text.find('.'));
  if (major != "6" && major != "7" && major != "9") {
    throw LineFault{version.line, "lockfileVersion '" + version.text + "' is not known; 6 and 9 are"};
  }
  TextSet importers;
  for (const DocumentNode& importer : root["importers"].items) importers.insert(normalize_path(importer.key));
  TextSet runtimes;
  for (const DocumentNode& entry : root["packages"].items) {
    if (add_pnpm_runtime(entry, builder)) {
      runtimes.insert(pnpm_key(entry.key));
      continue;
    }
    builder.add(pnpm_key(entry.key), entry.line, [&] {
      LockedPackage package = pnpm_entry(entry);
      if (package.source == SourceKind::kFolder && importers.contains(normalize_path(package.location))) {
        package.source = SourceKind::kWorkspace;
      }
      return package;
    });
  }
  for (const DocumentNode& entry : root["snapshots"].items) {
    // pnpm installs what the snapshots list.
    if (!builder.has(pnpm_key(entry.key)) && !runtimes.contains(pnpm_key(entry.key)))
      throw LineFault{entry.line, entry.key + " is missing from \"packages\""};
    add_pnpm_edges(entry, pnpm_key(entry.key), builder);
  }
  for (const DocumentNode& entry : root["packages"].items) add_pnpm_edges(entry, pnpm_key(entry.key), builder);
  for (const DocumentNode& importer : root["importers"].items) add_pnpm_edges(importer, LockBuilder::kProject, builder);
  add_pnpm_edges(root, LockBuilder::kProject, builder);
}

}  // namespace

void read_pnpm_lock(const DocumentNode& documents, LockBuilder& builder) {
  bool any = false;
  for (const DocumentNode& root : documents.items) {
    if (root.items.empty() && root.text.empty()) continue;
    read_pnpm_document(root, builder);
    any = true;
  }
  if (!any) throw LineFault{1, "it has no lockfileVersion"};
}

}  // namespace pkgward
