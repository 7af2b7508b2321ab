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
  uint64_t offset = 0;  // of its content in the uncompressed tar
};

using ArchiveEntries = std::vector<ArchiveEntry>;

// The members of an archive as different programs list them. Nearly always they agree, and there is one listing.
struct Listings {
  std::vector<ArchiveEntries> all;
  size_t npm = 0;  // indexes into `all`
  size_t pip = 0;
  bool pip_unzips = false;
};

}  // namespace pkgward
