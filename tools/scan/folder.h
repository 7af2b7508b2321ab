#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/scan/scanner.h"

namespace pkgward {

// The names in a folder, sorted. Throws Error if it cannot be listed.
std::vector<std::string> names_in(const std::filesystem::path& folder);

// Whether a manifest makes the folder one npm package or one Python project.
bool has_manifest(const std::filesystem::path& folder);

// The files and links below `root`, sorted and relative to it. Links to folders are listed, not entered.
std::vector<std::string> files_below(const std::filesystem::path& root);

// Reads a folder, or the job's members of it. A link that leads out of it is noted and never followed.
Package read_folder(const ScanJob& job, const Limits& limits);

}  // namespace pkgward
