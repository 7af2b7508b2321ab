#include "tools/policy/policy.h"

#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/diff.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "analyzer/verdict/decide.h"
#include "tools/lockfile/lockfile.h"

namespace pkgward {
namespace {

bool glob_matches(const std::string& pattern, std::string_view text) {
  return fnmatch(pattern.c_str(), std::string(text).c_str(), FNM_NOESCAPE) == 0;
}

Finding denial_finding(const Denial& denial, const Policy& policy, const PackageReport& report) {
  Finding finding{.rule = std::string(kDeniedRule),
                  .category = "manifest",
                  .severity = Severity::kCritical,
                  .verdict = Verdict::kBlock,
                  .file = report.origin.file.empty() ? policy.path : report.origin.file,
                  .line = std::max(report.origin.line, 1U),
                  .message = "is denied by " + policy.path + (denial.reason.empty() ? "" : ": " + denial.reason),
                  .fingerprint = sha256_hex(kDeniedRule).substr(0, 16)};
  finding.trace.push_back({.file = finding.file, .line = finding.line, .note = finding.message});
  return finding;
}

bool is_carried_over(const Waiver& waiver, const PackageReport& report) {
  PackagePattern any_version(waiver.package);
  any_version.version = "*";
  return !waiver.behaviour.empty() && any_version.matches(report.ecosystem, report.name, report.version) &&
         waiver.behaviour == behaviour_digest(report);
}

// Returns whether the waiver is about this package.
bool apply_waiver(const Waiver& waiver, bool may_carry, PackageReport& report) {
  std::string reason = waiver.reason;
  if (waiver.sha256.empty()) {
    if (!PackagePattern(waiver.package).matches(report.ecosystem, report.name, report.version)) return false;
  } else if (waiver.sha256 != report.sha256) {
    if (!may_carry || !is_carried_over(waiver, report)) return false;
    reason += fmt::format(" (carried over from {}, which behaves the same)", waiver.package);
  }
  bool used = waiver.fingerprint.empty();
  for (Finding& finding : report.findings) {
    const bool covered = waiver.fingerprint.empty()
                             ? finding.verdict >= Verdict::kReview && finding.rule != kKnownMaliciousRule
                             : finding.fingerprint == waiver.fingerprint;
    if (covered) finding.waived = reason;
    used = used || covered;
  }
  return used;
}

}  // namespace

PackagePattern::PackagePattern(std::string_view text) {
  text = trim(text);
  ecosystem = parse_term<Ecosystem>(lowercase(text.substr(0, contains(text, ":") ? text.find(':') : 0)));
  if (ecosystem) text.remove_prefix(text.find(':') + 1);
  const size_t mark = std::min(text.find("=="), text.find('@', 1));
  name = text.substr(0, mark);
  if (mark != std::string_view::npos) version = text.substr(mark + (text[mark] == '@' ? 1 : 2));
}

bool PackagePattern::matches(Ecosystem of, std::string_view its_name, std::string_view its_version) const {
  if (ecosystem.value_or(of) != of || !glob_matches(version, its_version)) return false;
  return of == Ecosystem::kNpm ? glob_matches(name, its_name)
                               : glob_matches(canonical_name(name), canonical_name(its_name));
}

std::string package_id(const PackageReport& report) {
  const std::string_view mark = report.version.empty() ? "" : report.ecosystem == Ecosystem::kNpm ? "@" : "==";
  return fmt::format("{}:{}{}{}", name_of(report.ecosystem), report.name, mark, report.version);
}

std::vector<uint32_t> Policy::apply(PackageReport& report) const {
  for (Finding& finding : report.findings) {
    for (const Override& entry : overrides) {
      if (glob_matches(entry.rule, finding.rule)) finding.verdict = entry.verdict;
    }
  }
  std::vector<uint32_t> used;
  const std::string date = waivers.empty() ? "" : today();
  for (const Waiver& waiver : waivers) {
    const bool expired = !waiver.expires.empty() && waiver.expires < date;
    if (!expired && apply_waiver(waiver, carry_approvals, report)) used.push_back(waiver.line);
  }
  // Last, so that neither an override nor a waiver can lift it.
  const auto denial = std::ranges::find_if(denials, [&](const Denial& entry) {
    return entry.sha256.empty() ? entry.package.matches(report.ecosystem, report.name, report.version)
                                : entry.sha256 == report.sha256;
  });
  if (denial != denials.end()) report.findings.push_back(denial_finding(*denial, *this, report));
  decide(report);
  return used;
}

void Policy::check_rules(const std::vector<RuleInfo>& rules) const {
  for (const Override& entry : overrides) {
    if (std::ranges::none_of(rules, [&](const RuleInfo& rule) { return glob_matches(entry.rule, rule.id); })) {
      throw Error("{}:{}: no rule is called '{}'; `pkgward rules` lists them", path, entry.line, entry.rule);
    }
  }
}

std::string today() {
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()));
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

bool is_date(std::string_view text) {
  const std::string kept(text);
  std::tm parts{};
  const char* end = strptime(kept.c_str(), "%Y-%m-%d", &parts);
  const std::chrono::year_month_day date(std::chrono::year(parts.tm_year + 1900), std::chrono::month(parts.tm_mon + 1),
                                         std::chrono::day(parts.tm_mday));
  return kept.size() == 10 && end == kept.c_str() + kept.size() && date.ok();
}

}  // namespace pkgward
