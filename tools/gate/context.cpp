#include "tools/gate/context.h"

#include <algorithm>

#include "analyzer/report/diff.h"
#include "tools/gate/tree.h"
#include "tools/judge/approved_archive.h"
#include "tools/judge/history.h"
#include "tools/judge/past.h"

namespace pkgward {
namespace {

constexpr size_t kMostChangesShown = 20;

const ScannedFile& counterpart_of(const std::string& filename, const std::vector<ScannedFile>& old_files) {
  return *std::ranges::max_element(old_files, {},
                                   [&](const ScannedFile& old) { return likeness(old.candidate.filename, filename); });
}

Release release_of(const ScannedFile& file) {
  return {.version = first_set({file.candidate.version, file.report.version}), .published = file.candidate.published};
}

void add_changes(PackageReport& report, const ScannedFile& old) {
  report.origin.replaces = release_of(old).version;
  if (!report.error.empty()) return;
  if (!old.report.error.empty()) {
    report.origin.changes = {"cannot be compared with it: " + old.report.error};
    return;
  }
  const std::vector<Change> changes = diff_reports(old.report, report);
  report.origin.routine = std::ranges::all_of(changes, is_routine);
  for (const Change& change : changes) {
    if (report.origin.changes.size() < kMostChangesShown) report.origin.changes.push_back(change.text);
  }
}

std::filesystem::path path_of(const LockScans& scans, size_t index, const ScannedFile& file) {
  Candidate candidate = file.candidate;
  return file.path.empty() ? scans.sources.fetch(scans.lock.packages[index], candidate).path : file.path;
}

PackageReport follow(const LockScans& scans, size_t index, const ScannedFile& file, ScanTask task,
                     const std::vector<TreeNode>& nodes) {
  ScanJob job = scans.job_for(index, file.candidate);
  job.task = task;
  job.surroundings.sibling_names.clear();
  for (const TreeNode& node : nodes) job.linked.push_back({node.folder, node.file->report.sha256});
  PackageReport tree = scans.scan_aside(file.report.sha256, job, [&](ScanJob& same) {
    same.path = path_of(scans, index, file);
    for (size_t i = 0; i < nodes.size(); ++i) same.linked[i].path = path_of(scans, nodes[i].package, *nodes[i].file);
  });
  std::set<std::string> labels;
  for (const TreeNode& node : nodes) labels.insert(scans.lock.packages[node.package].label());
  tree.followed.assign(labels.begin(), labels.end());
  return tree;
}

ReleaseSource source_of(const LockScans& scans, const LockedPackage& package) {
  const auto scan = [&](const Release& release, const std::vector<std::string>& only_files) {
    Candidate candidate{release};
    const ScanJob job{.ecosystem = package.ecosystem, .only_files = only_files};
    if (only_files.empty()) return scans.scan_whole(package, candidate, job);
    return scans.scan_aside(scans.sources.known_digest(candidate), job,
                            [&](ScanJob& same) { same.path = scans.sources.fetch(package, candidate).path; });
  };
  return {[&](const std::string& name) { return scans.sources.releases_beside(package, name); }, scan};
}

}  // namespace

void GateContext::list_files(const LockScans& scans, size_t index, ScannedFile& file) const {
  if (file.report.sha256.empty() || !file.report.error.empty()) return;
  ScanJob job = scans.job_for(index, file.candidate);
  job.task = ScanTask::kListFiles;
  try {
    file.report.files =
        scans.scan_aside(file.report.sha256, job, [&](ScanJob& same) { same.path = path_of(scans, index, file); })
            .files;
  } catch (const Error& error) {
    if (options_.warn)
      options_.warn(fmt::format("cannot list the files of {}: {}", file.candidate.filename, error.what()));
  }
}

void GateContext::follow_members(const LockScans& scans, Closure& closure) const {
  if (!policy_.follow_dependencies) return;
  std::vector<std::pair<size_t, ScannedFile*>> drivers;
  for (size_t i = 0; i < closure.members.size(); ++i) {
    for (ScannedFile& file : closure.members[i].files) {
      if (closure.members[i].is_reported && !file.candidate.is_spare && follow_task(file.report))
        drivers.emplace_back(i, &file);
    }
  }
  // A dependency is scanned even if it is not reported itself, as when --base leaves it out.
  std::vector<std::vector<ScannedFile>> unjudged(closure.members.size());
  std::vector<std::once_flag> scanned(closure.members.size());
  const auto files_of = [&](size_t i) -> const std::vector<ScannedFile>& {
    if (!closure.members[i].files.empty()) return closure.members[i].files;
    std::call_once(scanned[i], [&] { unjudged[i] = scans.scan_package(i); });
    return unjudged[i];
  };
  fetch_in_parallel(drivers.size(), [&](size_t i) {
    const auto [index, file] = drivers[i];
    try {
      const std::vector<TreeNode> nodes = tree_below(scans.lock, index, file->report, files_of);
      if (!nodes.empty()) file->tree = follow(scans, index, *file, *follow_task(file->report), nodes);
    } catch (const Error& failure) {
      file->tree = error_report("", failure.what());
    }
  });
}

void GateContext::compare(PackageReport& report, const ScannedFile& old) const {
  apply_past(judge_by_release(analyzer_, report, old.report, release_of(old)), report);
}

void GateContext::compare_with_given(PackageReport& report, const std::string& filename) const {
  if (policy_.compare_releases && given_past_ && !given_past_->empty() && needs_past(report))
    compare(report, counterpart_of(filename, *given_past_));
}

void GateContext::add_past(const LockScans& scans, const LockedPackage& package, const Listing& listing,
                           const ScannedFile* replaced, ScannedFile& file) const {
  PackageReport& report = file.report;
  if (given_past_) return compare_with_given(report, file.candidate.filename);
  if (!policy_.compare_releases || file.candidate.is_spare || !needs_past(report)) return;
  if (replaced != nullptr && replaced->report.verdict < Verdict::kBlock) return compare(report, *replaced);
  if (package.source != SourceKind::kRegistry) return;
  const std::string key = past_key(report, listing, analyzer_.cache_key());
  if (const auto known = cache_.recall(key)) return apply_past(past_from_line(*known), report);
  if (options_.offline) return apply_past(unseen_past("the scan is offline"), report);
  const PastVerdict verdict =
      judge_by_registry(analyzer_, report, listing, file.candidate.filename, source_of(scans, package));
  if (verdict.is_lasting) cache_.remember(key, past_to_line(verdict));
  apply_past(verdict, report);
}

Remeasured GateContext::remeasure_given(const PackageReport& report) const {
  Remeasured digests;
  if (!given_past_ || policy_.approvals_to_remeasure(report).empty()) return digests;
  for (const ScannedFile& old : *given_past_) digests[old.report.sha256] = behaviour_digest(without_past(old.report));
  return digests;
}

Remeasured GateContext::remeasure(const LockScans& scans, const LockedPackage& package, const Listing& listing,
                                  const PackageReport& report) const {
  Remeasured digests = remeasure_given(report);
  if (package.source != SourceKind::kRegistry) return digests;
  for (const Waiver* waiver : policy_.approvals_to_remeasure(report)) {
    const std::string key = fmt::format("approved {} {}", analyzer_.cache_key(), waiver->sha256);
    std::optional<std::string> digest = cache_.recall(key);
    try {
      if (!digest && !options_.offline)
        cache_.remember(key, digest.emplace(remeasure_approval(*waiver, listing, source_of(scans, package))));
    } catch (const Error& failure) {
      if (options_.warn)
        options_.warn(fmt::format("cannot fetch the approved {}: {}", waiver->package, failure.what()));
    }
    if (digest) digests.try_emplace(waiver->sha256, *digest);
  }
  return digests;
}

void GateContext::add_to(const LockScans& scans, size_t index, const Listing& listing,
                         const std::vector<ScannedFile>& old_files, ScannedFile& file,
                         std::vector<Observation>& seen) const {
  const LockedPackage& package = scans.lock.packages[index];
  PackageReport& report = file.report;
  const ScannedFile* replaced = old_files.empty() ? nullptr : &counterpart_of(file.candidate.filename, old_files);
  if (options_.lists_files || replaced != nullptr) list_files(scans, index, file);
  if (replaced != nullptr) add_changes(report, *replaced);
  if (!options_.lists_files) report.files.clear();

  // The earlier release is analysed without dependencies, so findings from the tree are added after the comparison.
  if (file.tree) add_tree_needs(*file.tree, report);
  try {
    add_past(scans, package, listing, replaced, file);
  } catch (const Error& failure) {
    report.error = fmt::format("cannot compare it with an earlier release: {}", failure.what());
  }
  if (!file.tree) return;
  if (!file.tree->error.empty())
    seen.push_back({.kind = "coverage.unfollowed-dependencies", .subject = package.name, .detail = file.tree->error});
  report.followed = file.tree->followed;
  add_tree_findings(std::move(*file.tree), report);
}

}  // namespace pkgward
