#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analyzer/support/terms.h"
#include "tools/sandbox/allow_list.h"

namespace pkgward {

class Interceptor;
class Observer;

enum class BoundaryKind : uint8_t { kBubblewrap, kGvisor };
template <>
inline constexpr auto kTermNames<BoundaryKind> = std::to_array<std::string_view>({"bubblewrap", "gvisor"});

inline constexpr const char* kSandboxHome = "/sandbox/home";

struct Mount {
  enum class Access : uint8_t { kRead, kWrite, kHide };
  Access access = Access::kRead;
  std::filesystem::path source;
  std::filesystem::path target;
};

inline Mount readable(const std::filesystem::path& source, const std::filesystem::path& target) {
  return {Mount::Access::kRead, source, target};
}
inline Mount writable(const std::filesystem::path& source, const std::filesystem::path& target) {
  return {Mount::Access::kWrite, source, target};
}
// Covers what an earlier mount shows at `path`.
inline Mount hidden(const std::filesystem::path& path) { return {Mount::Access::kHide, path, path}; }

struct SandboxLimits {
  uint64_t seconds = 1800;
  uint64_t memory_mib = 4096;
  uint64_t processes = 1024;  // threads count too
};

// All that a confined command gets beyond the system's programs and libraries, an empty home and an empty /tmp.
struct Profile {
  std::vector<Mount> mounts;  // a later one covers an earlier one
  std::filesystem::path folder = "/tmp";
  std::vector<std::string> tool_folders;        // on PATH before the system's folders
  std::vector<std::string> dependency_folders;  // on PATH after them, so that they shadow nothing
  std::map<std::string, std::string> commands;  // names to put on PATH, with the programs that they stand for
  std::map<std::string, std::string> environment;
  AllowList network;
  Interceptor* interceptor = nullptr;  // answers in place of every host
  SandboxLimits limits;
  BoundaryKind boundary = BoundaryKind::kBubblewrap;
  std::string host_name = "sandbox";
  std::map<std::string, std::string> files;  // synthetic read-only files, by path; outside every mount
  // Replaces the proxy and receives the system call trace. Writes then go to an overlay in memory.
  Observer* observer = nullptr;
};

}  // namespace pkgward
