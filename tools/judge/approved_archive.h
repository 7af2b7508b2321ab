#pragma once

#include "tools/judge/past.h"

namespace pkgward {

// Fetches the archive that the waiver approved, and gives the behaviour digest that this analyzer finds in it. Empty if
// the registry has other bytes or none. Throws Error if the registry fails.
std::string remeasure_approval(const Waiver& waiver, const Listing& listing, const ReleaseSource& source);

}  // namespace pkgward
