#pragma once

#include "analyzer/verdict/package_report.h"

namespace pkgward {

enum class FileState : uint8_t { kAdded, kRemoved, kChanged };
template <>
inline constexpr auto kTermNames<FileState> = std::to_array<std::string_view>({"added", "removed", "changed"});

struct FileChange {
  FileState state = FileState::kChanged;
  ListedFile file;  // as it is in the new version, unless it was removed
};

// Native files first, then by state and path. Empty unless both reports list their files.
std::vector<FileChange> diff_files(const PackageReport& old, const PackageReport& now);
// Whether both are known to have the same bytes at this path.
bool is_same_file(const PackageReport& old, const PackageReport& now, const std::string& path);

}  // namespace pkgward
