#pragma once

#include <sys/types.h>

#include <string>

#include "tools/sandbox/profile.h"

namespace pkgward {

// The limit that the sandbox with the first process `init` has passed, or "". Resource limits bound one process at a
// time and do not bound root's processes at all, so the totals are sampled.
std::string exceeded_limit(pid_t init, const SandboxLimits& limits);

}  // namespace pkgward
