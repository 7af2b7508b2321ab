#include "analyzer/archive/read_budget.h"

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Any file may be loaded as code or read as a payload, so binaries up to this size are held too.
constexpr uint64_t kModestBinaryBytes = 4 * kMiB;
// The limit on the compression ratio applies only above this unpacked size.
constexpr uint64_t kExpansionFreeBytes = 256 * kMiB;

std::string limit_text(const Limits& limits, uint64_t Limits::*limit) {
  const bool in_bytes = std::ranges::find(kLimitFlags, limit, &LimitFlag::limit)->in_bytes;
  return in_bytes ? size_text(limits.*limit) : std::to_string(limits.*limit);
}

}  // namespace

LimitError::LimitError(const Limits& limits, uint64_t Limits::*limit, std::string_view what)
    : Error("past the limit of {} {} (raise it with {})", limit_text(limits, limit), what, flag_of(limit)) {}

std::string size_text(uint64_t bytes) {
  if (bytes == 0 || bytes % 1024 != 0) return fmt::format("{} B", bytes);
  if (bytes % kMiB != 0) return fmt::format("{} KiB", bytes >> 10);
  return bytes % (kMiB << 10) != 0 ? fmt::format("{} MiB", bytes >> 20) : fmt::format("{} GiB", bytes >> 30);
}

bool has_source_extension(std::string_view path) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".py", ".pyw",
                                       ".pth", ".sh", ".bash", ".ps1", ".bat", ".cmd"});
  return std::ranges::find(kExtensions, lowercase(extension_of(path))) != kExtensions.end();
}

void ReadBudget::check_entries(uint64_t count) const {
  if (count > limits_.entries) throw LimitError(limits_, &Limits::entries, "entries");
}

void ReadBudget::check_unpacked(uint64_t unpacked, uint64_t packed) const {
  if (unpacked > limits_.unpacked_bytes) throw LimitError(limits_, &Limits::unpacked_bytes, "unpacked");
  if (unpacked > kExpansionFreeBytes && unpacked / std::max<uint64_t>(packed, 1) > limits_.expansion) {
    throw LimitError(limits_, &Limits::expansion, "unpacked bytes for each packed byte");
  }
}

bool ReadBudget::holds(std::string_view path, uint64_t size, std::string_view head) const {
  if (size > limits_.file_bytes) return false;
  // Binaries leave half of the room to text, so that a package full of data can still be read.
  const bool modest = size <= kModestBinaryBytes && held_ + size <= limits_.held_bytes / 2;
  return modest || head.find('\0') == std::string_view::npos || has_source_extension(path);
}

uint64_t ReadBudget::bytes_to_hold(std::string_view path, uint64_t size, std::string_view head) {
  const uint64_t kept = holds(path, size, head) ? size : std::min<uint64_t>(size, kHeadBytes);
  hold(kept + path.size());
  return kept;
}

void ReadBudget::hold(uint64_t bytes) {
  held_ += bytes;
  if (held_ > limits_.held_bytes) throw LimitError(limits_, &Limits::held_bytes, "of files held in memory");
}

}  // namespace pkgward
