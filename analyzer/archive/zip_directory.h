#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/archive/byte_source.h"
#include "analyzer/archive/oddities.h"
#include "analyzer/archive/read_budget.h"

namespace pkgward {

// What a local header and a record of the central directory both state.
struct ZipHeader {
  std::string name;          // in UTF-8
  std::string unicode_name;  // from a Unicode Path field
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t crc = 0;
  uint64_t packed_size = 0;
  uint64_t size = 0;

  bool encrypted() const { return (flags & 1) != 0; }
  bool sizes_follow_data() const { return (flags & 8) != 0; }
};

struct ZipMember : ZipHeader {
  uint32_t mode = 0;
  uint64_t header_offset = 0;
  uint64_t data_offset = 0;
};

// Whether Python would take the bytes for a zip archive. It looks only at their end.
bool ends_like_zip(const ByteSource& source);

// Whether a central directory can be read, and names a setup.py or pyproject.toml.
bool zip_names_python_build(const ByteSource& source, const ReadBudget& budget);

// Lists the central directory as Python does, and notes each way in which the rest of the file departs from it.
// Throws Error for a damaged archive.
std::vector<ZipMember> read_zip_directory(const ByteSource& source, ReadBudget& budget, Oddities& oddities);

}  // namespace pkgward
