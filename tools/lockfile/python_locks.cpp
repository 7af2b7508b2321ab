// uv.lock, poetry.lock, Pipfile.lock and pylock.toml.

#include <re2/re2.h>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

LockedPackage python_entry(const DocumentNode& entry) {
  return {.ecosystem = Ecosystem::kPypi, .name = canonical_name(entry["name"].text), .version = entry["version"].text};
}

void set_source(LockedPackage& package, SourceKind source, std::string location) {
  package.source = source;
  package.location = std::move(location);
}

std::string vcs_prefix(std::string_view system) {
  return system.empty() || system == "git" ? "" : std::string(system) + "+";
}

// Reads the field names of all four formats, which do not conflict.
LockedFile locked_file(const DocumentNode& node) {
  LockedFile file{.url = node["url"].present() ? node["url"].text : node["path"].text};
  for (const std::string_view field : {"name", "file", "filename"}) file.name += node[field].text;
  if (file.name.empty()) file.name = Url(file.url).filename();
  if (node["hash"].present()) file.hashes.push_back(parse_hash(node["hash"].text));
  for (const DocumentNode& hash : node["hashes"].items) {
    if (is_known_algorithm(hash.key)) file.hashes.push_back(make_hash(hash.key, hash.text));
  }
  file.hashes = strongest(file.hashes);
  return file;
}

// A package that is one archive keeps that file's hash as its own.
void add_locked_file(LockedPackage& package, const DocumentNode& node) {
  if (!node.present()) return;
  LockedFile file = locked_file(node);
  if (package.source == SourceKind::kRegistry) {
    package.files.push_back(std::move(file));
  } else {
    package.hashes.insert(package.hashes.end(), file.hashes.begin(), file.hashes.end());
  }
}

void add_sdist_and_wheels(LockedPackage& package, const DocumentNode& entry) {
  add_locked_file(package, entry["sdist"]);
  for (const DocumentNode& wheel : entry["wheels"].items) add_locked_file(package, wheel);
}

LockedPackage uv_entry(const DocumentNode& entry, const DocumentNode& members) {
  LockedPackage package = python_entry(entry);
  const DocumentNode& source = entry["source"];
  if (source["registry"].present()) {
    package.registry = source["registry"].text;
  } else if (source["git"].present()) {
    set_source(package, SourceKind::kGit, source["git"].text);
    static const RE2 subdirectory(R"([?&]subdirectory=([^&#]*))");
    if (RE2::PartialMatch(package.location, subdirectory, &package.subfolder))
      package.subfolder = percent_decoded(package.subfolder);
  } else if (source["url"].present()) {
    set_source(package, SourceKind::kUrl, source["url"].text);
    package.subfolder = source["subdirectory"].text;
  } else if (source["path"].present()) {
    set_source(package, SourceKind::kFile, source["path"].text);
  } else {
    const std::string folder = source["directory"].text + source["editable"].text + source["virtual"].text;
    if (folder.empty()) throw Error("{} has a kind of source that is not known", package.name);
    bool own = folder == "." || source["virtual"].present();
    for (const DocumentNode& member : members.items) own = own || member.text == package.name;
    set_source(package, own ? SourceKind::kWorkspace : SourceKind::kFolder, folder);
  }
  add_sdist_and_wheels(package, entry);
  // A local index lists its files relative to itself.
  for (LockedFile& file : package.files) {
    if (!contains(package.registry, "://") && !file.url.empty() && !contains(file.url, "://")) {
      file.url = std::filesystem::path(package.registry) / file.url;
    }
  }
  return package;
}

LockedPackage poetry_entry(const DocumentNode& entry, const DocumentNode& old_files) {
  LockedPackage package = python_entry(entry);
  package.marker = entry["markers"].text;
  const DocumentNode& source = entry["source"];
  const std::string& type = source["type"].text;
  package.subfolder = source["subdirectory"].text;
  if (type == "git") {
    set_source(package, SourceKind::kGit, source["url"].text + "#" + source["resolved_reference"].text);
  } else if (type == "url" || type == "file" || type == "directory") {
    set_python_source(package, source["url"].text);
  } else if (type.empty() || type == "legacy") {
    package.registry = source["url"].text;
  } else {
    throw Error("{} has a source of type '{}', which is not known", package.name, type);
  }
  for (const DocumentNode& file : entry["files"].items) add_locked_file(package, file);
  for (const DocumentNode& files : old_files.items) {
    if (canonical_name(files.key) != package.name) continue;
    for (const DocumentNode& file : files.items) add_locked_file(package, file);
  }
  return package;
}

LockedPackage pipfile_entry(const DocumentNode& entry, const DocumentNode& indexes) {
  if (!entry.is_map()) throw Error("the entry for {} is not an object", entry.key);
  LockedPackage package = parse_requirement(entry.key + (entry["version"].text == "*" ? "" : entry["version"].text));
  package.marker = entry["markers"].text;
  for (const DocumentNode& hash : entry["hashes"].items) package.hashes.push_back(parse_hash(hash.text));
  package.subfolder = entry["subdirectory"].text;
  package.registry = indexes.at(0)["url"].text;
  for (const DocumentNode& index : indexes.items) {
    if (index["name"].text == entry["index"].text) package.registry = index["url"].text;
  }
  for (const std::string_view system : {"git", "hg", "svn", "bzr"}) {
    if (entry[system].present())
      set_source(package, SourceKind::kGit, vcs_prefix(system) + entry[system].text + "#" + entry["ref"].text);
  }
  for (const std::string_view place : {"path", "file"}) {
    if (entry[place].present()) set_python_source(package, entry[place].text);
  }
  return package;
}

