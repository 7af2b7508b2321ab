#include "tools/mirror/judge.h"

#include <nlohmann/json.hpp>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/diff.h"
#include "analyzer/report/json.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/mirror/past_store.h"

namespace pkgward {
namespace {

constexpr size_t kRulingMemoBytes = 32 * kMiB;
// Refusals are cached briefly, since one lapses when the release reaches the policy's minimum age.
constexpr std::chrono::seconds kRefusalLifetime{60};
constexpr std::chrono::seconds kAdmissionLifetime{86400};
constexpr size_t kLongestHeadline = 300;
// Above any score, since nothing is known about an unreadable archive.
constexpr int kRiskOfUnreadable = 101;

std::string refusal_reason(const PackageReport& report, const std::optional<Decision>& decision, bool holds) {
  const bool denied = holds && !decision->approves;
  std::string cause = shortened(denied ? "it was denied: " + decision->reason : headline_of(report), kLongestHeadline);
  if (decision && !holds && decision->approves) cause += "; its approval expired on " + decision->expires;
  return fmt::format("refused {} ({}): {}{}", title_of(report), name_of(report.verdict), cause,
                     report.sha256.empty() ? "" : " [sha256 " + report.sha256 + "]");
}

// For a report that fails under the policy alone.
Hold hold_of(const PackageReport& report) {
  if (!report.error.empty()) return {.risk = kRiskOfUnreadable};
  const bool is_liftable = std::ranges::none_of(report.findings, [](const Finding& finding) {
    return finding.rule == kDeniedRule || (finding.rule == kKnownMaliciousRule && finding.waived.empty());
  });
  std::string package = versionless_id(report.ecosystem, report.name);
  std::string behaviour = is_liftable && !package.empty() ? behaviour_digest(without_past(report)) : "";
  return {report.score, std::move(package), std::move(behaviour)};
}

// Findings quote these paths, and must not reveal the service's folders to clients.
void drop_folders(Policy& policy) {
  const auto drop = [](std::string& path) { path.erase(0, path.rfind('/') + 1); };
  drop(policy.path);
  for (Denial& denial : policy.denials) drop(denial.file);
  for (Waiver& waiver : policy.waivers) drop(waiver.file);
}

}  // namespace

nlohmann::ordered_json decision_json(const Decision& decision) {
  nlohmann::ordered_json json = {{"sha256", decision.sha256},
                                 {"action", decision.action()},
                                 {"reason", decision.reason},
                                 {"by", decision.author},
                                 {"time", decision.time}};
  if (!decision.expires.empty()) json.update({{"expires", decision.expires}, {"expired", !decision.holds_on(today())}});
  if (!decision.package.empty()) json.update({{"package", decision.package}, {"version", decision.version}});
  return json;
}

std::string versionless_id(Ecosystem ecosystem, const std::string& name) {
  constexpr size_t kLongestName = 256;
  if (name.empty() || name.size() > kLongestName || printable(name) != name) return "";
  return package_id({.ecosystem = ecosystem, .name = ecosystem == Ecosystem::kNpm ? name : canonical_name(name)});
}

Judge::Judge(AnalyzerOptions options, Policy policy, const std::vector<std::string>& osv)
    : analyzer_(std::move(options)),
      policy_(std::move(policy)),
      judge_(analyzer_, policy_, {osv.begin(), osv.end()}),
      rulings_(kRulingMemoBytes) {
  drop_folders(policy_);
}

ReportContext Judge::report_context() const {
  return {.version = std::string(version()),
          .rules_digest = analyzer_.rules_digest(),
          .rules = [this] { return std::span(analyzer_.rules()); },
          .fail_on = policy_.fail_on};
}

PackageReport Judge::with_outside_findings(PackageReport report, const Sighting& sighting) const {
  report.input = sighting.filename.empty() ? sighting.place : sighting.filename;
  report.sha256 = sighting.key.sha256;
  const Listing listing{sighting.ecosystem.value_or(Ecosystem::kNpm), sighting.name, sighting.version,
                        sighting.published};
  judge_.add_findings(report, sighting.ecosystem ? &listing : nullptr);
  return report;
}

Assessment Judge::assess_as_decided(PackageReport report, const Sighting& sighting) const {
  const std::optional<Decision>& decision = sighting.decision;
  Ruling ruling{.is_decided = decision && decision->holds_on(today())};
  report = with_outside_findings(std::move(report), sighting);
  PackageReport decided = ruling.is_decided ? report : PackageReport();
  policy_.apply(report);
  ruling.admitted = !policy_.fails(report);
  if (!ruling.admitted) ruling.hold = hold_of(report);

  if (ruling.is_decided) {
    report = std::move(decided);
    Policy with_decision = policy_;
    if (decision->approves) {
      const std::string origin =
          decision->sha256 == report.sha256
              ? ""
              : fmt::format(" (carried over from version {}, which behaves the same)", decision->version);
      with_decision.waivers.push_back({.sha256 = report.sha256, .reason = decision->reason + origin});
    } else {
      with_decision.path = decision->author;
      with_decision.denials = {{.sha256 = report.sha256, .reason = decision->reason}};
    }
    with_decision.apply(report);
    ruling.admitted = decision->approves && (report.verdict <= Verdict::kSandbox || !policy_.fails(report));
  }

  ruling.verdict = report.verdict;
  ruling.package = package_id(report);
  for (const Finding& finding : report.findings) {
    const bool counts = finding.verdict >= std::min(policy_.fail_on, Verdict::kReview);
    if (counts && std::ranges::count(ruling.rules, finding.rule) == 0) ruling.rules.push_back(finding.rule);
  }
  nlohmann::ordered_json json = report_to_json(report);
  nlohmann::ordered_json& admission = json["admission"] = {{"admitted", ruling.admitted}};
  if (!ruling.admitted) admission["reason"] = ruling.reason = refusal_reason(report, decision, ruling.is_decided);
  if (decision) admission["decision"] = decision_json(*decision);
  ruling.json = json_text(json);
  return {std::move(report), std::move(ruling)};
}

std::optional<Sighting> Judge::with_carried_approval(Store& store, const Sighting& sighting,
                                                     const Ruling& ruling) const {
  if (!policy_.carry_approvals || ruling.is_decided || ruling.admitted) return std::nullopt;
  Sighting carried = sighting;
  carried.decision = Ledger(store).approval_like(ruling.hold, today());
  return carried.decision ? std::optional(std::move(carried)) : std::nullopt;
}

Assessment Judge::assess(Store& store, PackageReport report, const Sighting& sighting) const {
  Assessment own = assess_as_decided(report, sighting);
  const std::optional<Sighting> carried = with_carried_approval(store, sighting, own.ruling);
  return carried ? assess_as_decided(std::move(report), *carried) : std::move(own);
}

std::shared_ptr<const Ruling> Judge::rule_as_decided(Store& store, const Sighting& sighting) const {
  // The key holds the decision, which callers read afresh, so one made on another replica counts at once.
  const Decision decision = sighting.decision.value_or(Decision());
  const std::string key = join(
      std::initializer_list<std::string_view>{
          sighting.place, sighting.key.sha256, sighting.key.context, sighting.published, today(), decision.action(),
          decision.author, decision.time, decision.expires, decision.sha256, decision.package, decision.reason},
      "\n");
  if (auto known = rulings_.find(key)) return known;
  std::optional<PackageReport> report = store.find({sighting.key.sha256, engine(), sighting.key.context});
  if (!report || !add_stored_past(store, *this, engine(), sighting, *report)) return nullptr;
  auto ruling = std::make_shared<const Ruling>(assess_as_decided(std::move(*report), sighting).ruling);
  rulings_.keep(key, ruling, sizeof(Ruling) + ruling->json.capacity() + ruling->reason.capacity(),
                ruling->admitted ? kAdmissionLifetime : kRefusalLifetime);
  return ruling;
}

std::shared_ptr<const Ruling> Judge::rule(Store& store, const Sighting& sighting) const {
  const std::shared_ptr<const Ruling> own = rule_as_decided(store, sighting);
  const std::optional<Sighting> carried = own ? with_carried_approval(store, sighting, *own) : std::nullopt;
  return carried ? rule_as_decided(store, *carried) : own;
}

std::shared_ptr<const Ruling> Judge::objection_to(const Sighting& sighting) const {
  const PackageReport unseen{.verdict = Verdict::kAllow};
  // Fast path: a page may list thousands of releases, and the policy refuses few.
  if (!sighting.decision) {
    PackageReport report = with_outside_findings(unseen, sighting);
    policy_.apply(report);
    if (!policy_.fails(report)) return nullptr;
  }
  Ruling ruling = assess_as_decided(unseen, sighting).ruling;
  return ruling.admitted ? nullptr : std::make_shared<const Ruling>(std::move(ruling));
}

}  // namespace pkgward
