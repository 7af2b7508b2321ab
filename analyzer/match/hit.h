#pragma once

#include "analyzer/classify/tester.h"
#include "analyzer/match/rule.h"

namespace pkgward {

// A rule that fits a fact, with its grade and the marks that made it fit.
struct Hit {
  const Rule* rule = nullptr;
  const Fact* fact = nullptr;
  Verdict verdict = Verdict::kAllow;
  Severity severity = Severity::kInfo;
  bool notable = false;
  std::string_view message;
  Evidence evidence;
  const std::string* subject = nullptr;  // the one of the fact's subjects that fitted
  std::string_view trait;                // the honest trait that lowered it
  bool is_fallback = false;              // it fails only where no other finding does
  Evidence aggravation;                  // what made a notable behaviour fail, or kept an honest trait from counting

  Certainty certainty() const { return std::max(fact->certainty, evidence.certainty); }
};

}  // namespace pkgward
