// A pyproject.toml: without a lock file, and beside uv's.

#include <algorithm>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/base/version.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

// Poetry's "^1.2" and "~1.2" in PEP 440.
std::string poetry_specifier(std::string_view constraint) {
  constraint = trim(constraint);
  if (contains(constraint, "|")) throw Error("'{}' has alternatives; run `poetry lock`", constraint);
  if (constraint.empty() || constraint == "*") return "";
  const bool caret = constraint.starts_with('^');
  if (!caret && (!constraint.starts_with('~') || constraint.starts_with("~="))) {
    return (constraint.find_first_of("<>=!~") == 0 ? "" : "==") + std::string(constraint);
  }
  const std::string_view version = trim(constraint.substr(1));
  std::vector<std::string_view> fixed;
  for (const std::string_view part : split(version, '.')) {
    fixed.push_back(part);
    if (fixed.size() == 3 || (caret ? part != "0" : fixed.size() == 2)) break;
  }
  return fmt::format(">={},=={}.*", version, join(fixed, "."));
}

// uv's and Poetry's source tables use the same keys.
void set_declared_source(LockedPackage& package, const DocumentNode& source) {
  if (source["git"].present()) {
    const std::string revision = source["rev"].text + source["tag"].text + source["branch"].text;
    package.source = SourceKind::kGit;
    package.location = source["git"].text + "#" + revision;
  } else if (source["url"].present() || source["path"].present()) {
    set_python_source(package, source["url"].text + source["path"].text);
  }
  if (source["subdirectory"].present()) package.subfolder = source["subdirectory"].text;
  if (package.marker.empty()) package.marker = source["marker"].text + source["markers"].text;
}

class PyprojectReader {
 public:
  PyprojectReader(const DocumentNode& root, LockBuilder& builder)
      : root_(root), tool_(root["tool"]), builder_(builder) {}

  void read() {
    const DocumentNode& project = root_["project"];
    const DocumentNode& poetry = tool_["poetry"];
    builder_.add("project", 1, [&] {
      return LockedPackage{.ecosystem = Ecosystem::kPypi,
                           .name = canonical_name(project["name"].text),
                           .source = SourceKind::kWorkspace,
                           .location = "."};
    });
    add_list(project["dependencies"]);
    add_list(tool_["uv"]["dev-dependencies"]);
    for (const DocumentNode* groups : {&project["optional-dependencies"], &root_["dependency-groups"]}) {
      for (const DocumentNode& group : groups->items) add_list(group);
    }
    add_poetry_table(poetry["dependencies"]);
    add_poetry_table(poetry["dev-dependencies"]);
    for (const DocumentNode& group : poetry["group"].items) add_poetry_table(group["dependencies"]);
  }

 private:
  static std::vector<DocumentNode> choices_in(const DocumentNode& node) {
    return node.kind == DocumentNode::Kind::kList ? node.items : std::vector{node};
  }

  void add(LockedPackage package, const DocumentNode& source, uint32_t line) {
    const std::string index_name = source["index"].text + source["source"].text;
    for (const DocumentNode* indexes : {&tool_["uv"]["index"], &tool_["poetry"]["source"]}) {
      for (const DocumentNode& index : indexes->items) {
        if (!index_name.empty() && index["name"].text == index_name) package.registry = index["url"].text;
      }
    }
    builder_.add(package.name, line, [&] {
      set_declared_source(package, source);
      return package;
    });
  }

  static LockedPackage requirement_at(const std::function<std::string()>& text, uint32_t line) {
    try {
      return parse_requirement(text());
    } catch (const Error& error) {
      throw LineFault{line, error.what()};
    }
  }

  void add_list(const DocumentNode& list) {
    for (const DocumentNode& item : list.items) {
      if (item.is_map()) continue;  // it includes another group
      const LockedPackage package = requirement_at([&] { return item.text; }, item.line);
      if (package.name == canonical_name(root_["project"]["name"].text)) continue;
      const std::vector<DocumentNode>& sources = tool_["uv"]["sources"].items;
      const auto own =
          std::ranges::find(sources, package.name, [](const DocumentNode& node) { return canonical_name(node.key); });
      for (const DocumentNode& source : choices_in(own != sources.end() ? *own : DocumentNode()))
        add(package, source, item.line);
    }
  }

