#pragma once

#include <string>

#include "tools/cli/command.h"
#include "tools/sandbox/profile.h"

namespace pkgward {

// The flags of every command that runs code in the sandbox.
struct SandboxFlags {
  SandboxLimits limits;
  std::string audit_log;

  void add_to(Command& command) {
    command.section("Sandbox")
        .option("--sandbox-seconds", "SECONDS", limits.seconds, "Time that each sandbox may take")
        .option("--sandbox-memory", "MIB", limits.memory_mib, "Memory that each sandbox may use")
        .option("--sandbox-processes", "N", limits.processes, "Processes and threads that each sandbox may have")
        .option("--audit-log", "FILE", audit_log, "Append runs and refusals here, not to the XDG state folder");
  }
};

}  // namespace pkgward
