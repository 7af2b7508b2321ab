#pragma once

#include "analyzer/match/locator.h"
#include "analyzer/match/matcher.h"

namespace pkgward {

// Turns each hit into a finding with a message and a trace. Of a rule with very many hits, only the gravest are kept.
std::vector<Finding> build_findings(std::vector<Hit> hits, const Vocabulary& vocabulary, Locator& locator);

}  // namespace pkgward
