#include "tools/mirror/examiner.h"

#include "analyzer/archive/reader.h"
#include "analyzer/support/text.h"
#include "tools/gate/gate.h"
#include "tools/mirror/past_store.h"

namespace pkgward {
namespace {

std::string manifest_fact(const std::string& context) { return "manifest:" + context; }

ScanJob job_for(Store& store, const Sighting& sighting) {
  ScanJob job{.ecosystem = sighting.ecosystem};
  if (sighting.ecosystem == Ecosystem::kNpm) {
    job.surroundings.registry_manifest = store.recall(manifest_fact(sighting.key.context)).value_or("");
  }
  return job;
}

PackageReport scan_shelved(Examiner& examiner, const Judge& judge, const Sighting& sighting,
                           const ShelvedArtifact& artifact) {
  constexpr size_t kHeadBytes = 512;
  if (!starts_like_archive(ByteSource(artifact.file.get()).copy(0, kHeadBytes))) {
    return error_report("", "not a package: neither a tar nor a zip archive");
  }
  ScanJob job = job_for(examiner.store, sighting);
  if (context_of(job) != sighting.key.context) throw Error("the store has lost the registry's manifest");
  job.path = artifact.path;
  PackageReport report = examiner.hosts.scan(judge.analyzer(), job);
  if (report.error.empty() && report.sha256 != artifact.sha256) throw WriteFailure("it changed during the scan");
  report.error = replace_all(report.error, artifact.path.native(), "the archive");
  return report;
}

}  // namespace

Examined Examiner::fetch(const Judge& judge, const Sighting& wanted) {
  const Release release = upstreams.release_at(wanted);
  Sighting sighting = sighting_of(*wanted.ecosystem, wanted.name, release);
  sighting.key.context = context_of({.surroundings = {release.manifest}, .ecosystem = wanted.ecosystem});
  sighting.asked = wanted.asked;
  HeldArtifact artifact = upstreams.download(release, shelf);
  // Kept so that new rules can be applied without the upstream.
  if (!release.manifest.empty()) store.remember(manifest_fact(sighting.key.context), release.manifest);
  return examine(judge, std::move(sighting), std::move(artifact));
}

Examined Examiner::examine(const Judge& judge, Sighting sighting, HeldArtifact artifact) {
  sighting.key.sha256 = artifact->sha256;
  sighting.key.engine = judge.engine();
  sighting.error.clear();
  if (!store.find(sighting.key)) {
    const auto start = std::chrono::steady_clock::now();
    const PackageReport report = scan_shelved(*this, judge, sighting, *artifact);
    metrics.record(Metric::kScanSeconds, {},
                   std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    metrics.record(Metric::kScans, {{"verdict", std::string(name_of(report.verdict))}});
    // Errors are not stored, since the cause may be local, such as a lack of memory. The next request tries again.
    sighting.error = printable(report.error);
    if (report.error.empty()) store.put(sighting.key, report);
  }
  sighting.decision = Ledger(store).decision_on(artifact->sha256);
  if (!sighting.error.empty()) throw ScanFailure(std::move(sighting));
  store_past(*this, judge, sighting);
  return {std::move(sighting), std::move(artifact)};
}

bool Examiner::knows_context(const Sighting& sighting) {
  return context_of(job_for(store, sighting)) == sighting.key.context;
}

}  // namespace pkgward
