#pragma once

#include "analyzer/ecosystem/draft.h"
#include "analyzer/ecosystem/npm/node_modules.h"

namespace pkgward {

inline constexpr auto kInstallHooks = std::to_array<std::string_view>({"preinstall", "install", "postinstall"});

// `script` is an item of the manifest's "scripts".
EntryPoint script_entry(const Document& manifest, const Setting& script);

// Enters the scripts that npm runs when it installs the package of this manifest.
void read_hooks(Draft& draft, const NodeModules& modules, const Document& manifest, bool from_checkout);

}  // namespace pkgward
