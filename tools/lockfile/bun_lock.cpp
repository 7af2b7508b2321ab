// bun.lock. Its keys are install paths without "node_modules": "parent/@scope/child".

#include "analyzer/support/path.h"
#include "tools/base/url.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

const DocumentNode& bun_details(const DocumentNode& entry) { return entry.at(entry.at(1).is_map() ? 1 : 2); }

LockedPackage bun_entry(const DocumentNode& entry) {
  const auto [name, reference] = split_npm_spec(entry.at(0).text);
  LockedPackage package{.name = name};
  if (reference.starts_with("workspace:") || reference.starts_with("root:") || reference.starts_with("link:")) {
    package.source = SourceKind::kWorkspace;
    package.location = reference.substr(reference.find(':') + 1);
  } else if (!set_npm_source(package, reference)) {
    package.version = reference;
    const std::string& place = entry.at(1).text;
    const bool is_registry = place.ends_with('/') || Url(place).path.empty();
    (is_registry ? package.registry : package.location) = place;
    package.hashes = strongest(parse_integrity(entry.at(3).text));
  } else if (package.source != SourceKind::kGit) {
    package.hashes = strongest(parse_integrity(entry.at(2).text));
  }
  return package;
}

// The key of the nearest entry of that name, searching upwards from `from` as Node does.
std::string bun_key_of(const LockBuilder& builder, std::string_view from, const std::string& name) {
  for (; !from.empty() && from != "/"; from = folder_of(from)) {
    std::string nested = fmt::format("{}/{}", from, name);
    if (!basename_of(from).starts_with('@') && builder.has(nested)) return nested;
  }
  return name;
}

void add_bun_edges(const DocumentNode& owner, const std::string& key, LockBuilder& builder) {
  for (const std::string_view field : kNpmDependencyFields) {
    if (field == "dependencies") builder.expect(owner[field].items.size());
    for (const DocumentNode& wanted : owner[field].items) {
      const std::string to = bun_key_of(builder, key, wanted.key);
      if (field == "dependencies" || field == "devDependencies") {
        builder.insist(key, to, wanted);
      } else {
        builder.depend(key, to);
      }
    }
  }
}

}  // namespace

void read_bun_lock(const DocumentNode& root, LockBuilder& builder) {
  if (!root["packages"].is_map()) throw LineFault{1, "it has no \"packages\" object"};
  for (const DocumentNode& entry : root["packages"].items) {
    builder.add(entry.key, entry.line, [&] { return bun_entry(entry); });
  }
  for (const DocumentNode& entry : root["packages"].items) add_bun_edges(bun_details(entry), entry.key, builder);
  for (const DocumentNode& workspace : root["workspaces"].items) {
    add_bun_edges(workspace, workspace.key.empty() ? LockBuilder::kProject : workspace["name"].text, builder);
  }
}

}  // namespace pkgward
