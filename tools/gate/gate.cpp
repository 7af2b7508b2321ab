#include "tools/gate/gate.h"

#include <algorithm>
#include <semaphore>
#include <set>
#include <utility>

#include "analyzer/report/json.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"
#include "tools/base/archive_name.h"
#include "tools/base/url.h"
#include "tools/gate/approval.h"
#include "tools/gate/closure.h"
#include "tools/gate/context.h"
#include "tools/gate/entry_checks.h"
#include "tools/judge/past.h"

namespace pkgward {
namespace {

// Below this, opening the store for local archives takes longer than scanning them.
constexpr uint64_t kWorthStoring = 2 * kMiB;

// Only archives are stored: a lone source file's analysis depends on its name, which the verdict's key lacks.
bool is_storable(const ScanJob& job) {
  std::error_code missing;
  return job.error.empty() && is_archive_name(job.path.filename().string()) && is_regular_file(job.path, missing);
}

std::string input_name(const LockedPackage& package, const Candidate& candidate) {
  if (package.source != SourceKind::kRegistry) {
    return redacted(package.location) + (candidate.subfolder.empty() ? "" : " in " + candidate.subfolder);
  }
  if (package.ecosystem == Ecosystem::kPypi && !candidate.filename.empty()) return candidate.filename;
  return fmt::format("{}:{}", name_of(package.ecosystem), package.label());
}

// Under `fail-on = "sandbox"`, lets an sdist pass if a wheel is installed in its place, since its build never runs.
void excuse_spare_sdist(PackageReport& report, const Policy& policy) {
  if (policy.fail_on != Verdict::kSandbox || report.verdict != Verdict::kSandbox) return;
  for (Finding& finding : report.findings) {
    if (finding.verdict != Verdict::kSandbox) continue;
    finding.verdict = Verdict::kAllow;
    finding.message += ", but a wheel fits, so it is not built";
  }
  report.verdict = Verdict::kAllow;
  report.score = 0;
}

}  // namespace

// A lock file with its dependency graph and its sources.
struct OpenLock {
  OpenLock(Lockfile file, const GateOptions& options, const Policy& policy, GateCache& cache)
      : lock(std::move(file)), sources(lock, options, policy.min_release_age_days > 0, cache) {}

  Lockfile lock;
  std::unique_ptr<LockGraph> graph = std::make_unique<LockGraph>(lock);  // made anew when the packages change
  Sources sources;
};

std::string context_of(const ScanJob& job) {
  const Surroundings& around = job.surroundings;
  const bool is_whole = job.task == ScanTask::kAnalyze && job.only_files.empty();
  if (is_whole && !job.ecosystem && around.registry_manifest.empty() && around.sibling_names.empty()) return "";
  std::string reading =
      around.from_checkout || !job.subfolder.empty() ? fmt::format(" {} {}", around.from_checkout, job.subfolder) : "";
  for (const LinkedArchive& linked : job.linked) reading += fmt::format(" {} {}", linked.sha256, linked.folder);
  for (const std::string& path : job.only_files) reading += fmt::format(" {}:{}", path.size(), path);
  if (!is_whole) reading += fmt::format(" task {}", static_cast<int>(job.task));
  return sha256_hex(fmt::format("{}{}\n{}\n{}", job.ecosystem ? name_of(*job.ecosystem) : "", reading,
                                join(around.sibling_names, " "), around.registry_manifest));
}

struct Gate::State {
  State(Scanner& given_scanner, const Policy& given_policy, GateOptions given_options)
      : scanner(given_scanner), policy(given_policy), options(std::move(given_options)), scans(scanner.jobs()) {}

  VerdictKey key_of(const std::string& sha256, const ScanJob& job) const {
    return {sha256, scanner.analyzer().cache_key(), context_of(job)};
  }

  static std::string declarations_key(const VerdictKey& key) {
    return fmt::format("declarations {} {} {}", key.sha256, key.engine, key.context);
  }

  PackageReport scan_and_store(const ScanJob& job, bool store, Declarations* declared = nullptr) {
    scans.acquire();
    PackageReport report = scanner.scan(job, declared);
    scans.release();
    // Errors are not stored, since the cause may be local, such as a lack of memory.
    if (!store || !report.error.empty()) return report;
    const VerdictKey key = key_of(report.sha256, job);
    if (declared != nullptr) cache.remember(declarations_key(key), declarations_to_line(*declared));
    cache.put(key, report);
    return report;
  }

