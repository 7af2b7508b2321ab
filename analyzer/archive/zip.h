#pragma once

#include "analyzer/archive/byte_source.h"
#include "analyzer/archive/entry.h"
#include "analyzer/archive/oddities.h"
#include "analyzer/archive/read_budget.h"

namespace pkgward {

// Reads a zip archive. The first listing is Python's. An odd archive also gets those of readers that stream it or
// obey Unicode Path fields. Throws Error for a damaged archive.
Listings read_zip(const ByteSource& source, ReadBudget& budget, Oddities& oddities);

}  // namespace pkgward
