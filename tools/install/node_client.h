#pragma once

#include "tools/install/command_line.h"
#include "tools/install/installation.h"

namespace pkgward {

// Each runs the real client with scripts off in a staged copy of the project, builds there, and commits.

// Installs a lock file whose `artifacts` were admitted.
void install_node(Installation& installation, const Lockfile& lock, const std::vector<GatedArtifact>& artifacts);
// Runs `command` as if in `folder`, which lies in the project `root`.
void guard_node(Installation& installation, const ClientCommand& command, const std::filesystem::path& root,
                const std::filesystem::path& folder);

}  // namespace pkgward