  void add_poetry_table(const DocumentNode& table) {
    for (const DocumentNode& entry : table.items) {
      if (entry.key == "python") continue;
      for (const DocumentNode& choice : choices_in(entry)) {
        LockedPackage package = requirement_at(
            [&] { return entry.key + poetry_specifier(choice.is_map() ? choice["version"].text : choice.text); },
            entry.line);
        for (const DocumentNode& extra : choice["extras"].items) package.extras.push_back(canonical_name(extra.text));
        add(std::move(package), choice, entry.line);
      }
    }
  }

  const DocumentNode& root_;
  const DocumentNode& tool_;
  LockBuilder& builder_;
};

// Empty if there is none that uv could read.
Lockfile declared_in(const std::filesystem::path& path, const FileReader& read) {
  Lockfile declared{.path = path.lexically_normal()};
  LockBuilder builder(declared);
  try {
    DocumentNode root = parse_toml_document(decode_text(read(declared.path)));
    for (DocumentNode& table : root.items) {
      if (table.key == "tool")
        std::erase_if(table.items, [](const DocumentNode& tool) { return tool.key == "poetry"; });
    }
    PyprojectReader(root, builder).read();
  } catch (const Error&) {
    return {};
  } catch (const LineFault& fault) {
    throw Error("{}:{}: {}", declared.path, fault.line, fault.cause);
  }
  return declared;
}

bool lists_name(const DocumentNode& list, const std::string& name) {
  return std::ranges::count(list.items, name, [](const DocumentNode& item) { return item["name"].text; }) != 0;
}

bool is_settled_by(const DocumentNode& root, const Lockfile& lock, const LockedPackage& wanted) {
  const std::string specifier = wanted.version.empty() ? wanted.specifier : "==" + wanted.version;
  bool has_entry = false;
  for (const LockedPackage& entry : lock.packages) {
    if (entry.name != wanted.name) continue;
    has_entry = true;
    const bool from_index = wanted.source == SourceKind::kRegistry;
    if (entry.source != SourceKind::kRegistry || (from_index && python_version_matches(entry.version, specifier)))
      return true;
  }
  if (lists_name(root["manifest"]["overrides"], wanted.name)) return true;
  // uv records a requirement that its marker rules out in the metadata, but locks no package for it.
  const auto knows_it = [&](const DocumentNode& entry) {
    const DocumentNode& metadata = entry["metadata"];
    return lists_name(metadata["requires-dist"], wanted.name) ||
           std::ranges::any_of(metadata["requires-dev"].items,
                               [&](const DocumentNode& group) { return lists_name(group, wanted.name); });
  };
  return (!has_entry || !wanted.marker.empty()) && std::ranges::any_of(root["package"].items, knows_it);
}

}  // namespace

void read_pyproject(const DocumentNode& root, LockBuilder& builder) {
  if (const DocumentNode& workspace = root["tool"]["uv"]["workspace"]; workspace.present()) {
    throw LineFault{workspace.line, "a workspace needs a lock file; run `uv lock`"};
  }
  PyprojectReader(root, builder).read();
}

void check_uv_project(const DocumentNode& root, const FileReader& read, const Lockfile& lock) {
  for (const LockedPackage& member : lock.packages) {
    if (member.source != SourceKind::kWorkspace) continue;
    for (const LockedPackage& wanted : declared_in(lock.folder / member.location / "pyproject.toml", read).packages) {
      if (wanted.source == SourceKind::kWorkspace || is_settled_by(root, lock, wanted)) continue;
      throw Error("{}:{}: {} does not lock {}, so uv would resolve the project anew; run `uv lock`", wanted.file,
                  wanted.line, lock.path, wanted.label());
    }
  }
}

}  // namespace pkgward
