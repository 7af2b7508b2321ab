#pragma once

#include "tools/cli/analysis_flags.h"

namespace pkgward {

// Runs the .cases files in the --rules folders, prints how each went, and gives the exit status.
int run_rule_examples(const AnalysisFlags& flags, const std::string& only_rule);

}  // namespace pkgward
