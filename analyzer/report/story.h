#pragma once

// A report in plain sentences. They hold package text, and are neither escaped nor defanged.

#include <string>
#include <vector>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// A paragraph for each entry point that leads to something notable, then for what else runs.
std::vector<std::string> story_of(const PackageReport& report);

// Why running the package under watch could miss a chain, and how to set the run up so that it does not.
struct BlindSpot {
  std::string missed;
  std::string remedy;
};
std::vector<BlindSpot> blind_spots_of(const PackageReport& report);

// What was not analysed, and why.
std::vector<std::string> unread_parts_of(const PackageReport& report);

}  // namespace pkgward
