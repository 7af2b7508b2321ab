#pragma once

#include <string>
#include <vector>

#include "analyzer/pipeline/analyzer.h"

namespace pkgward {

// The names that a rule's conditions may use.
struct RuleTerms {
  struct Term {
    std::string name;
    std::string meaning;
    std::vector<std::string> roles;  // of a fact
  };
  std::vector<Term> facts;
  std::vector<Term> labels;
  std::vector<Term> patterns;
};

// Those of the built-in models, and of the analyzer's user rules.
RuleTerms rule_terms(const Analyzer& analyzer);

}  // namespace pkgward
