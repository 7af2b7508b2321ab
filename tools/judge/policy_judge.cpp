#include "tools/judge/policy_judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "analyzer/ecosystem/names.h"
#include "tools/base/version.h"
#include "tools/judge/novelty.h"
#include "tools/judge/past.h"

namespace pkgward {
namespace {

constexpr int64_t kSecondsInDay = 86400;

// Empty if the archive is what it is listed as.
std::string identity_fault(const PackageReport& report, const Listing& listing) {
  if (report.name.empty()) return "";
  const bool same_name =
      (listing.ecosystem == Ecosystem::kNpm ? report.name : canonical_name(report.name)) == listing.name;
  if (same_name && (report.version.empty() || listing.has_version(report.version))) return "";
  return fmt::format("holds {} {}", report.name, report.version);
}

// Empty if the release is old enough.
std::string age_fault(const Listing& listing, const Policy& policy) {
  if (policy.min_release_age_days == 0 ||
      policy.exempts_from_age(listing.ecosystem, listing.name, listing.version, listing.place)) {
    return "";
  }
  std::tm time{};
  if (strptime(listing.published.c_str(), "%Y-%m-%dT%H:%M:%S", &time) == nullptr) {
    return "the registry does not say when it was published";
  }
  if (std::time(nullptr) - timegm(&time) >= policy.min_release_age_days * kSecondsInDay) return "";
  return fmt::format("it was published on {:.10}, and the policy asks for {} days", listing.published,
                     policy.min_release_age_days);
}

bool may_surprise(const PackageReport& report) {
  return report.verdict < Verdict::kBlock && std::ranges::any_of(novelties_of(report), [](const Novelty& novelty) {
           return novelty.surprise != Surprise::kSlight;
         });
}

void observe_listing(const PackageReport& report, const Listing& listing, const Policy& policy,
                     std::vector<Observation>& seen) {
  const std::string_view mark = listing.version.empty() ? "" : listing.ecosystem == Ecosystem::kNpm ? "@" : "==";
  const std::string label =
      listing.label.empty() ? fmt::format("{}{}{}", listing.name, mark, listing.version) : listing.label;
  if (std::string fault = identity_fault(report, listing); !fault.empty()) {
    seen.push_back({.kind = "manifest.lock-mismatch", .subject = label, .detail = std::move(fault)});
  }
  if (std::string fault = age_fault(listing, policy); !fault.empty()) {
    seen.push_back({.kind = "manifest.young-release", .subject = label, .detail = std::move(fault)});
  }
}

}  // namespace

bool Listing::has_version(std::string_view other) const {
  if (version.empty()) return true;
  if (ecosystem == Ecosystem::kPypi) return python_version_matches(other, "==" + version.substr(0, version.find('+')));
  other.remove_prefix(std::min(other.find_first_not_of("v= "), other.size()));
  return std::is_eq(compare_versions(Ecosystem::kNpm, other, version));
}

PolicyJudge::PolicyJudge(const Analyzer& analyzer, const Policy& policy, const std::vector<std::filesystem::path>& osv)
    : analyzer_(analyzer), policy_(policy) {
  if (!policy.overrides.empty()) policy.check_rules(analyzer.rules());
  for (const auto& path : policy.osv) advisories_.load(path);
  for (const auto& path : osv) advisories_.load(path);
}

void PolicyJudge::add_findings(PackageReport& report, const Listing* listing, std::vector<Observation> seen) const {
  if (listing != nullptr) {
    if (report.error.empty()) observe_listing(report, *listing, policy_, seen);
    // The policy matches the name that a package is installed by, not the one that it claims.
    report.ecosystem = listing->ecosystem;
    report.name = listing->name;
    report.version = listing->version;
  }
  if (listing == nullptr && policy_.compare_releases && report.past.note.empty() && may_surprise(report))
    report.past = unseen_past("it does not come from a registry").past;
  for (const Advisory* advisory : advisories_.matching(report.ecosystem, report.name, report.version)) {
    seen.push_back({.kind = std::string(kKnownMaliciousRule), .subject = advisory->id, .detail = advisory->summary});
  }
  // The file is set after judging, so that a fingerprint does not depend on the lock file's path.
  for (Finding& finding : analyzer_.judge(seen)) {
    finding.file = report.origin.file.empty() ? report.input : report.origin.file;
    finding.line = std::max(report.origin.line, 1U);
    finding.trace = {{.file = finding.file, .line = finding.line, .note = finding.message}};
    report.findings.push_back(std::move(finding));
  }
}

std::vector<const Waiver*> PolicyJudge::judge(PackageReport& report, const Listing* listing,
                                              std::vector<Observation> seen, const Remeasured& remeasured) const {
  add_findings(report, listing, std::move(seen));
  return policy_.apply(report, remeasured);
}

}  // namespace pkgward
