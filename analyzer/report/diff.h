#pragma once

#include <string>
#include <vector>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// In the order in which they are shown.
enum class ChangeKind : uint8_t { kFinding, kHost, kEntry, kNative, kBehaviour, kData, kGuard, kDependency };
template <>
inline constexpr auto kTermNames<ChangeKind> =
    std::to_array<std::string_view>({"finding", "host", "entry", "native", "behaviour", "data", "guard", "dependency"});

// Something that a new version does and the old one did not.
struct Change {
  ChangeKind kind = ChangeKind::kBehaviour;
  Verdict verdict = Verdict::kAllow;  // of a finding
  Phase phase = Phase::kCall;
  std::string text;  // "contacts collect.example at install"; not escaped
  std::string file;
  uint32_t line = 1;
  std::string fingerprint;  // of a finding
  std::string excerpt;      // the source line
};

// Whether a summary of many packages may leave it out.
bool is_routine(const Change& change);

// Compares behaviour, not text: moved or renamed code and a changed version number are no change. Gravest first.
// Empty means that `now` does nothing that `old` was not seen to do; it says nothing about code that went unread, so
// check `now.complete` before trusting that.
std::vector<Change> diff_reports(const PackageReport& old, const PackageReport& now);

// Whether `old` has the same finding, at least as grave and as early.
bool has_finding_like(const PackageReport& old, const Finding& finding, const PackageReport& now);

// A digest of the package's behaviour and failing findings that, like diff_reports, ignores version numbers and moved
// code. Empty if the analysis is incomplete.
std::string behaviour_digest(const PackageReport& report);

}  // namespace pkgward
