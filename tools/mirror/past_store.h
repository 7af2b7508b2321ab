#pragma once

// The comparison with an earlier release is stored beside the report, so that a ruling needs no upstream request.

#include "tools/mirror/examiner.h"

namespace pkgward {

// Compares the stored report with an earlier release from the upstream, unless that is needless or done.
// Throws Problem if the upstream fails.
void store_past(Examiner& examiner, const Judge& judge, const Sighting& sighting);
// Applies the stored comparison to a report that `engine` made. Returns false if it needs one that is not stored yet.
bool add_stored_past(Store& store, const Judge& judge, const std::string& engine, const Sighting& sighting,
                     PackageReport& report);

}  // namespace pkgward
