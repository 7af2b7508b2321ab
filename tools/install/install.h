#pragma once

#include <filesystem>

#include "tools/install/installation.h"

namespace pkgward {

// The name of the lock file in `project` to install from. Throws Error if there is none, or no telling which.
std::string installable_lockfile(const std::filesystem::path& project);

// Gates, unpacks, builds and commits. If it throws, what was installed before is as it was.
void install_locked(Installation& installation, const Lockfile& lock);

}  // namespace pkgward
