#include "tools/mirror/past_store.h"

#include "analyzer/support/digest.h"
#include "tools/gate/gate.h"
#include "tools/judge/past.h"
#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

// The store key of the report's comparison. Empty if it needs none.
std::string past_fact(const Judge& judge, const std::string& engine, const Sighting& sighting,
                      const PackageReport& report) {
  if (!judge.compares_releases() || !sighting.ecosystem || !needs_past(report)) return "";
  return "past:" + sha256_hex(past_key(
                       report, {*sighting.ecosystem, sighting.name, sighting.version, "", sighting.place}, engine));
}

template <typename Ask>
auto unless_absent(const Ask& ask) {
  try {
    return ask();
  } catch (const UpstreamRefusal& refusal) {
    throw NotListed("{}", refusal.what());
  } catch (const Problem& problem) {
    if (problem.status() != 404) throw;
    throw NotListed("{}", problem.what());
  }
}

PackageReport scan_earlier(Examiner& examiner, const Judge& judge, Ecosystem ecosystem, const Release& release) {
  const HeldArtifact artifact = unless_absent([&] { return examiner.upstreams.download(release, examiner.shelf); });
  const ScanJob job{.path = artifact->path, .ecosystem = ecosystem};
  const VerdictKey key{artifact->sha256, judge.engine(), context_of(job)};
  if (auto known = examiner.store.find(key)) return *known;
  PackageReport report = examiner.hosts.scan(judge.analyzer(), job);
  // The real error may quote a local path, which clients must not see.
  if (!report.error.empty()) return error_report("", "it could not be scanned");
  if (report.sha256 != artifact->sha256) throw WriteFailure("an earlier release changed during the scan");
  examiner.store.put(key, report);
  return report;
}

}  // namespace

void store_past(Examiner& examiner, const Judge& judge, const Sighting& sighting) {
  const std::optional<PackageReport> report = sighting.ecosystem ? examiner.store.find(sighting.key) : std::nullopt;
  const std::string fact = report ? past_fact(judge, judge.engine(), sighting, *report) : "";
  if (fact.empty() || examiner.store.recall(fact)) return;
  const Ecosystem ecosystem = *sighting.ecosystem;
  const auto releases = [&](const std::string& name) {
    const auto page = unless_absent([&] { return examiner.upstreams.page(ecosystem, name); });
    try {
      return ecosystem == Ecosystem::kNpm ? releases_in_packument(*page) : releases_in_index(*page, name);
    } catch (const Error& failure) {
      throw Problem(502, failure.what());
    }
  };
  const auto scan = [&](const Release& release, const std::vector<std::string>& /*only_files*/) {
    return scan_earlier(examiner, judge, ecosystem, release);
  };
  const PastVerdict verdict = judge_by_registry(judge.analyzer(), *report, {ecosystem, sighting.name, sighting.version},
                                                sighting.filename, {releases, scan});
  examiner.store.remember(fact, past_to_line(verdict));
}

bool add_stored_past(Store& store, const Judge& judge, const std::string& engine, const Sighting& sighting,
                     PackageReport& report) {
  const std::string fact = past_fact(judge, engine, sighting, report);
  if (fact.empty()) return true;
  const std::optional<std::string> stored = store.recall(fact);
  if (stored) apply_past(past_from_line(*stored), report);
  return stored.has_value();
}

}  // namespace pkgward
