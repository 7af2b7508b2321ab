#pragma once

#include "analyzer/match/locator.h"

namespace pkgward {

// The evaluator tells temporary files apart by a number, which is no part of their names.
std::string without_temporary_numbers(std::string spelled);

// What the facts say about a package apart from any rule.

// Whether code that runs by itself, from phase `earliest` on, has half of a chain that a dependency could complete: it
// passes a library a URL or the host's data, contacts a named host, or runs unknown code or an unknown command.
bool has_open_chain(const Facts& facts, Phase earliest);
// The API paths of the libraries to which code that runs by itself provably passes a secret, personal data, the
// environment or the host's identity.
std::vector<std::string> takers_of_secrets(const Facts& facts);
Needs summarize_needs(const Facts& facts);
std::vector<Behaviour> summarize_behaviours(const Facts& facts, const Vocabulary& vocabulary, Locator& locator);
std::vector<GuardedEffect> summarize_guards(const Facts& facts, const Vocabulary& vocabulary);

}  // namespace pkgward
