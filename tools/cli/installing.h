#pragma once

#include <functional>

#include "tools/cli/analysis_flags.h"
#include "tools/cli/gate_flags.h"
#include "tools/cli/sandbox_flags.h"
#include "tools/install/installation.h"

namespace pkgward {

// What `install` and `guard` share.
struct InstallingFlags {
  SandboxFlags sandbox;
  bool strict = false;
  bool verbose = false;

  void add_to(Command& command);
  // Gives the exit status of `work`, which gets an installation with `options` and these flags.
  int run(const AnalysisFlags& analysis_flags, const GateFlags& gate_flags, const Policy& policy,
          InstallOptions options, const std::function<int(Installation&)>& work) const;
};

}  // namespace pkgward
