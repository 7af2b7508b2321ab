#pragma once

#include "analyzer/match/locator.h"

namespace pkgward {

// What the facts say about a package apart from any rule.

// Whether code that runs by itself hands a library an address or the host's data, or has a sink that one may feed.
bool has_open_chain(const Facts& facts, Phase earliest);
// The API paths of the libraries that such code is shown to hand a secret, or what identifies the host or its user.
std::vector<std::string> takers_of_secrets(const Facts& facts);
Needs summarize_needs(const Facts& facts);
std::vector<Behaviour> summarize_behaviours(const Facts& facts, const Vocabulary& vocabulary, Locator& locator);
std::vector<GuardedEffect> summarize_guards(const Facts& facts, const Vocabulary& vocabulary);

}  // namespace pkgward
