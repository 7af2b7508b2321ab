#pragma once

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// Prepares a report for display. Drops the layers that are only a hook's command line, and the call steps inside them,
// then renumbers the other layers. Findings that pass are ordered by severity alone.
PackageReport tidied(PackageReport report);

}  // namespace pkgward
