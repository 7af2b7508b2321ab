#include "tools/judge/approved_archive.h"

#include <algorithm>

#include "analyzer/report/diff.h"

namespace pkgward {

std::string remeasure_approval(const Waiver& waiver, const Listing& listing, const ReleaseSource& source) {
  // npm lists no SHA-256, but has one archive for a version.
  constexpr size_t kMostArchives = 3;
  const PackagePattern approved(waiver.package);
  const auto differs = [&](const Hash& hash) { return hash.algorithm == "sha256" && hash.hex != waiver.sha256; };
  size_t scanned = 0;
  for (const Release& release : source.releases(listing.name)) {
    if (!approved.matches(listing.ecosystem, listing.name, release.version) ||
        std::ranges::any_of(release.hashes, differs))
      continue;
    const PackageReport report = source.scan(release, {});
    if (report.sha256 == waiver.sha256) return behaviour_digest(report);
    if (++scanned == kMostArchives) break;
  }
  return "";
}

}  // namespace pkgward
