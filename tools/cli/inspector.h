#pragma once

#include <string>
#include <vector>

#include "tools/cli/analysis_flags.h"

namespace pkgward {

// The flags of the commands that look at one package at a time.
struct InspectorFlags {
  AnalysisFlags analysis;

  void add_to(Command& command);
};

struct Inspected {
  PackageReport report;
  ScanJob job;  // where its bytes are, for as long as the inspector lives
};

// Turns a target on the command line into the one package that it names.
class Inspector {
 public:
  explicit Inspector(const InspectorFlags& flags) : analysis_(flags.analysis) {}

  // Throws Error if the target cannot be read, or names several packages.
  Inspected inspect(const std::string& target);
  const Analyzer& analyzer() const { return analysis_.analyzer; }

 private:
  Analysis analysis_;
};

}  // namespace pkgward
