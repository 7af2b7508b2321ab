#pragma once

#include "analyzer/match/locator.h"

namespace pkgward {

// What the facts say about a package apart from any rule.

Needs summarize_needs(const Facts& facts);
std::vector<Behaviour> summarize_behaviours(const Facts& facts, const Vocabulary& vocabulary, Locator& locator);

}  // namespace pkgward
