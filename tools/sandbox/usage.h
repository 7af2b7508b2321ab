#pragma once

#include <sys/types.h>

#include <string>

#include "tools/sandbox/profile.h"

namespace pkgward {

// rlimits apply per process, and RLIMIT_NPROC not to root, so the sandbox's totals are sampled.
struct SandboxUsage {
  uint64_t threads = 0;
  uint64_t kibibytes = 0;
};

// Of the sandbox with the first process `init`. With `shared_file`, shared memory counts once, by the size of the
// memory file of that name, and not in each process that maps it.
SandboxUsage usage_of(pid_t init, std::string_view shared_file = "");
// The limit that it has passed, or "".
std::string limit_passed(const SandboxUsage& usage, const SandboxLimits& limits);

}  // namespace pkgward
