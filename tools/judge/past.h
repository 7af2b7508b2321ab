#pragma once

// Compares a release with an earlier one, its "past". The gate and the mirror differ only in their ReleaseSource.

#include <functional>

#include "analyzer/pipeline/analyzer.h"
#include "tools/judge/policy_judge.h"
#include "tools/registry/releases.h"

namespace pkgward {

// The registry that a release comes from. Each throws an HttpError or NotListed for what the registry does not give.
struct ReleaseSource {
  std::function<std::vector<Release>(const std::string& name)> releases;
  // Scans a release. If `only_files` is not empty, it may restrict the scan to those, as ScanJob::only_files does.
  std::function<PackageReport(const Release&, const std::vector<std::string>& only_files)> scan;
};

// What the comparison with an earlier release changes in a report.
struct PastVerdict {
  Past past;
  std::vector<Finding> findings;
  std::string until;                 // if not empty, the findings lapse after this day, as YYYY-MM-DD
  std::vector<std::string> settled;  // fingerprints of `possible` findings that a year-old release has too
  std::string settled_since;
  bool is_lasting = true;  // it may be cached
};

// Whether a comparison could change the verdict. For most packages it cannot, and nothing need be fetched.
bool needs_past(const PackageReport& report);
// The cache key of a PastVerdict. It covers all inputs except the registry's list of releases.
std::string past_key(const PackageReport& report, const Listing& listing, const std::string& engine);

// Chooses an earlier release and compares. Throws Error for a temporary failure of the registry.
PastVerdict judge_by_registry(const Analyzer& analyzer, const PackageReport& report, const Listing& listing,
                              const std::string& filename, const ReleaseSource& source);
// Compares with a release that the user names.
PastVerdict judge_by_release(const Analyzer& analyzer, const PackageReport& report, const PackageReport& old,
                             const Release& release);
PastVerdict unseen_past(std::string_view cause);
// The release for `diff` to compare with: the one that the gate would choose, or else the previous one.
std::optional<Release> release_before(std::vector<Release> releases, const Listing& listing,
                                      const std::string& filename);

// Call it before the policy is applied.
void apply_past(const PastVerdict& verdict, PackageReport& report);

std::string past_to_line(const PastVerdict& verdict);
// Throws Error for other text.
PastVerdict past_from_line(const std::string& line);

}  // namespace pkgward
