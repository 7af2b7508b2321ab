#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/verdict/package_report.h"
#include "analyzer/verdict/rule_info.h"

namespace pkgward {

inline constexpr std::string_view kPolicyFileName = "pkgward.toml";

inline constexpr std::string_view kDeniedRule = "manifest.denied";
inline constexpr std::string_view kExpiredWaiverRule = "manifest.expired-waiver";
// An OSV record may be newer than the approval of a digest, so only a waiver by fingerprint covers this finding.
inline constexpr std::string_view kKnownMaliciousRule = "manifest.known-malicious";
inline constexpr std::string_view kNewBehaviourRule = "manifest.new-behaviour";
inline constexpr std::string_view kNoPastRule = "manifest.no-past";

// "npm:left-pad@^1.3", "pypi:demo>=1,<2" or "@scope/*". Ecosystem and version may be left out; * matches any text.
struct PackagePattern {
  PackagePattern() = default;
  explicit PackagePattern(std::string_view text);
  bool matches(Ecosystem ecosystem, std::string_view name, std::string_view version) const;
  // Whether it has a name, and a version that can match something.
  bool is_valid() const;

  std::optional<Ecosystem> ecosystem;
  std::string name = "*";
  std::string version = "*";  // a version, a range, or text with * and ?
};

// "npm:name@version" or "pypi:name==version".
std::string package_id(const PackageReport& report);

// The report without the findings from comparing with an earlier release, which an approval must not depend on.
PackageReport without_past(PackageReport report);

struct Denial {
  PackagePattern package;
  std::string sha256;
  std::string reason;
  std::string file;  // the policy that has it; empty for Policy::path
};

struct Waiver {
  std::string package;      // a PackagePattern
  std::string sha256;       // covers every finding in these bytes,
  std::string fingerprint;  // or one finding of the package, in any version
  std::string behaviour;    // lets the approval of a digest carry over to a version that behaves the same
  std::string reason;
  std::string expires;  // YYYY-MM-DD, the last day on which it holds
  uint32_t line = 0;
  std::string file;

  bool has_expired() const;
};

// Behaviour digests of approved archives as this build computes them, by SHA-256. The digest stored in a waiver may
// come from another version of the analyzer.
using Remeasured = std::map<std::string, std::string>;

// A [[grant]] table. The sandbox gives it meaning; a single string reads as a list of one.
inline constexpr auto kGrantKeys =
    std::to_array<std::string_view>({"package", "sha256", "reason", "network", "local_network", "env", "caches"});
struct GrantTable {
  std::map<std::string, std::vector<std::string>> values;
  uint32_t line = 0;
  std::string file;  // the policy that has it
};

// Whose code may run only under gVisor.
enum class GvisorDemand : uint8_t { kNone, kWaived, kAll };
template <>
inline constexpr auto kTermNames<GvisorDemand> = std::to_array<std::string_view>({"none", "waived", "all"});

struct Policy {
  std::string path;  // empty if there is no file
  // The mildest verdict that fails. kError stands for "never".
  Verdict fail_on = Verdict::kReview;
  int64_t min_release_age_days = 0;
  std::vector<PackagePattern> release_age_exempt;
  std::vector<std::string> age_exempt_places;  // URLs of registries and indexes
  std::vector<std::string> exclude;            // patterns of paths, relative to the policy's folder
  std::vector<std::filesystem::path> osv;
  bool carry_approvals = false;
  bool compare_releases = true;
  bool follow_dependencies = true;
  GvisorDemand gvisor = GvisorDemand::kNone;
  struct Override {
    std::string rule;  // may hold *
    Verdict verdict = Verdict::kAllow;
    uint32_t line = 0;
    std::string file;
  };
  std::vector<Override> overrides;  // the most specific last
  std::vector<Denial> denials;
  std::vector<Waiver> waivers;
  std::vector<GrantTable> grants;

  // Applies overrides, denials and waivers, and decides again. Returns the waivers that it used.
  std::vector<const Waiver*> apply(PackageReport& report, const Remeasured& remeasured = {}) const;
  // The approvals of other versions whose stored behaviour digest does not match the report, but might once recomputed.
  std::vector<const Waiver*> approvals_to_remeasure(const PackageReport& report) const;
  bool exempts_from_age(Ecosystem ecosystem, std::string_view name, std::string_view version,
                        std::string_view place) const;
  // Whether the search for lock files leaves this one out.
  bool excludes(const std::filesystem::path& file) const;
  bool fails(const PackageReport& report) const { return report.verdict >= fail_on; }
  bool demands_gvisor(bool is_waived) const {
    return gvisor >= (is_waived ? GvisorDemand::kWaived : GvisorDemand::kAll);
  }
  // Throws Error, with the line, for an override that names no rule.
  void check_rules(const std::vector<RuleInfo>& rules) const;
};

// Throws Error, naming file and line, for a fault or an unknown key. Reads the files that the policy extends.
Policy parse_policy(std::string_view text, const std::string& path);
// Reads `path`. If that is empty: pkgward.toml in the current folder, or else the defaults.
Policy load_policy(const std::string& path);
// "sandbox", "review", "block" or "never".
std::optional<Verdict> parse_fail_level(std::string_view text);

// In UTC, as YYYY-MM-DD.
std::string today();
bool is_date(std::string_view text);

}  // namespace pkgward
