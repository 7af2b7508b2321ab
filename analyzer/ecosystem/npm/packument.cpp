#include "analyzer/ecosystem/npm/packument.h"

#include <fmt/core.h>

#include <map>

#include "analyzer/ecosystem/npm/scripts.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using Declarations = std::map<std::string, std::string>;

void forget_offsets(Setting& setting) {
  setting.offset = 0;
  for (Setting& item : setting.items) forget_offsets(item);
}

// What a manifest makes npm do, by keys such as "script install", in the form that publishing leaves unchanged.
Declarations declarations_of(const NodeModules& modules, const Document& manifest, bool with_scripts) {
  const Setting& root = manifest.root;
  const std::string_view version = trim(root["version"].text);
  const size_t start = std::min(version.find_first_not_of("v="), version.size());
  Declarations declared = {{"name", std::string(trim(root["name"].text))},
                           {"version", std::string(version.substr(start, version.find('+') - start))}};
  for (const std::string_view hook : kInstallHooks) {
    const std::string script =
        replace_all(replace_all(root["scripts"][hook].text, "./node_modules/.bin/", ""), "node_modules/.bin/", "");
    // Publishing adds this one where the author's folder has a gyp file, even one that is not packed.
    if (with_scripts && !script.empty() && script != "node-gyp rebuild")
      declared[fmt::format("script {}", hook)] = script;
  }
  for (const char* field : {"peerDependencies", "dependencies", "optionalDependencies"}) {
    for (const Setting& item : root[field].items) {
      // An alias installs another package, so it counts as a dependency of its own.
      const std::string alias = item.text.starts_with("npm:") ? " as " + item.text.substr(0, item.text.rfind('@')) : "";
      declared["dependency " + item.key + alias] = item.text.empty() ? "*" : item.text;
    }
  }
  for (const NodeModules::Command& command : modules.commands_of(manifest))
    declared["bin " + command.name] = command.path;
  return declared;
}

}  // namespace

Document read_packument(Draft& draft) {
  const std::string& text = draft.surroundings.registry_manifest;
  if (text.empty()) return {};
  const File file{.path = "package.json", .content = text, .size = text.size()};
  Document published = read_document(&file, Format::kJson);
  if (!published.fault.empty()) {
    draft.observe("manifest.unreadable", {file.path}, "the registry's manifest", published.fault);
  }
  forget_offsets(published.root);
  return published;
}

void compare_manifests(Draft& draft, const NodeModules& modules, const Document& packed, const Document& published) {
  // The abbreviated form of a packument leaves scripts out.
  const bool with_scripts = static_cast<bool>(published.root["scripts"]);
  const Declarations in_archive = declarations_of(modules, packed, with_scripts);
  const Declarations in_registry = declarations_of(modules, published, with_scripts);
  for (const auto& [key, value] : in_registry) {
    const auto other = in_archive.find(key);
    if (other == in_archive.end()) {
      draft.observe("manifest.registry-only", {published.path}, key, value);
    } else if (other->second != value) {
      draft.observe("manifest.registry-differs", {published.path}, key,
                    fmt::format("'{}' in the registry and '{}' in the archive", value, other->second));
    }
  }
  for (const auto& [key, value] : in_archive) {
    if (!in_registry.contains(key)) draft.observe("manifest.archive-only", {published.path}, key, value);
  }
}

}  // namespace pkgward
