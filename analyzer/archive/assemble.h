#pragma once

#include "analyzer/archive/entry.h"
#include "analyzer/archive/oddities.h"
#include "analyzer/archive/read_budget.h"
#include "analyzer/archive/reader.h"

namespace pkgward {

// Whether pip would find something to build in these entries.
bool holds_python_project(const ArchiveEntries& entries);

// Unpacks the listings in memory as each installer that could get them would. Throws Error if they are no package.
Package assemble_package(Listings listings, const ReadHints& hints, ReadBudget& budget, Oddities& oddities);

}  // namespace pkgward
