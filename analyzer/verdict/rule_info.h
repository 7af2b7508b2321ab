#pragma once

#include <string>
#include <vector>

#include "analyzer/support/terms.h"

namespace pkgward {

// What a rule says about itself.
struct RuleInfo {
  std::string id;
  std::string category;
  std::string summary;
  std::string why;
  std::string lookalikes;
  std::vector<std::string> attack;
  Severity severity = Severity::kInfo;  // the gravest that it gives
  Verdict verdict = Verdict::kAllow;
};

}  // namespace pkgward
