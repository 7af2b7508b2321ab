#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tools/gate/approval.h"
#include "tools/gate/gate.h"
#include "tools/sandbox/audit_log.h"

namespace pkgward {

// A package was refused or failed to build, and the user has been told why.
struct InstallRefused : std::runtime_error {
  InstallRefused() : std::runtime_error("refused") {}
};

struct InstallOptions {
  std::filesystem::path project;      // canonical
  std::filesystem::path environment;  // empty unless the user named one
  bool omit_dev = false;
  bool ignore_scripts = false;
  bool verbose = false;
  bool strict = false;  // a build fails if it was refused anything, whatever its status
  GateOptions gate;
  SandboxLimits limits;
  BoundaryKind boundary = BoundaryKind::kBubblewrap;  // the policy may demand gVisor instead
  std::string grant_flags;  // what `pkgward grant` needs to find the same lock file and policy

  std::filesystem::path environment_or_usual() const {
    return environment.empty() ? weakly_canonical(project / ".venv") : environment;
  }
};

// A lock file's entry, with the archive that was scanned for it.
struct GatedPackage {
  const LockedPackage& locked;
  const GatedArtifact& artifact;

  std::string id() const;
  AuditSubject subject() const { return {id(), artifact.report.sha256}; }
};

// What the installers share: the gate, the sandbox under the policy's grants, and what the user is told.
class Installation {
 public:
  Installation(InstallOptions options, const Policy& policy, Gate& gate, AuditLog& audit)
      : options_(std::move(options)), policy_(policy), gate_(gate), audit_(audit) {}

  const InstallOptions& options() const { return options_; }
  Gate& gate() { return gate_; }

  // A blocked package fails even under `fail-on = "never"`.
  bool fails(const PackageReport& report) const { return policy_.fails(report) || report.verdict >= Verdict::kBlock; }
  // For a Python client, which may run the backend of any sdist and the start-up files of any wheel.
  BoundaryKind boundary_for_any() const {
    return policy_.demands_gvisor(!policy_.waivers.empty()) ? BoundaryKind::kGvisor : options_.boundary;
  }
  // Shows the reports that fail the policy and throws: InstallRefused, or Error if one could not be scanned.
  void admit(const std::vector<GatedArtifact>& artifacts);
  // Runs an installer, or a helper of ours, confined. Throws Error, after showing its output, if it fails.
  void run_tool(std::string_view name, Profile profile, const std::vector<std::string>& command);
  // Runs a package manager confined. With `shown`, what it prints is kept for show_client_output.
  Outcome run_client(Profile profile, const std::vector<std::string>& command, bool shown);
  void add_to_client_output(const std::string& line) { client_output_[1] += line + "\n"; }
  void show_client_output() const;
  // Throws Error, after showing the output, unless the client succeeded.
  void require_success(std::string_view name, const Outcome& outcome) const;
  // Runs a package's own code with its grant. If it fails, says what was refused and which grant would allow it.
  [[nodiscard]] bool run_build(const GatedPackage& package, std::string_view step, Profile profile,
                               const std::vector<std::string>& command);
  // Scans what a build made. Throws InstallRefused for a failing finding that the package did not have before.
  void admit_built(const GatedPackage& package, ScanJob built);
  [[noreturn]] void refuse(const GatedPackage& package, const std::string& reason);

 private:
  Outcome run_shown(const AuditSubject& subject, Profile profile, const std::vector<std::string>& command);
  // Prints what the build was refused and the grant that would allow it. Returns whether anything was refused.
  bool advise(const GatedPackage& package, const Outcome& outcome, std::vector<std::string> lost_caches) const;
  BoundaryKind boundary_for(const PackageReport& report) const;
  void show_refused(const PackageReport& report);

  InstallOptions options_;
  const Policy& policy_;
  Gate& gate_;
  AuditLog& audit_;
  std::array<std::string, 2> client_output_;
};

// One line of progress on standard error. It may hold package text.
void say(std::string_view line);

}  // namespace pkgward
