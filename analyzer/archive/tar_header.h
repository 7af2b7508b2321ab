#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pkgward {

constexpr size_t kTarBlockBytes = 512;

// Whose reading of the tar format is followed: node-tar's or that of Python's tarfile.
enum class TarDialect : uint8_t { kNpm, kPython };

struct TarHeader {
  std::string path;
  std::string link;
  uint64_t size = 0;
  char type = '0';
  bool plain_size = true;  // spelled so that every reader gets the same number
};

bool has_tar_checksum(std::string_view block);
// Nothing if that reader refuses the block.
std::optional<TarHeader> parse_tar_header(std::string_view block, TarDialect dialect);
// The text of a field that ends at a zero byte.
std::string tar_text(std::string_view field, TarDialect dialect);

// What pax records and GNU long names say about the next entry.
struct TarOverrides {
  std::optional<std::string> path;
  std::optional<std::string> link;
  std::optional<uint64_t> size;

  // Takes from `other` what this lacks.
  void fill_from(const TarOverrides& other);
  bool operator==(const TarOverrides&) const = default;
};

struct PaxRecords {
  TarOverrides overrides;
  bool sparse = false;
  bool malformed = false;
};

PaxRecords parse_pax(std::string_view body, TarDialect dialect);

}  // namespace pkgward
