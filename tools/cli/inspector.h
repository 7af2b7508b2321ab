#pragma once

#include <string>
#include <vector>

#include "analyzer/report/writer.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/gate_flags.h"

namespace pkgward {

// The flags of the commands that look at one package at a time.
struct InspectorFlags {
  GateFlags gate;
  AnalysisFlags analysis;
  bool lists_files = false;

  void add_to(Command& command);
};

// Fetches and judges targets that each name one package.
class Inspector {
 public:
  // Throws Error if a target names several packages. With `keep_bytes`, each artifact's path is set.
  Inspector(const InspectorFlags& flags, const std::vector<std::string>& targets, bool keep_bytes = false);

  // One archive, or a Python release's sdist and wheels, gravest first. Throws Error if any cannot be read.
  std::vector<GatedArtifact> files_of(const std::string& target);
  // The gravest of them. The others are named on standard error.
  GatedArtifact gravest_file_of(const std::string& target);

  Gate& gate() { return gate_; }
  Scanner& scanner() { return analysis_.scanner; }
  const Policy& policy() const { return policy_; }
  const Limits& limits() const { return analysis_.analyzer.options().limits; }
  ReportContext context(bool colour) const;

 private:
  Analysis analysis_;
  Policy policy_;
  ProgressBar bar_;
  Gate gate_;
};

}  // namespace pkgward
