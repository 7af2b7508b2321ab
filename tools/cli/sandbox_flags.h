#pragma once

#include <string>

#include "tools/cli/command.h"
#include "tools/sandbox/boundary.h"

namespace pkgward {

struct BoundaryFlag {
  std::string name = "bubblewrap";

  void add_to(Command& command) {
    command.choice("--boundary", {"bubblewrap", "gvisor"}, name,
                   "What confines the code; gvisor has its own kernel. A policy that demands gvisor wins");
  }
  // Throws Error if it is not installed.
  BoundaryKind chosen(bool gvisor_is_demanded = false) const {
    const BoundaryKind kind =
        gvisor_is_demanded ? BoundaryKind::kGvisor : parse_term<BoundaryKind>(name).value_or(BoundaryKind::kGvisor);
    if (kind == BoundaryKind::kGvisor) gvisor_boundary().require_installed();
    return kind;
  }
};

// The flags of every command that runs code in the sandbox.
struct SandboxFlags {
  SandboxLimits limits;
  std::string audit_log;
  BoundaryFlag boundary;

  void add_to(Command& command) {
    add_limits_to(command);
    boundary.add_to(command);
  }
  void add_limits_to(Command& command) {
    command.section("Sandbox")
        .option("--sandbox-seconds", "SECONDS", limits.seconds, "Time that each sandbox may take")
        .option("--sandbox-memory", "MIB", limits.memory_mib, "Memory that each sandbox may use")
        .option("--sandbox-processes", "N", limits.processes, "Processes and threads that each sandbox may have")
        .option("--audit-log", "FILE", audit_log, "Append runs and refusals here, not to the XDG state folder");
  }
};

}  // namespace pkgward
