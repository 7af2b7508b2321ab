#include "tools/cli/installing.h"

#include "tools/cli/commands.h"
#include "tools/cli/project_flags.h"

namespace pkgward {

void InstallingFlags::add_to(Command& command) {
  command.flag("--strict", strict, "Fail if a build was refused anything, even if it went on")
      .flag("-v,--verbose", verbose, "Show all that scripts and installers print");
  sandbox.add_to(command);
}

int InstallingFlags::run(const AnalysisFlags& analysis_flags, const GateFlags& gate_flags, const Policy& policy,
                         InstallOptions options, const std::function<int(Installation&)>& work) const {
  Analysis analysis(analysis_flags);
  ProgressBar bar;
  options.verbose = verbose;
  options.strict = strict;
  options.gate = installing_options(gate_flags, bar);
  options.limits = sandbox.limits;
  options.boundary = sandbox.boundary.chosen(policy.demands_gvisor(false));
  Gate gate(analysis.scanner, policy, options.gate);
  AuditLog audit(sandbox.audit_log, options.project);
  Installation installation(std::move(options), policy, gate, audit);
  try {
    return work(installation);
  } catch (const InstallRefused&) {
    say("Nothing was installed, and the project is as it was.");
    return kExitRefused;
  }
}

}  // namespace pkgward