  // For a partial or linked scan, which is not stored as the archive's verdict. `complete` fills in the job's paths.
  PackageReport scan_aside(const std::optional<std::string>& sha256, ScanJob job,
                           const std::function<void(ScanJob&)>& complete) {
    const auto question = [&](const std::string& digest) { return "aside " + declarations_key(key_of(digest, job)); };
    if (const auto known = sha256 ? cache.recall(question(*sha256)) : std::nullopt) return report_from_line(*known);
    complete(job);
    PackageReport report = scan_and_store(job, false);
    if (!report.error.empty()) return report;
    if (sha256 && report.sha256 != *sha256) throw Error("{} changed while it was scanned", job.path.string());
    cache.remember(question(report.sha256), report_to_line(report));
    return report;
  }

  PackageReport scan_local(const ScanJob& job, bool use_store) {
    try {
      const bool store = use_store && is_storable(job);
      std::optional<PackageReport> known = store ? cache.find(key_of(sha256_of_file(job.path), job)) : std::nullopt;
      PackageReport report = known ? std::move(*known) : scan_and_store(job, store);
      report.input = job.input;
      if (options.lists_files && report.error.empty()) {
        ScanJob listing = job;
        listing.task = ScanTask::kListFiles;
        report.files = scan_and_store(listing, false).files;
      }
      return report;
    } catch (const std::runtime_error& failure) {
      return error_report(job.input, failure.what());
    }
  }

  bool recall_scan(const std::string& sha256, const ScanJob& job, ScannedFile& file) {
    const VerdictKey key = key_of(sha256, job);
    const std::optional<std::string> declared = cache.recall(declarations_key(key));
    std::optional<PackageReport> report = declared ? cache.find(key) : std::nullopt;
    if (!declared || !report) return false;
    file.report = std::move(*report);
    file.declared = declarations_from_line(*declared);
    return true;
  }

  static ScanJob job_for(const OpenLock& open, size_t index, const Candidate& candidate) {
    const LockedPackage& package = open.lock.packages[index];
    const bool from_checkout =
        package.from_checkout || package.source == SourceKind::kGit || package.source == SourceKind::kFolder;
    ScanJob job{.surroundings = {.registry_manifest = candidate.manifest,
                                 .sibling_names = open.graph->siblings_of(index),
                                 .from_checkout = from_checkout}};
    if (!open.lock.format.empty() || !package.name.empty()) job.ecosystem = package.ecosystem;
    if (package.source != SourceKind::kFolder) job.subfolder = candidate.subfolder;
    return job;
  }

  ScannedFile scan_candidate(OpenLock& open, const LockedPackage& package, const Candidate& candidate, ScanJob job) {
    ScannedFile file{candidate};
    if (package.source == SourceKind::kFolder) {
      file.path = job.path = candidate.subfolder.empty() ? candidate.url : candidate.url + "/" + candidate.subfolder;
      if (!is_directory(job.path)) throw Error("{} is not a folder", job.path.string());
      file.report = scan_and_store(job, false, &file.declared);
      return file;
    }
    const auto digest = options.need_artifacts ? std::nullopt : open.sources.known_digest(candidate);
    if (!candidate.git_fault.empty() || (digest && recall_scan(*digest, job, file))) return file;

    Artifact artifact;
    try {
      artifact = open.sources.fetch(package, file.candidate);
    } catch (const Error& error) {
      // A failed git fetch becomes a finding and not an error, so that it can be waived.
      if (package.source != SourceKind::kGit) throw;
      file.candidate.git_fault = error.what();
      return file;
    }
    job.path = artifact.path;
    file.path = job.path;
    if (!recall_scan(artifact.sha256, job, file)) file.report = scan_and_store(job, true, &file.declared);
    if (file.report.error.empty() && file.report.sha256 != artifact.sha256)
      throw Error("{} changed while it was scanned", job.path.string());
    file.report.error = replace_all(file.report.error, job.path.string(), candidate.filename);
    return file;
  }

