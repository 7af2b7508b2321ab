#include "analyzer/ecosystem/npm/read.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "analyzer/ecosystem/npm/dependencies.h"
#include "analyzer/ecosystem/npm/gyp.h"
#include "analyzer/ecosystem/npm/packument.h"
#include "analyzer/ecosystem/npm/scripts.h"
#include "analyzer/ecosystem/resolver.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

void enter_node_module(Draft& draft, const File* file, Location declared, const std::string& name) {
  if (file == nullptr) return;
  const std::string_view extension = extension_of(file->path);
  if (extension == ".json" || extension == ".node" || extension == ".wasm") return;
  const std::optional<Language> language = language_of(*file);
  const bool is_typed = language == Language::kTypeScript || extension.ends_with("ts");
  const bool is_code = language == Language::kJavaScript || language == Language::kTypeScript;
  if (!is_code && is_style_sheet(*file)) return;
  draft.enter({.phase = Phase::kImport,
               .language = is_typed ? Language::kTypeScript : Language::kJavaScript,
               .target = file->path,
               .declared = std::move(declared),
               .name = name,
               .note = fmt::format("{} loads {}", name, file->path),
               .is_secondary = name != "main" && name != "exports"});
}

void read_module_entries(Draft& draft, const NodeModules& modules, const Document& manifest) {
  const Setting& exports = manifest.root["exports"];
  const Setting& main = manifest.root["main"];
  TextSet entered;
  const auto enter = [&](const File* file, const Setting& where, const std::string& name) {
    if (file == nullptr || !entered.insert(file->path).second) return;
    enter_node_module(draft, file, manifest.path.empty() ? Location{file->path} : manifest.at(where), name);
  };
  const std::vector<const Setting*> for_browsers = export_targets(root_export(exports)["browser"]);
  for (const Setting* target : export_targets(root_export(exports))) {
    if (std::ranges::count(for_browsers, target) == 0) enter(modules.load_url(target->text), *target, "exports");
  }
  // `exports` overrides `main`, but not for older tools, nor when the folder is loaded by its path.
  if (main || !exports) enter(modules.load_folder(""), main, "main");
  for (const Setting* target : for_browsers) enter(modules.load_url(target->text), *target, "exports browser");
  for (const Setting& subpath : exports.items) {
    for (const Setting* target : export_targets(subpath)) {
      // Tools read other files through `exports` too, and only source is loaded as a module.
      const File* file = draft.package.find(path_of_url(target->text));
      if (file != nullptr && language_of(*file)) enter(file, *target, "exports " + subpath.key);
    }
  }
  for (const char* field : {"module", "browser"}) {
    for (const Setting* target : manifest.root[field].texts()) {
      const File* file = modules.load(normalize_path(target->text));
      if (file != nullptr && language_of(*file)) enter(file, *target, field);
    }
  }
}

void read_bin_entries(Draft& draft, const NodeModules& modules, const Document& manifest) {
  for (const NodeModules::Command& command : modules.commands_of(manifest)) {
    draft.observe_command(command.name, command.declared);
    const File* file = draft.package.find(command.path);
    const std::optional<Language> language = file != nullptr ? language_of(*file) : std::nullopt;
    if (!language) continue;
    draft.enter({.kind = EntryPoint::Kind::kProgram,
                 .phase = Phase::kCall,
                 .language = *language,
                 .target = file->path,
                 .declared = command.declared,
                 .name = "bin " + command.name,
                 .note = fmt::format("the command {} runs {}", command.name, file->path)});
  }
}

void read_npm_identity(Manifest& manifest, const Setting& root) {
  manifest.name = root["name"].text;
  manifest.version = root["version"].text;
  for (const std::string_view field : {"homepage", "repository", "bugs"}) {
    const Setting& url = root[field].is_table() ? root[field]["url"] : root[field];
    // npm takes "github:owner/name" and "owner/name" for short.
    static const RE2 shorthand(R"((?:github:)?([\w-]+/[\w.-]+))");
    std::string repository;
    if (RE2::FullMatch(url.text, shorthand, &repository))
      manifest.own_urls.push_back("https://github.com/" + repository);
    if (repository.empty() && !url.text.empty()) manifest.own_urls.push_back(url.text);
  }
  // Where node-pre-gyp and prebuild-install download from.
  if (const Setting& host = root["binary"]["host"]; host.is_text()) manifest.own_urls.push_back(host.text);
}

void observe_duplicate_keys(Draft& draft, const Document& manifest) {
  for (const Setting& lost : manifest.overridden) {
    // Two tables of scripts hide nothing if neither runs anything at install.
    const auto runs = [&](std::string_view hook) { return manifest.root["scripts"][hook] || lost[hook]; };
    const bool is_idle = lost.key == "scripts" && std::ranges::none_of(kInstallHooks, runs) && !runs("prepare");
    if (!is_idle) draft.observe("manifest.duplicate-key", manifest.at(lost), lost.key, lost.text);
  }
}

}  // namespace

std::string read_npm_package(Draft& draft) {
  const NodeModules modules(draft.package);
  const Document& packed = modules.manifest("");
  const Document published = read_packument(draft);
  read_npm_identity(draft.manifest, packed.root ? packed.root : published.root);

  // A folder that is linked as a dependency is installed as a checkout is, and may link more.
  std::vector<std::string> linked = read_npm_dependencies(draft, packed);
  for (std::string& folder : read_npm_dependencies(draft, published)) linked.push_back(std::move(folder));
  const auto install = [&](const std::string& folder, bool from_checkout) {
    const Document& manifest = modules.manifest(folder);
    draft.readable(manifest);
    observe_duplicate_keys(draft, manifest);
    read_hooks(draft, modules, manifest, from_checkout);
    read_binding_gyp(draft, folder, manifest.root["scripts"]["install"] || manifest.root["scripts"]["preinstall"]);
  };
  for (const std::string& folder : modules.package_folders()) {
    install(folder, folder.empty() && draft.surroundings.from_checkout);
  }
  for (TextSet seen; !linked.empty();) {
    const std::string folder = std::move(linked.back());
    linked.pop_back();
    if (!seen.insert(folder).second) continue;
    install(folder, true);
    for (std::string& next : read_npm_dependencies(draft, modules.manifest(folder))) linked.push_back(std::move(next));
  }

  read_shrinkwrap(draft);
  read_module_entries(draft, modules, packed);
  read_bin_entries(draft, modules, packed);
  // The gate adds "pkgward:loaded" to the registry's manifest. It lists the files that the package manager loads as
  // plug-ins, such as a pnpmfile.
  for (const Setting* path : published.root["pkgward:loaded"].texts()) {
    if (draft.package.find(path->text) == nullptr) continue;
    draft.enter({.phase = Phase::kInstall,
                 .target = path->text,
                 .calls = {"*"},
                 .declared = {path->text},
                 .name = path->text,
                 .note = fmt::format("the package manager loads {}", path->text)});
  }
  if (published.root) {
    read_hooks(draft, modules, published, false);
    read_bin_entries(draft, modules, published);
    if (packed.root) compare_manifests(draft, modules, packed, published);
  }
  return "package.json";
}

}  // namespace pkgward
