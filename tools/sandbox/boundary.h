#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "tools/base/descriptor.h"
#include "tools/sandbox/profile.h"

namespace pkgward {

// The descriptors that a launch starts with, after the standard three.
// Only an observed launch has the last, since the command would inherit it from bubblewrap.
enum LaunchDescriptor : int { kStatusDescriptor = 3, kStartDescriptor, kTraceDescriptor };

struct SandboxLaunch {
  std::vector<std::string> command;
  std::vector<Descriptor> files;  // passed under the numbers after the LaunchDescriptor ones
  // The first byte of standard output is a marker that the command is about to start, and must be dropped.
  bool announces_start = false;
};

// Isolates a command from the host. Every boundary starts inside bubblewrap's namespaces, which provide the profile's
// mounts, hold the proxy's sockets and end all its processes. gVisor starts its own kernel inside them.
class Boundary {
 public:
  virtual ~Boundary() = default;

  // Throws Error, with the remedy, if a program that it needs is missing.
  virtual void require_installed() const = 0;
  virtual SandboxLaunch launch(const Profile& profile, const std::vector<std::string>& command) const = 0;
  // The limit that the sandbox with the first process `init` has passed, or "".
  virtual std::string exceeded_limit(pid_t init, const SandboxLimits& limits) const = 0;
};

const Boundary& bubblewrap_boundary();
const Boundary& gvisor_boundary();

inline const Boundary& boundary_of(BoundaryKind kind) {
  return kind == BoundaryKind::kGvisor ? gvisor_boundary() : bubblewrap_boundary();
}

}  // namespace pkgward
