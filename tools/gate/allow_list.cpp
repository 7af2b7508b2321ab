#include "tools/gate/allow_list.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/document.h"
#include "tools/base/url.h"
#include "tools/policy/edit.h"

namespace pkgward {
namespace {

constexpr const char* kPnpmAllowMap = "allowBuilds";

// A settings file. It is edited with LF line ends, and saved with its original line ends and byte order mark.
struct SettingsFile {
  explicit SettingsFile(const std::filesystem::path& file)
      : path(file.lexically_normal()),
        bytes(exists(file) ? read_text_file(file) : ""),
        text(replace_all(without_bom(bytes), "\r\n", "\n")) {}

  DocumentNode parse() const {
    try {
      if (path.extension() != ".json") return parse_yaml_documents(text, true).at(0);
      if (!exists(path)) throw Error("{} is missing", path.string());
      return parse_json_document(text);
    } catch (const LineFault& fault) {
      throw Error("{}:{}: {}", path.string(), fault.line, fault.cause);
    }
  }

  void save() const {
    const std::string bom = bytes.substr(0, bytes.size() - without_bom(bytes).size());
    replace_file(path, bom + (contains(bytes, "\r\n") ? replace_all(text, "\n", "\r\n") : text));
  }

  std::filesystem::path path;
  std::string bytes;
  std::string text;
};

std::string name_of_label(const std::string& label) { return label.substr(0, label.find('@', 1)); }

// Drops the packages that the list already allows or refuses. pnpm's placeholder for an undecided one does not count.
void drop_decided(std::vector<std::string>& packages, const DocumentNode& list) {
  std::erase_if(packages, [&](const std::string& package) {
    return std::ranges::any_of(list.items, [&](const DocumentNode& item) {
      const std::string& entry = list.is_map() ? item.key : item.text;
      const bool is_decided = !list.is_map() || item.is_true() || item.text == "false" || item["built"].present();
      return is_decided && (entry == package || entry == name_of_label(package));
    });
  });
}

// `add` puts one package into the list, which is a table or, as `is_map` says, an array.
AllowListEdit edit_manifest(SettingsFile& manifest, const char* name, bool is_map, std::vector<std::string> packages,
                            void (*add)(nlohmann::ordered_json& list, const std::string& package)) {
  const DocumentNode root = manifest.parse();
  const DocumentNode& known = root[name];
  if (!root.is_map() ||
      (known.present() && known.kind != (is_map ? DocumentNode::Kind::kMap : DocumentNode::Kind::kList))) {
    throw Error("{}:{}: {} does not have the expected form", manifest.path.string(), known.line, name);
  }
  drop_decided(packages, known);
  if (packages.empty()) return {manifest.path, name};
  auto json = nlohmann::ordered_json::parse(manifest.text);
  for (const std::string& package : packages) add(json[name], package);
  // As npm does, take the indentation from the first key.
  const std::string_view opening = std::string_view(manifest.text).substr(0, manifest.text.find('"'));
  const std::string_view indent = contains(opening, "\n") ? opening.substr(opening.rfind('\n') + 1) : "  ";
  manifest.text = json.dump(static_cast<int>(indent.size()), indent.starts_with('\t') ? '\t' : ' ') + "\n";
  manifest.save();
  return {manifest.path, name, packages.size()};
}

// Inserts lines below the setting's key, so that the file's comments and order are preserved.
AllowListEdit edit_workspace(SettingsFile& workspace, std::vector<std::string> packages) {
  const DocumentNode root = workspace.parse();
  const std::string name = kPnpmAllowMap;
  const DocumentNode& known = root[name];
  drop_decided(packages, known);
  if (packages.empty()) return {workspace.path, name};
  const std::vector<std::string_view> old_lines = split(workspace.text, '\n');
  std::vector<std::string> lines(old_lines.begin(), old_lines.end());
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (!known.present()) lines.push_back(name + ":");
  const size_t key_line = known.present() ? known.line : lines.size();
  const std::string first_item = known.items.empty() ? "  " : lines.at(known.items[0].line - 1);
  const std::string indent = first_item.substr(0, first_item.find_first_not_of(' '));
  for (const std::string& package : packages) {
    const std::string quoted = nlohmann::json(package).dump();
    lines.at(key_line - 1) += "\n" + indent + quoted + ": true";
  }
  workspace.text = join(lines, "\n") + "\n";
  bool sound = false;
  try {
    sound = parse_yaml_documents(workspace.text, true).at(0)[name].items.size() == known.items.size() + packages.size();
  } catch (const LineFault&) {
    sound = false;
  }
  if (!sound)
    throw Error("{}:{}: write {} with one entry a line, then try again", workspace.path.string(), known.line, name);
  workspace.save();
  return {workspace.path, name, packages.size()};
}

}  // namespace

bool has_allow_list(const Lockfile& lock) {
  return lock.format == "package-lock" || lock.format == "pnpm" || lock.format == "yarn-berry" || lock.format == "bun";
}

std::string allow_list_entry(const Lockfile& lock, const LockedPackage& package) {
  return lock.format == "bun" ? package.name : package.label();
}

bool can_be_allowed(const Lockfile& lock, const LockedPackage& package) {
  if (package.source != SourceKind::kRegistry || package.unlocked) return false;
  // npm takes the version that an entry is compared with from the locked URL.
  const std::string file =
      fmt::format("/{}/-/{}-{}.tgz", package.name, package.name.substr(package.name.find('/') + 1), package.version);
  return lock.format != "package-lock" || percent_decoded(Url(package.location).path).ends_with(file);
}

AllowListEdit allow_scripts(const Lockfile& lock, std::vector<std::string> packages) {
  using Json = nlohmann::ordered_json;
  std::ranges::sort(packages);
  packages.erase(std::ranges::unique(packages).begin(), packages.end());
  SettingsFile manifest(lock.folder / "package.json");
  if (lock.format == "package-lock") {
    return edit_manifest(manifest, "allowScripts", true, std::move(packages),
                         [](Json& list, const std::string& package) { list[package] = true; });
  }
  if (lock.format == "yarn-berry") {
    return edit_manifest(manifest, "dependenciesMeta", true, std::move(packages),
                         [](Json& list, const std::string& package) { list[package]["built"] = true; });
  }
  if (lock.format == "bun") {
    return edit_manifest(manifest, "trustedDependencies", false, std::move(packages),
                         [](Json& list, const std::string& package) { list.push_back(package); });
  }
  // pnpm 11 and later read no other list, but a refusal in an older one still says what the project wants.
  SettingsFile workspace(lock.folder / "pnpm-workspace.yaml");
  const DocumentNode in_manifest = manifest.parse()["pnpm"];
  for (const char* refusals : {"neverBuiltDependencies", "ignoredBuiltDependencies"}) {
    drop_decided(packages, in_manifest[refusals]);
    drop_decided(packages, workspace.parse()[refusals]);
  }
  DocumentNode refused = in_manifest[kPnpmAllowMap];
  std::erase_if(refused.items, [](const DocumentNode& item) { return item.is_true(); });
  drop_decided(packages, refused);
  return edit_workspace(workspace, std::move(packages));
}

}  // namespace pkgward
