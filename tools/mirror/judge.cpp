#include "tools/mirror/judge.h"

#include <nlohmann/json.hpp>

#include "analyzer/report/json.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/mirror/past_store.h"

namespace pkgward {
namespace {

constexpr size_t kRulingMemoBytes = 128 * kMiB;
// A refusal may lapse by itself, when a release comes of age.
constexpr std::chrono::seconds kRefusalLifetime{60};
constexpr std::chrono::seconds kAdmissionLifetime{86400};
constexpr size_t kLongestHeadline = 300;

bool is_approved(const Sighting& sighting) { return sighting.decision && sighting.decision->approves; }

std::string refusal_reason(const PackageReport& report, const Sighting& sighting) {
  const bool denied = sighting.decision && !sighting.decision->approves;
  const std::string cause = denied ? "it was denied: " + sighting.decision->reason : headline_of(report);
  return fmt::format("refused {} ({}): {}{}", title_of(report), name_of(report.verdict),
                     shortened(cause, kLongestHeadline),
                     report.sha256.empty() ? "" : " [sha256 " + report.sha256 + "]");
}

}  // namespace

nlohmann::ordered_json decision_json(const std::string& sha256, const Decision& decision) {
  return {{"sha256", sha256},
          {"action", decision.action()},
          {"reason", decision.reason},
          {"by", decision.author},
          {"time", decision.time}};
}

Judge::Judge(AnalyzerOptions options, Policy policy, const std::vector<std::string>& osv)
    : analyzer_(std::move(options)),
      policy_(std::move(policy)),
      judge_(analyzer_, policy_, {osv.begin(), osv.end()}),
      rulings_(kRulingMemoBytes) {}

ReportContext Judge::report_context() const {
  return {.version = std::string(version()),
          .rules_digest = analyzer_.rules_digest(),
          .rules = [this] { return std::span(analyzer_.rules()); },
          .fail_on = policy_.fail_on};
}

PackageReport Judge::judged(PackageReport report, const Sighting& sighting) const {
  report.input = sighting.filename.empty() ? sighting.place : sighting.filename;
  report.sha256 = sighting.key.sha256;
  const Listing listing{sighting.ecosystem.value_or(Ecosystem::kNpm), sighting.name, sighting.version,
                        sighting.published};
  judge_.add_findings(report, sighting.ecosystem ? &listing : nullptr);
  if (!sighting.decision) {
    policy_.apply(report);
    return report;
  }
  Policy with_decision = policy_;
  if (is_approved(sighting)) {
    with_decision.waivers.push_back({.sha256 = report.sha256, .reason = sighting.decision->reason});
  } else {
    with_decision.path = sighting.decision->author;
    with_decision.denials = {{.sha256 = report.sha256, .reason = sighting.decision->reason}};
  }
  with_decision.apply(report);
  return report;
}

bool Judge::admits(const PackageReport& judged, const Sighting& sighting) const {
  if (sighting.decision)
    return is_approved(sighting) && (judged.verdict <= Verdict::kSandbox || !policy_.fails(judged));
  return !policy_.fails(judged);
}

Ruling Judge::ruling_on(const PackageReport& judged, const Sighting& sighting) const {
  Ruling ruling{.admitted = admits(judged, sighting), .verdict = judged.verdict, .package = package_id(judged)};
  nlohmann::ordered_json json = report_to_json(judged);
  nlohmann::ordered_json& admission = json["admission"] = {{"admitted", ruling.admitted}};
  if (!ruling.admitted) admission["reason"] = ruling.reason = refusal_reason(judged, sighting);
  if (sighting.decision) admission["decision"] = decision_json(judged.sha256, *sighting.decision);
  ruling.json = json_text(json);
  return ruling;
}

std::shared_ptr<const Ruling> Judge::rule(Store& store, const Sighting& sighting) const {
  // The key holds the decision, which callers read afresh, so one made on another replica counts at once.
  const Decision decision = sighting.decision.value_or(Decision());
  const std::string key =
      join(std::initializer_list<std::string_view>{sighting.place, sighting.key.sha256, sighting.key.context,
                                                   sighting.published, today(), decision.action(), decision.author,
                                                   decision.time, decision.reason},
           "\n");
  if (auto known = rulings_.find(key)) return known;
  std::optional<PackageReport> report = store.find({sighting.key.sha256, engine(), sighting.key.context});
  if (!report || !add_stored_past(store, *this, sighting, *report)) return nullptr;
  auto ruling = std::make_shared<const Ruling>(ruling_on(judged(std::move(*report), sighting), sighting));
  rulings_.keep(key, ruling, ruling->json.capacity(), ruling->admitted ? kAdmissionLifetime : kRefusalLifetime);
  return ruling;
}

std::string Judge::objection_to(const Sighting& sighting) const {
  const PackageReport report = judged({.verdict = Verdict::kAllow}, sighting);
  return admits(report, sighting) ? "" : refusal_reason(report, sighting);
}

}  // namespace pkgward
