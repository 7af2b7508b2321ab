#pragma once

#include "analyzer/match/locator.h"
#include "analyzer/match/matcher.h"

namespace pkgward {

// Words each hit and gives it its trace. Of a rule that fires very often, only the gravest hits are kept.
std::vector<Finding> build_findings(std::vector<Hit> hits, const Vocabulary& vocabulary, Locator& locator);

}  // namespace pkgward
