#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analyzer/pipeline/analyzer.h"
#include "analyzer/report/writer.h"
#include "tools/judge/policy_judge.h"
#include "tools/mirror/memo.h"
#include "tools/policy/policy.h"
#include "tools/registry/config.h"
#include "tools/store/ledger.h"

namespace pkgward {

// The service's answer about one artifact.
struct Ruling {
  bool admitted = false;
  bool is_decided = false;  // by an unexpired decision, its own or one that was carried over
  Verdict verdict = Verdict::kError;
  Hold hold;
  std::string package;             // "npm:name@version"
  std::vector<std::string> rules;  // of the findings that need a decision, or had one
  std::string reason;              // of a refusal, for a client to print
  std::string json;                // the package object, with its admission
};

struct Assessment {
  PackageReport report;  // with the policy and the decision applied
  Ruling ruling;
};

nlohmann::ordered_json decision_json(const Decision& decision);
// As in Decision::package.
std::string versionless_id(Ecosystem ecosystem, const std::string& name);

// Rules, policy and advisories as they were read at one time. Threads may share it.
class Judge {
 public:
  // Throws Error for a faulty rule or record.
  Judge(AnalyzerOptions options, Policy policy, const std::vector<std::string>& osv);

  const Analyzer& analyzer() const { return analyzer_; }
  const std::string& engine() const { return analyzer_.cache_key(); }
  bool carries_approvals() const { return policy_.carry_approvals; }
  ReportContext report_context() const;
  bool compares_releases() const { return policy_.compare_releases; }

  // Adds what is known from outside the archive to the analyzer's report, then the policy and any decision.
  Assessment assess(Store& store, PackageReport report, const Sighting& sighting) const;
  // The same for the stored report, and quick when repeated. Null if the store has none from this engine.
  std::shared_ptr<const Ruling> rule(Store& store, const Sighting& sighting) const;
  // Null unless a release is refused whatever its archive holds, as for its age or its name.
  std::shared_ptr<const Ruling> objection_to(const Sighting& sighting) const;

 private:
  PackageReport with_outside_findings(PackageReport report, const Sighting& sighting) const;
  Assessment assess_as_decided(PackageReport report, const Sighting& sighting) const;
  std::shared_ptr<const Ruling> rule_as_decided(Store& store, const Sighting& sighting) const;
  // The sighting with another version's approval, if one applies to it.
  std::optional<Sighting> with_carried_approval(Store& store, const Sighting& sighting, const Ruling& ruling) const;

  Analyzer analyzer_;
  Policy policy_;
  PolicyJudge judge_;
  mutable Memo<Ruling> rulings_;
};

}  // namespace pkgward
