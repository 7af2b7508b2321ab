#pragma once

#include "tools/install/command_line.h"
#include "tools/install/installation.h"

namespace pkgward {

// Each runs the real client on a staged environment with wheels only, builds the missing wheels, and commits.

// Installs a uv.lock or poetry.lock whose `artifacts` were admitted.
void install_python_project(Installation& installation, const Lockfile& lock,
                            const std::vector<GatedArtifact>& artifacts);
// Runs `command` as if in `folder`, which lies in the project `root`. An empty `environment` is the one that the
// command would choose.
void guard_python(Installation& installation, const ClientCommand& command, const std::filesystem::path& root,
                  const std::filesystem::path& folder, std::filesystem::path environment = {});

// The folder whose lock file a command in `folder` works on.
std::filesystem::path python_project_root(const std::filesystem::path& folder);

}  // namespace pkgward
