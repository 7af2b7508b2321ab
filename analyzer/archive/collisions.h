#pragma once

#include <vector>

#include "analyzer/archive/oddities.h"
#include "analyzer/archive/package.h"
#include "analyzer/archive/read_budget.h"

namespace pkgward {

// Equal for names that macOS or Windows takes for one file.
std::string folded_name(const std::string& path);

// Takes files in the order of writing, and notes those that overwrite each other on some system. Gives the other
// outcomes, if any: where the first of two entries stays, and where the file system folds names.
std::vector<std::vector<File>> other_outcomes(const std::vector<File>& files, ReadBudget& budget, Oddities& oddities);

}  // namespace pkgward