  // Never empty.
  std::vector<ScannedFile> scan_package(OpenLock& open, size_t index) {
    const LockedPackage& package = open.lock.packages[index];
    std::vector<Candidate> candidates;
    try {
      candidates = open.sources.candidates(package);
    } catch (const std::exception& failure) {
      return {{.report = error_report("", failure.what())}};
    }
    std::vector<ScannedFile> scanned;
    std::optional<ScannedFile> not_locked;
    for (const Candidate& candidate : candidates) {
      try {
        scanned.push_back(scan_candidate(open, package, candidate, job_for(open, index, candidate)));
        if (candidate.may_be_no_package && scanned.back().report.error.starts_with("not an npm package"))
          scanned.pop_back();
      } catch (const HashMismatch& failure) {
        not_locked = {candidate, error_report("", failure.what())};
        if (!candidate.unconfirmed) scanned.push_back(*not_locked);
      } catch (const std::exception& failure) {
        scanned.push_back({candidate, error_report("", failure.what())});
      }
    }
    if (scanned.empty() && not_locked) scanned.push_back(*not_locked);
    return scanned;
  }

  LockScans scans_of(OpenLock& open) {
    return {open.lock,
            open.sources,
            [&](size_t index, const Candidate& candidate) { return job_for(open, index, candidate); },
            [&](size_t index) { return scan_package(open, index); },
            [&](const LockedPackage& package, const Candidate& candidate, const ScanJob& job) {
              return scan_candidate(open, package, candidate, job).report;
            },
            std::bind_front(&State::scan_aside, this)};
  }

  // Adds what was seen outside the archive, then applies the policy.
  void judge(PackageReport& report, const Listing* listing, std::vector<Observation> seen,
             const std::string& approve_target, const Remeasured& remeasured = {}) {
    const std::vector<const Waiver*> used = policy_judge.judge(report, listing, std::move(seen), remeasured);
    report.approve = approve_command(report, policy, approve_target);
    const std::lock_guard lock(mutex);
    used_waivers.insert(used.begin(), used.end());
  }

  std::vector<GatedArtifact> judge_member(OpenLock& open, size_t index, Closure::Member member,
                                          const std::vector<ScannedFile>& old_files) {
    const LockedPackage& package = open.lock.packages[index];
    const bool is_listed = package.source == SourceKind::kRegistry;
    std::vector<GatedArtifact> artifacts;
    for (ScannedFile& file : member.files) {
      auto& [candidate, report, path, declared, tree] = file;
      auto seen = observe_entry({open.lock, *open.graph, open.sources.config(), package, candidate, report});
      if (!member.gaps.empty() && !candidate.is_spare) {
        seen.push_back(
            {.kind = "coverage.unlocked-dependency", .subject = package.label(), .detail = join(member.gaps, ", ")});
      }
      report.input = input_name(package, candidate);
      report.origin = open.graph->origin_of(index);
      if (Url(candidate.url).is_http()) report.url = redacted(candidate.url);
      const Listing listing{package.ecosystem,
                            package.name,
                            candidate.version.empty() ? package.version : candidate.version,
                            candidate.published,
                            first_set({candidate.index, candidate.url}),
                            package.label()};
      context.add_to(scans_of(open), index, listing, old_files, file, seen);
      // The policy sees a git dependency, or a package that could not be fetched, under its name in the lock file.
      if (report.sha256.empty() || (package.source == SourceKind::kGit && !package.name.empty())) {
        std::tie(report.ecosystem, report.name, report.version) =
            std::tie(listing.ecosystem, listing.name, listing.version);
      }
      // For a package named on the command line, the version to approve is the resolved one.
      const std::string& version = open.lock.format.empty() && is_listed ? listing.version : package.version;
      const std::string target = package_id({.ecosystem = package.ecosystem, .name = package.name, .version = version});
      judge(report, is_listed ? &listing : nullptr, std::move(seen),
            package.name.empty() ? redacted(package.location) : target,
            context.remeasure(scans_of(open), package, listing, report));
      if (candidate.is_spare) excuse_spare_sdist(report, policy);
      for (Finding& finding : report.findings) {
        if (finding.rule == "coverage.git-dependency")
          finding.trace.at(0).note = finding.message += ": " + candidate.git_fault;
      }
      if (!report.error.empty() || !options.need_artifacts) path.clear();
      artifacts.push_back({index, std::move(report), candidate.filename, path, candidate.hashes});
    }
    return artifacts;
  }

