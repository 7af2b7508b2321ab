#include "tools/sandbox/usage.h"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

namespace pkgward {

namespace fs = std::filesystem;

std::string exceeded_limit(pid_t init, const SandboxLimits& limits) {
  const fs::path processes = fmt::format("/proc/{}/root/proc", init);
  std::error_code gone;
  // Until bubblewrap has changed its root, this is the host's /proc.
  if (fs::equivalent(processes, "/proc", gone) || gone) return "";

  uint64_t threads = 0;
  uint64_t kibibytes = 0;
  for (fs::directory_iterator item(processes, gone), end; item != end; item.increment(gone)) {
    if (std::isdigit(item->path().filename().string().front()) == 0) continue;
    std::ifstream status(item->path() / "status");
    for (std::string line; std::getline(status, line);) {
      const uint64_t value = std::strtoull(line.c_str() + line.find(':') + 1, nullptr, 10);
      if (line.starts_with("Threads:")) threads += value;
      if (line.starts_with("RssAnon:") || line.starts_with("RssShmem:")) kibibytes += value;
    }
    if (threads > limits.processes)
      return fmt::format("the limit of {} processes (--sandbox-processes)", limits.processes);
    if (kibibytes / 1024 > limits.memory_mib)
      return fmt::format("the limit of {} MiB of memory (--sandbox-memory)", limits.memory_mib);
  }
  return "";
}

}  // namespace pkgward
