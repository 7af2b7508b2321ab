#pragma once

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// How unexpected a new behaviour is, which decides when it becomes a finding.
enum class Surprise : uint8_t {
  kSlight,  // only together with a warning sign in the registry's metadata
  kInLine,  // also without one, unless the release is a new major version
  kAlways,
};

// A notable behaviour that an earlier release lacks.
struct Novelty {
  Surprise surprise = Surprise::kSlight;
  std::string key;     // identifies it across versions
  std::string phrase;  // continues "it now ..."
  Phase phase = Phase::kCall;
  std::vector<TraceStep> trace;  // never empty
};

// What is new in `now`. Without `old`, that is every behaviour for which an earlier release would matter.
std::vector<Novelty> novelties_of(const PackageReport& now, const PackageReport& old = {});

}  // namespace pkgward
