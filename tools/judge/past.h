#pragma once

// Judges a release beside an earlier one. The gate and the mirror differ only in their ReleaseSource.

#include <functional>

#include "analyzer/pipeline/analyzer.h"
#include "tools/judge/policy_judge.h"
#include "tools/registry/releases.h"

namespace pkgward {

// The registry that a release comes from. Each throws an HttpError or NotListed for what the registry does not give.
struct ReleaseSource {
  std::function<std::vector<Release>(const std::string& name)> releases;
  // It may save time by keeping to ScanJob::only_files.
  std::function<PackageReport(const Release&, const std::vector<std::string>& only_files)> scan;
};

// What a package's past changes in its report.
struct PastVerdict {
  Past past;
  std::vector<Finding> findings;
  std::string until;                 // if not empty, the findings lapse after this day, as YYYY-MM-DD
  std::vector<std::string> settled;  // the fingerprints of possible findings that have long stood unchanged
  std::string settled_since;
  bool is_lasting = true;  // asking again would give the same
};

// Whether a past could change the verdict. For most packages it cannot, and nothing need be fetched.
bool needs_past(const PackageReport& report);
// Stands for all that the verdict rests on, apart from what the registry has published.
std::string past_key(const PackageReport& report, const Listing& listing, const std::string& engine);

// Chooses an earlier release and compares. Throws Error if the registry fails in a way that may pass.
PastVerdict judge_by_registry(const Analyzer& analyzer, const PackageReport& report, const Listing& listing,
                              const std::string& filename, const ReleaseSource& source);
// Compares with a release that the user names.
PastVerdict judge_by_release(const Analyzer& analyzer, const PackageReport& report, const PackageReport& old,
                             const Release& release);
PastVerdict unseen_past(std::string_view cause);
// The release that a person would hold this one against: as the gate chooses, or else the one before.
std::optional<Release> release_before(std::vector<Release> releases, const Listing& listing,
                                      const std::string& filename);

// Call it before the policy is applied.
void apply_past(const PastVerdict& verdict, PackageReport& report);

std::string past_to_line(const PastVerdict& verdict);
// Throws Error for other text.
PastVerdict past_from_line(const std::string& line);

}  // namespace pkgward