  // Scans in rounds, since each may show that the client would fetch more.
  void scan_members(OpenLock& open, Closure& closure, const ClosureStep& extend) {
    for (size_t done = 0;;) {
      if (extend) extend();
      std::vector<size_t> pending;
      for (size_t i = 0; i < closure.members.size(); ++i) {
        if (closure.members[i].is_scanned && closure.members[i].files.empty()) pending.push_back(i);
      }
      if (extend) open.graph = std::make_unique<LockGraph>(open.lock);
      if (pending.empty()) return;
      const size_t total = done + pending.size();
      const auto scan = [&](size_t i) {
        closure.members[pending[i]].files = scan_package(open, pending[i]);
        advance(done, total);
      };
      fetch_in_parallel(pending.size(), scan, scanner.jobs());
    }
  }

  void gate_changes(const Lockfile& lock, const std::vector<LockChange>& changes, const Lockfile* base, bool closes,
                    const ProjectConsumer& consume) {
    cache.open_folders();
    OpenLock open(lock, options, policy, cache);
    const auto old = base != nullptr ? std::make_unique<OpenLock>(*base, options, policy, cache) : nullptr;
    Closure closure(open.lock, open.sources, options);
    std::map<size_t, size_t> replaced;
    for (const LockChange& change : changes) {
      closure.members[change.package] = {.is_scanned = true, .is_reported = true};
      if (change.replaces) replaced[change.package] = *change.replaces;
    }
    scan_members(open, closure,
                 !closes                ? nullptr
                 : lock.is_for_python() ? python_closure_step(closure)
                                        : npm_closure_step(closure));
    context.follow_members(scans_of(open), closure);

    std::vector<std::vector<GatedArtifact>> results(closure.members.size());
    fetch_in_parallel(results.size(), [&](size_t i) {
      Closure::Member& member = closure.members[i];
      // An unreadable package may hide dependencies, so it is reported even if it has not changed.
      const bool is_unread = std::ranges::count(member.files, "", [](const ScannedFile& file) {
                               return file.report.error;
                             }) != std::ssize(member.files);
      if (!member.is_reported && !is_unread) return;
      auto old_files = replaced.contains(i) ? scan_package(*old, replaced.at(i)) : std::vector<ScannedFile>();
      for (ScannedFile& file : old_files) context.list_files(scans_of(*old), replaced.at(i), file);
      results[i] = judge_member(open, i, std::move(member), old_files);
    });
    size_t unlocked = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      unlocked += open.lock.packages[i].unlocked && !results[i].empty() ? 1 : 0;
      for (GatedArtifact& artifact : results[i]) consume(open.lock.packages[i], std::move(artifact));
    }
    if (unlocked != 0) {
      closure.warn(fmt::format("{}: {} not locked, so a later install may get other versions than were scanned",
                               lock.path, unlocked == 1 ? "1 package is" : fmt::format("{} packages are", unlocked)));
    }
  }

  GatedArtifact judge_runtime(const LockedPackage& runtime, size_t index) {
    PackageReport report{.input = redacted(runtime.location),
                         .name = runtime.name,
                         .version = runtime.version,
                         .origin = {.file = runtime.file, .line = runtime.line}};
    const std::string detail =
        fmt::format("is downloaded from {}, and not from its makers", Url(runtime.location).host);
    judge(report, nullptr, {{.kind = "manifest.lock-mismatch", .subject = runtime.label(), .detail = detail}},
          package_id(report));
    return {index, std::move(report)};
  }

  void advance(size_t& done, size_t total) {
    const std::lock_guard lock(mutex);
    if (options.progress) options.progress(++done, total);
  }

  Scanner& scanner;
  const Policy& policy;
  GateOptions options;
  GateCache cache{options};
  PolicyJudge policy_judge{scanner.analyzer(), policy, options.osv};
  std::counting_semaphore<> scans;
  std::mutex mutex;
  std::set<const Waiver*> used_waivers;
  GateContext context{scanner.analyzer(), policy, options, cache};
};

