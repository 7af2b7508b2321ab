#pragma once

#include "analyzer/archive/byte_source.h"
#include "analyzer/archive/entry.h"
#include "analyzer/archive/oddities.h"
#include "analyzer/archive/read_budget.h"

namespace pkgward {

// Reads a tar archive, compressed or not. The first listing is libarchive's, which reads on past every end mark; npm
// and pip get their own where they differ from it. Throws Error for a damaged archive.
Listings read_tar(const ByteSource& source, ReadBudget& budget, Oddities& oddities);

}  // namespace pkgward
