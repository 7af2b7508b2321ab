#pragma once

#include <filesystem>
#include <vector>

#include "tools/scan/scanner.h"

namespace pkgward {

// One job for each distribution, with the files that its RECORD names, and one for each top-level module, package or
// .pth file that no distribution owns. Every file of the folder is in some job.
std::vector<ScanJob> site_packages_jobs(const std::filesystem::path& folder);

}  // namespace pkgward
