#include "tools/policy/policy.h"

#include <fmt/chrono.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/diff.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/verdict/decide.h"
#include "tools/base/glob.h"
#include "tools/base/npm_range.h"
#include "tools/base/url.h"
#include "tools/base/version.h"

namespace pkgward {
namespace {

bool glob_matches(const std::string& pattern, std::string_view text) {
  return fnmatch(pattern.c_str(), std::string(text).c_str(), FNM_NOESCAPE) == 0;
}

Finding denial_finding(const Denial& denial, const Policy& policy, const PackageReport& report) {
  const std::string& file = denial.file.empty() ? policy.path : denial.file;
  Finding finding{.rule = std::string(kDeniedRule),
                  .category = "manifest",
                  .severity = Severity::kCritical,
                  .verdict = Verdict::kBlock,
                  .file = report.origin.file.empty() ? file : report.origin.file,
                  .line = std::max(report.origin.line, 1U),
                  .message = "is denied by " + file + (denial.reason.empty() ? "" : ": " + denial.reason),
                  .fingerprint = sha256_hex(kDeniedRule).substr(0, 16)};
  finding.trace.push_back({.file = finding.file, .line = finding.line, .note = finding.message});
  return finding;
}

bool may_carry_to(const Waiver& waiver, const PackageReport& report) {
  PackagePattern any_version(waiver.package);
  any_version.version = "*";
  return !waiver.behaviour.empty() && any_version.matches(report.ecosystem, report.name, report.version);
}

bool is_carried_over(const Waiver& waiver, const PackageReport& report, const Remeasured& remeasured) {
  const std::string digest = may_carry_to(waiver, report) ? behaviour_digest(without_past(report)) : "";
  const auto again = remeasured.find(waiver.sha256);
  return !digest.empty() && (digest == waiver.behaviour || (again != remeasured.end() && digest == again->second));
}

bool is_same_step(const TraceStep& a, const TraceStep& b) {
  return std::tie(a.file, a.line, a.column, a.layer) == std::tie(b.file, b.line, b.column, b.layer);
}

// Whether `part` is a lesser finding whose steps all lie in `chain`. A waiver of the chain covers such parts, and so
// never extends to another secret or destination.
bool is_part_of(const Finding& part, const Finding& chain) {
  const auto is_in_chain = [&](const TraceStep& step) {
    return std::ranges::any_of(chain.trace, [&](const TraceStep& other) { return is_same_step(step, other); });
  };
  return part.rule != chain.rule && part.phase == chain.phase && part.trace.size() > 1 &&
         std::tie(part.verdict, part.severity) <= std::tie(chain.verdict, chain.severity) &&
         std::ranges::all_of(part.trace, is_in_chain);
}

// Returns whether the waiver is about this package.
bool apply_waiver(const Waiver& waiver, bool may_carry, const Remeasured& remeasured, PackageReport& report) {
  std::string reason = waiver.reason;
  if (waiver.sha256.empty()) {
    if (!PackagePattern(waiver.package).matches(report.ecosystem, report.name, report.version)) return false;
  } else if (waiver.sha256 != report.sha256) {
    if (!may_carry || !is_carried_over(waiver, report, remeasured)) return false;
    reason += fmt::format(" (carried over from {}, which behaves the same)", waiver.package);
  }
  const auto is_named = [&](const Finding& finding) { return finding.is_known_as(waiver.fingerprint); };
  const auto named = std::ranges::find_if(report.findings, is_named);
  if (!waiver.fingerprint.empty() && named == report.findings.end()) return false;
  for (Finding& finding : report.findings) {
    const bool fails = finding.verdict >= Verdict::kReview;
    if (waiver.fingerprint.empty() ? fails && finding.rule != kKnownMaliciousRule
                                   : is_named(finding) || (fails && is_part_of(finding, *named))) {
      finding.waived = reason;
    }
  }
  return true;
}

Finding expiry_finding(const Waiver& waiver) {
  Finding finding{.rule = std::string(kExpiredWaiverRule),
                  .category = "manifest",
                  .severity = Severity::kMedium,
                  .file = waiver.file,
                  .line = std::max(waiver.line, 1U),
                  .message = fmt::format("its waiver expired on {} ({})", waiver.expires, waiver.reason),
                  .fingerprint = sha256_hex(waiver.expires + waiver.sha256 + waiver.fingerprint).substr(0, 16)};
  finding.trace.push_back({.file = finding.file, .line = finding.line, .note = finding.message});
  return finding;
}

// The PEP 440 form of a pattern's version.
std::string as_specifier(const std::string& version) {
  return version.find_first_of("<>=!~") == 0 ? version : "==" + version;
}

bool version_fits(Ecosystem ecosystem, const std::string& wanted, std::string_view version) {
  if (glob_matches(wanted, version)) return true;
  if (version.empty()) return false;
  if (ecosystem == Ecosystem::kPypi && is_python_specifier(as_specifier(wanted))) {
    return python_version_matches(version, as_specifier(wanted));
  }
  return NpmRange(wanted).holds(version, true);
}

}  // namespace

PackagePattern::PackagePattern(std::string_view text) {
  text = trim(text);
  ecosystem = parse_term<Ecosystem>(lowercase(text.substr(0, contains(text, ":") ? text.find(':') : 0)));
  if (ecosystem) text.remove_prefix(text.find(':') + 1);
  const size_t mark = std::min({text.find('@', 1), text.find_first_of("<>="), text.find("!="), text.find("~=")});
  name = trim(text.substr(0, mark));
  if (mark == std::string_view::npos) return;
  text.remove_prefix(mark);
  const bool is_pin = text.starts_with("==") && !text.starts_with("===");
  version = trim(text.substr(text[0] == '@' ? 1 : is_pin ? 2 : 0));
}

bool PackagePattern::is_valid() const {
  if (name.empty() || version.empty() || name.find_first_of(":^ ,|") != std::string::npos) return false;
  if (ecosystem != Ecosystem::kPypi && NpmRange(version).is_valid()) return true;
  if (ecosystem != Ecosystem::kNpm && is_python_specifier(as_specifier(version))) return true;
  // Old Python releases have versions such as 2013d, which match as text.
  static const RE2 legacy(R"(\d[\w.+-]*)");
  if (ecosystem != Ecosystem::kNpm && RE2::FullMatch(version, legacy)) return true;
  return version.find_first_of("*?[") != std::string::npos && version.find_first_of("<>=^~ ,|") == std::string::npos;
}

bool PackagePattern::matches(Ecosystem of, std::string_view its_name, std::string_view its_version) const {
  if (ecosystem.value_or(of) != of) return false;
  const bool is_named = of == Ecosystem::kNpm ? glob_matches(name, its_name)
                                              : glob_matches(canonical_name(name), canonical_name(its_name));
  return is_named && version_fits(of, version, its_version);
}

bool Waiver::has_expired() const { return !expires.empty() && expires < today(); }

std::string package_id(const PackageReport& report) {
  const std::string_view mark = report.version.empty() ? "" : report.ecosystem == Ecosystem::kNpm ? "@" : "==";
  return fmt::format("{}:{}{}{}", name_of(report.ecosystem), report.name, mark, report.version);
}

PackageReport without_past(PackageReport report) {
  std::erase_if(report.findings, [](const Finding& finding) {
    return finding.rule == kNewBehaviourRule || finding.rule == kNoPastRule;
  });
  return report;
}

std::vector<const Waiver*> Policy::approvals_to_remeasure(const PackageReport& report) const {
  if (!carry_approvals || report.verdict < Verdict::kReview || !report.complete) return {};
  std::vector<const Waiver*> others;
  for (const Waiver& waiver : waivers) {
    if (waiver.has_expired() || !may_carry_to(waiver, report)) continue;
    if (waiver.sha256 == report.sha256 || is_carried_over(waiver, report, {})) return {};
    others.push_back(&waiver);
  }
  return others;
}

std::vector<const Waiver*> Policy::apply(PackageReport& report, const Remeasured& remeasured) const {
  for (Finding& finding : report.findings) {
    for (const Override& entry : overrides) {
      if (glob_matches(entry.rule, finding.rule)) finding.verdict = entry.verdict;
    }
  }
  std::vector<const Waiver*> used;
  for (const Waiver& waiver : waivers) {
    if (!waiver.has_expired() && apply_waiver(waiver, carry_approvals, remeasured, report)) used.push_back(&waiver);
  }
  const auto still_fails = [](const Finding& finding) {
    return finding.verdict >= Verdict::kReview && finding.waived.empty();
  };
  for (const Waiver& waiver : waivers) {
    if (!waiver.has_expired() || std::ranges::none_of(report.findings, still_fails)) continue;
    PackageReport trial = report;
    if (apply_waiver(waiver, carry_approvals, remeasured, trial)) report.findings.push_back(expiry_finding(waiver));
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

bool Policy::exempts_from_age(Ecosystem ecosystem, std::string_view name, std::string_view version,
                              std::string_view place) const {
  const Url url(place);
  const auto names_it = [&](const PackagePattern& pattern) { return pattern.matches(ecosystem, name, version); };
  const auto holds_it = [&](const std::string& exempt) {
    const Url registry(exempt);
    const std::string inside = normalize_path(percent_decoded(url.path)) + "/";
    const std::string folder = normalize_path(percent_decoded(registry.path));
    return registry.origin() == url.origin() && (folder.empty() || inside.starts_with(folder + "/"));
  };
  return std::ranges::any_of(release_age_exempt, names_it) || std::ranges::any_of(age_exempt_places, holds_it);
}

bool Policy::excludes(const std::filesystem::path& file) const {
  if (exclude.empty()) return false;
  namespace fs = std::filesystem;
  const std::string inside =
      fs::absolute(file).lexically_normal().lexically_relative(fs::absolute(path).lexically_normal().parent_path());
  return std::ranges::any_of(
      exclude, [&](const std::string& pattern) { return path_matches(normalize_path(pattern) + "/**", inside); });
}

void Policy::check_rules(const std::vector<RuleInfo>& rules) const {
  for (const Override& entry : overrides) {
    if (std::ranges::none_of(rules, [&](const RuleInfo& rule) { return glob_matches(entry.rule, rule.id); })) {
      throw Error("{}:{}: no rule is called '{}'; `pkgward rules` lists them", entry.file, entry.line, entry.rule);
    }
  }
}

std::string today() { return fmt::format("{:%F}", fmt::gmtime(std::time(nullptr))); }

bool is_date(std::string_view text) {
  const std::string kept(text);
  std::tm parts{};
  const char* end = strptime(kept.c_str(), "%Y-%m-%d", &parts);
  const std::chrono::year_month_day date(std::chrono::year(parts.tm_year + 1900), std::chrono::month(parts.tm_mon + 1),
                                         std::chrono::day(parts.tm_mday));
  return kept.size() == 10 && end == kept.c_str() + kept.size() && date.ok();
}

}  // namespace pkgward