Gate::Gate(Scanner& scanner, const Policy& policy, GateOptions options)
    : state_(std::make_unique<State>(scanner, policy, std::move(options))) {}

Gate::~Gate() = default;

void Gate::check(const Lockfile& lock, const std::function<void(GatedArtifact)>& consume, const Lockfile* base) {
  state_->gate_changes(lock, changes_in(lock, base), base, false,
                       [&](const LockedPackage& /*package*/, GatedArtifact artifact) { consume(std::move(artifact)); });
}

void Gate::check_project(const Lockfile& lock, const ProjectConsumer& consume, const Lockfile* base) {
  state_->gate_changes(lock, changes_in(lock, base), base, !lock.format.empty(), consume);
  std::set<std::string> said;
  for (const LockedPackage& runtime : foreign_runtimes(lock)) {
    if (said.insert(runtime.label() + Url(runtime.location).host).second)
      consume(runtime, state_->judge_runtime(runtime, lock.packages.size()));
  }
}

std::vector<GatedArtifact> Gate::check(const Lockfile& lock) {
  return check_some(lock, [](const LockedPackage& /*package*/) { return true; });
}

std::vector<GatedArtifact> Gate::check_some(const Lockfile& lock,
                                            const std::function<bool(const LockedPackage&)>& wanted) {
  std::vector<LockChange> changes = changes_in(lock, nullptr);
  std::erase_if(changes, [&](const LockChange& change) { return !wanted(lock.packages[change.package]); });
  std::vector<GatedArtifact> artifacts;
  state_->gate_changes(lock, changes, nullptr, false, [&](const LockedPackage& /*package*/, GatedArtifact artifact) {
    artifacts.push_back(std::move(artifact));
  });
  return artifacts;
}

void Gate::check(const std::vector<ScanJob>& jobs, const std::function<void(PackageReport)>& consume) {
  State& state = *state_;
  uint64_t weight = 0;
  for (size_t i = 0; i < jobs.size() && weight < kWorthStoring; ++i) weight += job_weight(jobs[i]);
  const bool use_store = !state.options.no_cache && (!state.options.store.empty() || weight >= kWorthStoring);
  size_t done = 0;
  scan_in_order(
      jobs.size(), state.scanner.jobs(),
      [&](size_t i) {
        PackageReport report = state.scan_local(jobs[i], use_store);
        state.context.compare_with_given(report, jobs[i].path.filename());
        state.judge(report, nullptr, {}, jobs[i].path, state.context.remeasure_given(report));
        state.advance(done, jobs.size());
        return report;
      },
      consume, [&](size_t i) { return job_weight(jobs[i]); });
}

void Gate::compare_with(const std::vector<GatedArtifact>& earlier) {
  std::vector<ScannedFile> files;
  for (const GatedArtifact& old : earlier) files.push_back({{{.filename = old.filename}}, old.report});
  state_->context.give_past(std::move(files));
}

std::string Gate::earlier_version(const Lockfile& lock) {
  OpenLock open(lock, state_->options, state_->policy, state_->cache);
  const LockedPackage& package = open.lock.packages.at(0);
  const Candidate own = open.sources.candidates(package).at(0);
  const std::optional<Release> earlier = release_before(open.sources.releases_beside(package, package.name),
                                                        {package.ecosystem, package.name, own.version}, own.filename);
  if (!earlier) throw Error("the registry has no release of {} before {}", package.name, own.version);
  return earlier->version;
}

std::vector<std::string> Gate::stale_waivers(bool whole_project) const {
  std::vector<std::string> notes;
  for (const Waiver& waiver : state_->policy.waivers) {
    const std::string which = fmt::format("{}:{}: the waiver for {}", waiver.file, waiver.line,
                                          waiver.package.empty() ? waiver.sha256 : waiver.package);
    if (waiver.has_expired()) {
      notes.push_back(which + " expired on " + waiver.expires);
    } else if (whole_project && waiver.file == state_->policy.path && !state_->used_waivers.contains(&waiver)) {
      notes.push_back(which + " is stale: it matches nothing that was scanned");
    }
  }
  return notes;
}

}  // namespace pkgward
