#pragma once

#include <cstdint>

#include "tools/base/descriptor.h"

namespace pkgward {

// These act on the calling process, and cannot be undone. Call them after a fork.

// Overwrites the environment, and closes every descriptor but `kept`, which may get another number.
void forget_inheritance(Descriptor& kept);
void limit_memory(uint64_t bytes);
// Each returns false if the kernel lacks the feature. Landlock covers the calling thread and those that it starts.
bool restrict_with_landlock();
bool restrict_with_seccomp();

}  // namespace pkgward
