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
  Verdict verdict = Verdict::kError;
  std::string package;  // "npm:name@version"
  std::string reason;   // of a refusal, for a client to print
  std::string json;     // the package object, with its admission
};

nlohmann::ordered_json decision_json(const std::string& sha256, const Decision& decision);

// Rules, policy and advisories as they were read at one time. Threads may share it.
class Judge {
 public:
  // Throws Error for a faulty rule or record.
  Judge(AnalyzerOptions options, Policy policy, const std::vector<std::string>& osv);

  const Analyzer& analyzer() const { return analyzer_; }
  const std::string& engine() const { return analyzer_.cache_key(); }
  ReportContext report_context() const;
  bool compares_releases() const { return policy_.compare_releases; }

  // Adds what is known from outside the archive, then the policy and the sighting's decision.
  PackageReport judged(PackageReport report, const Sighting& sighting) const;
  bool admits(const PackageReport& judged, const Sighting& sighting) const;
  Ruling ruling_on(const PackageReport& judged, const Sighting& sighting) const;
  // Null if the store has no report from this engine.
  std::shared_ptr<const Ruling> rule(Store& store, const Sighting& sighting) const;
  // Why a release is refused whatever its archive holds, as for its age or its name. Empty if it is not.
  std::string objection_to(const Sighting& sighting) const;

 private:
  Analyzer analyzer_;
  Policy policy_;
  PolicyJudge judge_;
  mutable Memo<Ruling> rulings_;
};

}  // namespace pkgward
