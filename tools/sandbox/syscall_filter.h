#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/base/descriptor.h"

namespace pkgward {

// Holds if the argument's bits under `mask` are `value`.
struct ArgumentTest {
  unsigned argument = 0;
  uint64_t mask = 0;
  uint64_t value = 0;
};

struct DeniedCall {
  std::string name;
  int error = 0;
  std::vector<ArgumentTest> tests;  // all must hold
};

// What no confined command may call, under any boundary.
std::vector<DeniedCall> denied_calls();
// denied_calls() and further rules for the host's kernel, as a seccomp BPF program in a file that bubblewrap reads.
Descriptor compile_syscall_filter();

}  // namespace pkgward
