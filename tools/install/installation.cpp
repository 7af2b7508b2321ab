#include "tools/install/installation.h"

#include <algorithm>
#include <set>

#include "analyzer/report/escape.h"
#include "analyzer/report/package_text.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/folders.h"
#include "tools/install/grant.h"
#include "tools/sandbox/interrupt.h"
#include "tools/sandbox/posix.h"

namespace pkgward {
namespace {

constexpr size_t kShownOutputLines = 40;
constexpr size_t kMostClientOutput = 1 << 20;
constexpr size_t kShownRefusals = 10;

void show_output(std::string_view output, size_t most_lines) {
  const auto lines = split(trim(output), '\n');
  for (size_t index = lines.size() - std::min(lines.size(), most_lines); index < lines.size(); ++index) {
    if (!trim(lines[index]).empty()) say("  | " + replace_all(replace_all(lines[index], "\r", ""), "\t", "    "));
  }
}

}  // namespace

void say(std::string_view line) { fmt::print(stderr, "{}\n", for_terminal(line)); }

std::string GatedPackage::id() const { return locked_id(locked, artifact.report); }

void Installation::show_refused(const PackageReport& report) {
  fmt::print("{}\n", package_text(report, Palette(wants_colour(STDOUT_FILENO))));
  std::fflush(stdout);
  audit_.refusal({report.name.empty() ? report.input : package_id(report), report.sha256}, headline_of(report));
}

BoundaryKind Installation::boundary_for(const PackageReport& report) const {
  const bool is_waived =
      std::ranges::any_of(report.findings, [](const Finding& found) { return !found.waived.empty(); });
  return policy_.demands_gvisor(is_waived) ? BoundaryKind::kGvisor : options_.boundary;
}

void Installation::admit(const std::vector<GatedArtifact>& artifacts) {
  size_t unread = 0;
  bool refused = false;
  for (const GatedArtifact& artifact : artifacts) {
    if (!fails(artifact.report)) continue;
    show_refused(artifact.report);
    unread += artifact.report.verdict == Verdict::kError ? 1 : 0;
    refused = true;
  }
  if (unread > 0) throw Error("{} could not be scanned, so nothing was installed", counted(unread, "package"));
  if (refused) throw InstallRefused();
}

Outcome Installation::run_shown(const AuditSubject& subject, Profile profile, const std::vector<std::string>& command) {
  profile.limits = options_.limits;
  profile.boundary = std::max(profile.boundary, options_.boundary);
  const auto show_all = [](int, std::string_view bytes) { show_output(bytes, bytes.size()); };
  Outcome outcome = audit_.run(subject, profile, command, options_.verbose ? OutputSink(show_all) : OutputSink());
  stop_if_interrupted();
  if (!outcome.succeeded() && !options_.verbose) show_output(outcome.output, kShownOutputLines);
  return outcome;
}

void Installation::run_tool(std::string_view name, Profile profile, const std::vector<std::string>& command) {
  // A waived wheel's start-up files run in every Python of its environment.
  profile.boundary = std::max(profile.boundary, boundary_for_any());
  const Outcome outcome = run_shown({}, std::move(profile), command);
  if (!outcome.succeeded()) throw Error("{} {}, so nothing was installed", name, outcome.ending());
}

Outcome Installation::run_client(Profile profile, const std::vector<std::string>& command, bool shown) {
  profile.limits = options_.limits;
  profile.boundary = std::max(profile.boundary, options_.boundary);
  const auto show_all = [](int, std::string_view bytes) { show_output(bytes, bytes.size()); };
  // Output is held back until the end, since a client reports a refused package as a misleading network error.
  std::array<std::string, 2> streams;
  const auto collect = [&](int stream, std::string_view bytes) {
    if (std::string& text = streams.at(stream - 1); text.size() < kMostClientOutput) text += bytes;
  };
  Outcome outcome = audit_.run({}, profile, command, options_.verbose ? OutputSink(show_all) : OutputSink(collect));
  stop_if_interrupted();
  if (shown && outcome.succeeded()) {
    client_output_[0] += streams[0];
    client_output_[1] += streams[1];
  }
  return outcome;
}

void Installation::show_client_output() const {
  fmt::print(stderr, "{}", lines_for_terminal(client_output_[1]));
  fmt::print("{}", lines_for_terminal(client_output_[0]));
}

void Installation::require_success(std::string_view name, const Outcome& outcome) const {
  if (outcome.succeeded()) return;
  show_output(outcome.output, kShownOutputLines);
  throw Error("{} {}, so nothing was installed", name, outcome.ending());
}

bool Installation::run_build(const GatedPackage& package, std::string_view step, Profile profile,
                             const std::vector<std::string>& command) {
  const Grant grant = grant_for(policy_, package.locked, package.artifact.report);
  // An empty ~/.cache that outlives the sandbox, so that advise() can report what the build wrote there.
  const ScratchFolder cache(std::filesystem::temp_directory_path());
  std::filesystem::create_directory(cache.path() / "own");
  profile.mounts.push_back(writable(cache.path() / "own", std::filesystem::path(kSandboxHome) / ".cache"));
  grant.add_to(profile);
  profile.boundary = boundary_for(package.artifact.report);
  say(fmt::format("Building {}: {}{}", package.id(), shortened(step, 100), grant.empty() ? "" : " (with its grant)"));
  const Outcome outcome = run_shown(package.subject(), std::move(profile), command);
  if (!outcome.succeeded()) say(fmt::format("The build of {} {}.", package.id(), outcome.ending()));
  if (advise(package, outcome, caches_filled_in(cache.path() / "own")) && outcome.succeeded() && options_.strict)
    refuse(package, "its build was refused something and went on, which --strict does not allow");
  return outcome.succeeded();
}

bool Installation::advise(const GatedPackage& package, const Outcome& outcome,
                          std::vector<std::string> lost_caches) const {
  const PackageReport& report = package.artifact.report;
  const Grant held = grant_for(policy_, package.locked, report);
  // A granted cache leaves its mount point behind.
  std::erase_if(lost_caches, [&](const std::string& folder) {
    return std::ranges::any_of(held.caches, [&](const std::string& granted) { return is_within(granted, folder); });
  });
  for (const std::string& folder : lost_caches) say(fmt::format("  Did not keep {}: it is not granted.", folder));
  Grant wanted{.caches = std::move(lost_caches)};
  for (const Contact& contact : outcome.contacts) {
    if (!contact.refused() || wanted.network.size() + wanted.local_network.size() == kShownRefusals) continue;
    say(fmt::format("  Refused a connection to {}: {}.", contact.endpoint.text(), contact.reason()));
    (contact.local() ? wanted.local_network : wanted.network).push_back(contact.endpoint.text());
  }
  const std::string command = "pkgward grant " + as_shell_word(package.id()) + options_.grant_flags;
  // Also after a success: some scripts swallow a failed download.
  if (!wanted.empty()) say("  To allow that: " + command + wanted.flags());
  const bool refused_write = contains(outcome.output, "EROFS") || contains(outcome.output, "Read-only file system");
  if (refused_write) say("  Refused a write: a build may change only its own folder and the caches granted to it.");
  const bool refused = refused_write || !wanted.empty();
  if (outcome.succeeded()) return refused;
  const Grant draft = draft_grant(report.needs, held);
  if (draft.empty() || draft.flags() == wanted.flags()) return refused;
  say("  Its code asks for:" + draft.flags());
  say("  To accept that draft: " + command);
  return refused;
}

void Installation::admit_built(const GatedPackage& package, ScanJob built) {
  std::set<std::string> known;
  for (const Finding& finding : package.artifact.report.findings) known.insert(finding.fingerprint);
  built.input = package.id() + " as built";
  built.ecosystem = package.locked.ecosystem;
  PackageReport report;
  gate_.check({built}, [&](PackageReport scanned) { report = std::move(scanned); });

  std::erase_if(report.findings, [&](const Finding& finding) {
    // Install code has already run, and its findings now include the binary that it fetched. So only `block` fails it.
    const Verdict failing = finding.phase == Phase::kInstall
                                ? Verdict::kBlock
                                : std::clamp(policy_.fail_on, Verdict::kReview, Verdict::kBlock);
    return finding.verdict < failing || !finding.waived.empty() || known.contains(finding.fingerprint);
  });
  if (report.verdict != Verdict::kError && report.findings.empty()) return;
  // The digest of a build differs from one run to the next, so only a waiver by fingerprint can last.
  report.approve.clear();
  show_refused(report);
  say(fmt::format("What the build of {} left behind fails the gate.", package.id()));
  for (const Finding& finding : report.findings)
    say(fmt::format("  {} has the fingerprint {}", finding.rule, finding.fingerprint));
  throw InstallRefused();
}

void Installation::refuse(const GatedPackage& package, const std::string& reason) {
  say(fmt::format("Refused {}: {}.", package.id(), reason));
  audit_.refusal(package.subject(), reason);
  throw InstallRefused();
}

}  // namespace pkgward
