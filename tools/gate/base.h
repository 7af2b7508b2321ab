#pragma once

#include <string>

#include "tools/lockfile/lockfile.h"

namespace pkgward {

// What `lock` was before a change. `base` is another lock file, or else a git ref. A ref that does not have the file
// yet gives a lock file with no package. Throws Error if `base` is neither.
Lockfile read_base(const std::string& base, const Lockfile& lock);

}  // namespace pkgward
