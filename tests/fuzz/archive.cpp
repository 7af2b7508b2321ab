#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "analyzer/archive/reader.h"
#include "analyzer/archive/tar_header.h"
#include "tests/fuzz/fuzz.h"

namespace pkgward {
namespace {

// Without this, nearly every change to a tar header would stop at its checksum.
std::string with_valid_checksums(std::string bytes) {
  constexpr size_t kChecksumOffset = 148, kMagicOffset = 257;
  for (size_t at = 0; at + kTarBlockBytes <= bytes.size(); at += kTarBlockBytes) {
    if (bytes.compare(at + kMagicOffset, 5, "ustar") != 0) continue;
    bytes.replace(at + kChecksumOffset, 8, 8, ' ');
    const auto* block = reinterpret_cast<const unsigned char*>(bytes.data() + at);
    bytes.replace(at + kChecksumOffset, 6, fmt::format("{:06o}", std::accumulate(block, block + kTarBlockBytes, 0)));
  }
  return bytes;
}

void check_files(const Package& package) {
  const auto misplaced = [](const File& file) {
    return file.path.starts_with('/') || file.path.starts_with("../") || file.content.size() > file.size;
  };
  if (std::ranges::any_of(package.files, misplaced) || !std::ranges::is_sorted(package.files, {}, &File::path))
    std::abort();
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string bytes = with_valid_checksums(std::string(input));
  const Limits limits{.unpacked_bytes = 4 * kMiB, .entries = 1000, .file_bytes = kMiB / 64, .held_bytes = 4 * kMiB};
  const Package package = read_package(ByteSource(bytes), {}, limits);
  check_files(package);
  std::ranges::for_each(package.other_readings, check_files);
}

}  // namespace pkgward
