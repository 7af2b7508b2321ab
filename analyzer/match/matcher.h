#pragma once

#include <string_view>
#include <vector>

#include "analyzer/ecosystem/manifest.h"
#include "analyzer/match/rule.h"
#include "analyzer/model/fact.h"

namespace pkgward {

// A rule that fits a fact, with the marks that made it fit.
struct Hit {
  const Rule* rule = nullptr;
  const RuleMatch* match = nullptr;
  const Fact* fact = nullptr;
  std::vector<const Mark*> evidence;
};

// One hit for each rule and place: the gravest, and of those the earliest phase.
std::vector<Hit> match_rules(const std::vector<Rule>& rules, const Facts& facts, const Manifest& manifest);

}  // namespace pkgward
