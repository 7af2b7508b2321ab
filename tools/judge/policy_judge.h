#pragma once

#include "analyzer/pipeline/analyzer.h"
#include "tools/judge/advisories.h"
#include "tools/policy/policy.h"

namespace pkgward {

// What a registry says that an archive is.
struct Listing {
  Ecosystem ecosystem = Ecosystem::kNpm;
  std::string name;
  std::string version;    // empty if it does not say
  std::string published;  // ISO 8601, or empty
  std::string place;      // the URL of its registry or index, or of the archive; empty if unknown
  std::string label;      // what findings call it; by default name and version

  bool has_version(std::string_view other) const;
};

// Turns the analyzer's report into the verdict that the gate, the installer and the mirror act on. Threads may share
// it. The analyzer and the policy must outlive it.
class PolicyJudge {
 public:
  // `osv` adds to the policy's OSV records. Throws Error for a faulty record, or an override that names no rule.
  PolicyJudge(const Analyzer& analyzer, const Policy& policy, const std::vector<std::filesystem::path>& osv);

  // Adds what `seen`, the listing and the advisories say to the report's findings.
  void add_findings(PackageReport& report, const Listing* listing, std::vector<Observation> seen = {}) const;
  // The same, and then the policy. Returns the waivers that it used.
  std::vector<const Waiver*> judge(PackageReport& report, const Listing* listing, std::vector<Observation> seen = {},
                                   const Remeasured& remeasured = {}) const;

 private:
  const Analyzer& analyzer_;
  const Policy& policy_;
  Advisories advisories_;
};

}  // namespace pkgward
