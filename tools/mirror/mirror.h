#pragma once

#include <functional>

#include "tools/mirror/judge.h"
#include "tools/mirror/options.h"
#include "tools/mirror/scan_hosts.h"

namespace pkgward {

using JudgeLoader = std::function<std::shared_ptr<const Judge>()>;

// Serves until SIGTERM or SIGINT, and reloads on SIGHUP. Call it before any thread is started.
void serve_mirror(const MirrorOptions& options, ScanHosts& hosts, const JudgeLoader& load_judge,
                  const std::function<void(std::string_view)>& print);

// Passes to `consume` the report of each admitted artifact that `judge` would refuse or cannot scan, and returns the
// number of all admitted ones. It stores new reports and comparisons, but changes no sighting, decision or cached file.
size_t preview_mirror(const MirrorOptions& options, ScanHosts& hosts, const Judge& judge,
                      const std::function<void(const PackageReport&)>& consume);

}  // namespace pkgward
