#pragma once

#include <vector>

#include "tools/install/installation.h"

namespace pkgward {

// Makes a new virtual environment from the scanned files, turning sdists into wheels first, and commits it.
void install_python(Installation& installation, const Lockfile& lock, const std::vector<GatedArtifact>& artifacts);

}  // namespace pkgward
