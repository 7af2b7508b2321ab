#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "analyzer/pipeline/analyzer.h"

namespace pkgward {

// One package to scan.
struct ScanJob {
  std::string input;           // what the report calls it
  std::filesystem::path path;  // an archive, a folder or a source file
  Surroundings surroundings;
};

// The jobs that one target on the command line stands for: a folder of archives, a node_modules or a site-packages
// gives one for each package. A target that cannot be read gives one job, whose scan names the cause.
std::vector<ScanJob> expand_target(const std::string& target);

// Reads and analyses packages, `jobs` at a time. Construct it before starting threads or reading credentials.
class Scanner {
 public:
  Scanner(const Analyzer& analyzer, unsigned jobs);
  ~Scanner();

  // Never throws for a bad package: its report has the verdict `error`. Any thread may call it.
  PackageReport scan(const ScanJob& job);

  const Analyzer& analyzer() const;
  unsigned jobs() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Runs produce(0) to produce(count - 1) on `threads` threads, and hands each report to `consume` in that order.
void scan_in_order(size_t count, unsigned threads, const std::function<PackageReport(size_t)>& produce,
                   const std::function<void(PackageReport)>& consume);

}  // namespace pkgward
