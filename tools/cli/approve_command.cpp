#include <algorithm>
#include <iostream>
#include <set>

#include "analyzer/report/escape.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/gate_flags.h"
#include "tools/cli/targets.h"
#include "tools/gate/approval.h"
#include "tools/policy/edit.h"

namespace pkgward {
namespace {

struct ApproveFlags {
  AnalysisFlags analysis;
  GateFlags gate;
  std::string package;
  std::string reason;
  std::string expires;
  std::string sha256;
  std::vector<std::string> findings;
  std::vector<std::string> locks;
};

// Looks the name up in the lock files first, so that the locked bytes are approved. Falls back on the registry.
std::vector<GatedArtifact> artifacts_to_approve(Gate& gate, const ApproveFlags& flags) {
  std::error_code missing;
  const bool is_path = flags.locks.empty() && std::filesystem::exists(flags.package, missing);
  if (is_path && (is_lockfile(flags.package) || is_project_manifest(flags.package)))
    throw Error("name one package of the lock file, such as npm:NAME@VERSION");
  if (is_path) return fetch_target(gate, flags.package);
  std::vector<GatedArtifact> artifacts;
  const PackagePattern pattern(flags.package);
  const auto is_meant = [&](const LockedPackage& package) {
    return pattern.matches(package.ecosystem, package.name, package.version) ||
           redacted(package.location) == flags.package;
  };
  // Checks the whole project, since the package may be an unlocked dependency or a build requirement.
  if (!flags.locks.empty() || !lockfiles_in(".").empty()) {
    for (const Lockfile& lock : project_lockfiles(flags.locks)) {
      gate.check_project(lock, [&](const LockedPackage& package, GatedArtifact artifact) {
        if (is_meant(package)) artifacts.push_back(std::move(artifact));
      });
    }
  }
  if (!artifacts.empty()) return artifacts;
  // A requirement that a backend adds during its build is in no lock file, but comes from the lock file's index.
  if (flags.locks.size() == 1 && !flags.sha256.empty() && flags.package.starts_with("pypi:")) {
    Lockfile wanted = read_lockfile(flags.locks[0]);
    wanted.format.clear();
    wanted.packages = {parse_package_spec(flags.package).value_or(LockedPackage())};
    return gate.check(wanted);
  }
  if (!flags.locks.empty() || !parse_package_spec(flags.package)) {
    throw Error("'{}' is in no lock file here, and is neither a path nor a name such as npm:NAME@VERSION",
                redacted(flags.package));
  }
  return fetch_target(gate, flags.package);
}

void check_approval_terms(const ApproveFlags& flags) {
  if (trim(flags.reason).empty() || flags.reason == "WHY") throw Error("--reason must say why the package is safe");
  if (flags.expires.empty()) return;
  if (!is_date(flags.expires)) throw Error("--expires: '{}' is not a date such as 2030-01-31", flags.expires);
  if (flags.expires < today()) throw Error("--expires: {} is past", flags.expires);
}

std::vector<PackageReport> reports_to_approve(Gate& gate, const ApproveFlags& flags) {
  std::vector<PackageReport> reports;
  for (GatedArtifact& artifact : artifacts_to_approve(gate, flags)) {
    PackageReport& report = artifact.report;
    if (!report.error.empty()) throw Error("{} cannot be approved: {}", report.input, report.error);
    if (std::ranges::count(report.findings, kDeniedRule, &Finding::rule) != 0) {
      throw Error("{} is denied by the policy; remove that entry first", title_of(report));
    }
    if (report.sha256.starts_with(lowercase(flags.sha256))) reports.push_back(std::move(report));
  }
  if (reports.empty()) throw Error("{} does not have the digest {}; scan it again", flags.package, flags.sha256);
  for (const std::string& fingerprint : flags.findings) {
    if (std::ranges::none_of(
            reports, [&](const PackageReport& report) { return !waivers_for(report, {fingerprint}).empty(); })) {
      throw Error("{} has no finding with the fingerprint '{}'", flags.package, fingerprint);
    }
  }
  return reports;
}

int run_approve(const ApproveFlags& flags) {
  Analysis analysis(flags.analysis);
  check_approval_terms(flags);
  const std::string file = flags.gate.policy_path();
  const Policy policy = std::filesystem::exists(file) ? flags.gate.policy() : Policy();
  ProgressBar bar;
  Gate gate(analysis.scanner, policy, flags.gate.options(bar));
  const std::vector<PackageReport> reports = reports_to_approve(gate, flags);
  bar.clear();

  std::set<std::string> written;
  for (const PackageReport& report : reports) {
    // It may pass here and yet have failed in a scan with --base, which compares it with another earlier release.
    const bool is_waived = std::ranges::count(report.findings, "", &Finding::waived) != std::ssize(report.findings);
    const bool may_fail_elsewhere = !flags.sha256.empty() && !report.past.note.empty() && !is_waived;
    if (report.verdict < Verdict::kReview && !may_fail_elsewhere) continue;
    for (const Waiver& waiver : waivers_for(report, flags.findings)) {
      if (!written.insert(waiver.package + waiver.sha256 + waiver.fingerprint).second) continue;
      append_policy_table(file, "waiver",
                          {{"package", waiver.package},
                           {"sha256", waiver.sha256},
                           {"fingerprint", waiver.fingerprint},
                           {"behaviour", waiver.behaviour},
                           {"reason", flags.reason},
                           {"expires", flags.expires}});
    }
    std::cout << for_terminal(fmt::format("Waived in {}, for {}:", file, report.input)) << '\n';
    for (const Finding& finding : report.findings) {
      const bool named = flags.findings.empty() || std::ranges::count(flags.findings, finding.fingerprint) != 0;
      if (named && finding.verdict >= Verdict::kReview) {
        std::cout << for_terminal(fmt::format("  {}: {}", finding.rule, finding.message)) << '\n';
      }
    }
  }
  if (written.empty()) std::cout << for_terminal(flags.package) << " passes already, so nothing was written.\n";
  return kExitPassed;
}

}  // namespace

void add_approve_command(Command& root) {
  const auto flags = std::make_shared<ApproveFlags>();
  Command command = root.subcommand("approve", "Let a package that you have examined pass, by a waiver in the policy");
  command
      .option("package", "PACKAGE", flags->package,
              "A name in the lock file, npm:NAME@VERSION, pypi:NAME==VERSION or a path")
      .required()
      .option("--reason", "TEXT", flags->reason, "Why it is safe")
      .required()
      .option("--expires", "DATE", flags->expires, "The last day on which the waiver holds, as YYYY-MM-DD")
      .option("--sha256", "HEX", flags->sha256, "Approve only the archive whose digest starts like this")
      .option("--finding", "FINGERPRINT", flags->findings,
              "Waive this finding in any version, and not the whole archive")
      .option("--lock", "FILE", flags->locks, "The lock file that has it; by default those in the current folder");
  flags->gate.add_to(command);
  flags->analysis.add_to(command);
  command.run([flags] { return run_approve(*flags); });
}

}  // namespace pkgward
