#pragma once

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// The report as people are shown it, without what only repeats an entry point: a hook's command line is no layer, and
// starting the file that it names is no step. The remaining layers are numbered anew. Findings that pass are ordered by
// severity alone.
PackageReport tidied(PackageReport report);

}  // namespace pkgward
