#pragma once

#include <string>
#include <vector>

#include "tools/sandbox/profile.h"

namespace pkgward {

struct ProbeResult {
  std::string attempt;  // "read a secret file"
  bool works_unconfined = false;
  bool works_confined = false;

  // A probe that fails everywhere shows nothing.
  bool proves_enforcement() const { return works_unconfined && !works_confined; }
};

// Runs each harmless probe outside and inside a sandbox, against canaries and listeners made for it.
// Throws Error if there can be no sandbox on this host.
std::vector<ProbeResult> run_probes(BoundaryKind boundary = BoundaryKind::kBubblewrap);

}  // namespace pkgward
