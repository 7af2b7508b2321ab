#pragma once

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// Orders the findings and sets verdict and score from them. Call it again after changing a finding.
// A waived finding asks for no more than `sandbox`, and for that only if it runs at install or start-up.
void decide(PackageReport& report);

// Moves over the findings whose fingerprints the report lacks, and the layers that their traces refer to.
void take_findings(PackageReport& report, PackageReport other);

}  // namespace pkgward
