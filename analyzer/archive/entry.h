#pragma once

#include <string>
#include <vector>

#include "analyzer/archive/package.h"

namespace pkgward {

enum class EntryType : uint8_t { kFile, kFolder, kSymbolicLink, kHardLink, kDevice, kUnknown };

// One member of an archive, before an installer decides where it goes.
struct ArchiveEntry {
  File file;  // the path is as the archive spells it
  EntryType type = EntryType::kFile;
  std::string link;
};

using ArchiveEntries = std::vector<ArchiveEntry>;

}  // namespace pkgward
