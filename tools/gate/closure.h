#pragma once

// Packages that the client would fetch beyond the lock file are judged too. One that cannot be resolved is recorded as
// a gap, which fails the gate.

#include <map>
#include <set>

#include "analyzer/support/symbol.h"
#include "tools/gate/sources.h"

namespace pkgward {

struct ScannedFile {
  Candidate candidate;
  PackageReport report;  // as the analyzer gave it
  std::filesystem::path path;
  Declarations declared;
  std::optional<PackageReport> tree;  // the report of the scan together with its dependencies
};

// A lock file's packages, plus the further dependencies that their scans reveal. Only one thread may change it.
class Closure {
 public:
  struct Member {
    bool is_scanned = false;  // selected for scanning, whether or not the scan has run
    bool is_reported = false;
    std::vector<ScannedFile> files;  // empty until the scan
    std::set<std::string> gaps;      // what it needs that could not be found
  };

  Closure(Lockfile& file, Sources& its_sources, const GateOptions& its_options);

  // Adds a package that `from`, or else the project, needs, unless it is there. Returns its index.
  size_t add(LockedPackage package, std::optional<size_t> from);
  // Gives an entry without a version the one that it resolves to.
  void pin(size_t index, const std::string& version);
  // Adds a package that is reported as an `error`.
  void add_error(LockedPackage package, std::optional<size_t> from, const std::string& cause);
  void add_gap(size_t index, std::string what);
  void warn(const std::string& text);

  Lockfile& lock;
  Sources& sources;
  const GateOptions& options;
  std::vector<Member> members;  // one for each of lock.packages

 private:
  TextMap<size_t> indexes_;
  std::set<std::string> warnings_;
};

// Each call adds what the packages that are scanned by then need. Call it again after every round of scans.
using ClosureStep = std::function<void()>;
ClosureStep npm_closure_step(Closure& closure);
ClosureStep python_closure_step(Closure& closure);

// Runs work(0) to work(count - 1), enough at a time to hide the network's delay.
void fetch_in_parallel(size_t count, const std::function<void(size_t)>& work, unsigned least_threads = 0);

}  // namespace pkgward
