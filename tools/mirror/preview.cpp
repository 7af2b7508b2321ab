#include <fcntl.h>

#include "tools/mirror/examiner.h"
#include "tools/mirror/mirror.h"
#include "tools/mirror/past_store.h"
#include "tools/sandbox/posix.h"

namespace pkgward {
namespace {

constexpr size_t kPreviewPage = 1000;

// The sighting's report by the new rules. It takes the bytes from the service's cache, or else from the upstream.
PackageReport report_for_preview(Examiner& examiner, const ArtifactCache& cache, const Judge& judge,
                                 Sighting& sighting) {
  if (auto known = examiner.store.find({sighting.key.sha256, judge.engine(), sighting.key.context})) return *known;
  if (const std::optional<Artifact> cached = cache.find(sighting.key.sha256)) {
    auto opened = std::make_shared<ShelvedArtifact>(
        ShelvedArtifact{*cached, Descriptor(open(cached->path.c_str(), O_RDONLY | O_CLOEXEC))});
    // An uploaded archive is rescanned without registry context, even if its earlier report had one.
    if (!sighting.ecosystem) sighting.key.context.clear();
    sighting = examiner.examine(judge, sighting, std::move(opened)).sighting;
  } else if (sighting.ecosystem) {
    sighting = examiner.fetch(judge, sighting).sighting;
  } else {
    throw Error("the cache no longer holds it; submit or backfill it with the new rules");
  }
  return examiner.store.find(sighting.key).value();
}

}  // namespace

size_t preview_mirror(const MirrorOptions& options, ScanHosts& hosts, const Judge& judge,
                      const std::function<void(const PackageReport&)>& consume) {
  Store store(open_database(options.store));
  const ArtifactCache cache(options.cache);
  const ScratchFolder scratch;
  Shelf downloads(scratch.path(), 0);
  Upstreams upstreams(options.upstreams);
  Metrics unread;
  Examiner examiner{hosts, store, downloads, upstreams, unread};
  size_t total = 0;
  for (std::string after;;) {
    std::vector<Sighting> page = Ledger(store).admitted(after, kPreviewPage);
    if (page.empty()) return total;
    after = page.back().place;
    total += page.size();
    size_t next = 0;
    scan_in_order(
        page.size(), 2 * hosts.jobs(),
        [&](size_t i) {
          PackageReport report;
          try {
            report = report_for_preview(examiner, cache, judge, page[i]);
            page[i].key.engine = judge.engine();
            store_past(examiner, judge, page[i]);
            add_stored_past(store, judge, judge.engine(), page[i], report);
          } catch (const Error& failure) {
            report = error_report("", failure.what());
          }
          Assessment assessed = judge.assess(store, std::move(report), page[i]);
          page[i].admitted = assessed.ruling.admitted;
          return std::move(assessed.report);
        },
        [&](const PackageReport& report) {
          if (!page[next++].admitted) consume(report);
        });
  }
}

}  // namespace pkgward