LockedPackage pylock_entry(const DocumentNode& entry) {
  LockedPackage package = python_entry(entry);
  package.marker = entry["marker"].text;
  package.registry = entry["index"].text;
  package.subfolder = entry["vcs"]["subdirectory"].text + entry["archive"]["subdirectory"].text;
  if (const DocumentNode& vcs = entry["vcs"]; vcs.present()) {
    set_source(package, SourceKind::kGit,
               vcs_prefix(vcs["type"].text) + vcs["url"].text + vcs["path"].text + "#" + vcs["commit-id"].text);
  } else if (const DocumentNode& folder = entry["directory"]; folder.present()) {
    const bool own = normalize_path(folder["path"].text).empty();
    set_source(package, own ? SourceKind::kWorkspace : SourceKind::kFolder, folder["path"].text);
    if (folder["subdirectory"].present()) package.location += "/" + folder["subdirectory"].text;
  } else if (const DocumentNode& archive = entry["archive"]; archive.present()) {
    set_source(package, archive["url"].present() ? SourceKind::kUrl : SourceKind::kFile, locked_file(archive).url);
    add_locked_file(package, archive);
  }
  add_sdist_and_wheels(package, entry);
  return package;
}

const std::vector<DocumentNode>& package_tables(const DocumentNode& list) {
  if (list.present() && list.kind != DocumentNode::Kind::kList) {
    throw LineFault{list.line, "'" + list.key + "' is not a list of tables"};
  }
  return list.items;
}

// Edges name a package alone, or with its version where the lock file has several.
void add_python_entry(const DocumentNode& entry, LockBuilder& builder, const std::function<LockedPackage()>& read) {
  const std::string name = canonical_name(entry["name"].text);
  builder.add(name + entry["version"].text, entry.line, read);
  builder.alias(name, name + entry["version"].text);
}

void add_python_edges(const DocumentNode& entry, const DocumentNode& list, LockBuilder& builder) {
  for (const DocumentNode& wanted : list.items) {
    const std::string to =
        wanted.key.empty() ? canonical_name(wanted["name"].text) + wanted["version"].text : canonical_name(wanted.key);
    builder.depend(canonical_name(entry["name"].text) + entry["version"].text, to);
  }
}

}  // namespace

void read_uv_lock(const DocumentNode& root, LockBuilder& builder) {
  if (root["version"].text != "1") throw LineFault{root["version"].line, "only version 1 of uv.lock is known"};
  builder.lock().requires_python = root["requires-python"].text;
  for (const DocumentNode& constraint : root["manifest"]["build-constraints"].items) {
    builder.lock().constraints.push_back({.ecosystem = Ecosystem::kPypi,
                                          .name = canonical_name(constraint["name"].text),
                                          .specifier = constraint["specifier"].text,
                                          .marker = constraint["marker"].text});
  }
  builder.expect(root["distribution"].items.size());
  for (const DocumentNode& entry : package_tables(root["package"])) {
    add_python_entry(entry, builder, [&] { return uv_entry(entry, root["manifest"]["members"]); });
    add_python_edges(entry, entry["dependencies"], builder);
    for (const std::string_view groups : {"optional-dependencies", "dev-dependencies"}) {
      for (const DocumentNode& group : entry[groups].items) add_python_edges(entry, group, builder);
    }
  }
}

void read_poetry_lock(const DocumentNode& root, LockBuilder& builder) {
  if (!root["package"].present()) throw LineFault{1, "it has no 'package' list"};
  builder.lock().requires_python = root["metadata"]["python-versions"].text;
  for (const DocumentNode& entry : package_tables(root["package"])) {
    add_python_entry(entry, builder, [&] { return poetry_entry(entry, root["metadata"]["files"]); });
    add_python_edges(entry, entry["dependencies"], builder);
  }
}

void read_pipfile_lock(const DocumentNode& root, LockBuilder& builder) {
  if (!root["default"].is_map()) throw LineFault{1, "it has no \"default\" object"};
  if (const DocumentNode& version = root["_meta"]["requires"]["python_version"]; version.present()) {
    builder.lock().requires_python = "==" + version.text + ".*";
  }
  for (const DocumentNode& category : root.items) {
    if (category.key == "_meta") continue;
    for (const DocumentNode& entry : category.items) {
      builder.add(entry.key, entry.line, [&] { return pipfile_entry(entry, root["_meta"]["sources"]); });
    }
  }
}

void read_pylock(const DocumentNode& root, LockBuilder& builder) {
  const DocumentNode& version = root["lock-version"];
  if (!version.text.starts_with("1.")) throw LineFault{version.line, "only lock-version 1 is known"};
  builder.lock().requires_python = root["requires-python"].text;
  builder.expect(root["package"].items.size());
  for (const DocumentNode& entry : package_tables(root["packages"])) {
    add_python_entry(entry, builder, [&] { return pylock_entry(entry); });
    add_python_edges(entry, entry["dependencies"], builder);
  }
}

}  // namespace pkgward
