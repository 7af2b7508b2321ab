#include "tools/sandbox/usage.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

namespace pkgward {

namespace fs = std::filesystem;

namespace {

uint64_t kibibytes_of_memory_file(const fs::path& process, std::string_view name) {
  // The memfd is among the first descriptors of its process, which may have thousands more.
  constexpr int kFirstDescriptors = 32;
  const std::string wanted = fmt::format("/memfd:{} (deleted)", name);
  for (int number = 0; number < kFirstDescriptors; ++number) {
    const fs::path link = process / "fd" / std::to_string(number);
    std::error_code closed;
    struct stat status {};
    if (fs::read_symlink(link, closed) == wanted && stat(link.c_str(), &status) == 0) return status.st_blocks / 2;
  }
  return 0;
}

}  // namespace

SandboxUsage usage_of(pid_t init, std::string_view shared_file) {
  const fs::path processes = fmt::format("/proc/{}/root/proc", init);
  std::error_code gone;
  // Until bubblewrap has changed its root, this is the host's /proc.
  if (fs::equivalent(processes, "/proc", gone) || gone) return {};

  SandboxUsage usage;
  uint64_t shared = 0;
  for (fs::directory_iterator item(processes, gone), end; item != end; item.increment(gone)) {
    if (std::isdigit(item->path().filename().string().front()) == 0) continue;
    std::ifstream status(item->path() / "status");
    for (std::string line; std::getline(status, line);) {
      const uint64_t value = std::strtoull(line.c_str() + line.find(':') + 1, nullptr, 10);
      if (line.starts_with("Threads:")) usage.threads += value;
      if (line.starts_with("RssAnon:") || (shared_file.empty() && line.starts_with("RssShmem:")))
        usage.kibibytes += value;
    }
    if (!shared_file.empty() && shared == 0) shared = kibibytes_of_memory_file(item->path(), shared_file);
  }
  usage.kibibytes += shared;
  return usage;
}

std::string limit_passed(const SandboxUsage& usage, const SandboxLimits& limits) {
  if (usage.threads > limits.processes)
    return fmt::format("the limit of {} processes (--sandbox-processes)", limits.processes);
  if (usage.kibibytes / 1024 > limits.memory_mib)
    return fmt::format("the limit of {} MiB of memory (--sandbox-memory)", limits.memory_mib);
  return "";
}

}  // namespace pkgward
