#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/pipeline/analyzer.h"
#include "analyzer/support/error.h"
#include "tools/scan/declarations.h"

namespace pkgward {

enum class ScanTask : uint8_t {
  kAnalyze,
  kListFiles,      // the report has only the digest and `files`
  kFollowInstall,  // these two are Analyzer::follow
  kFollowImports,
  kListGuards,  // the report has only the digest and `guarded`
};

// The archive of a LinkedPackage.
struct LinkedArchive {
  std::string folder;
  std::string sha256;
  std::filesystem::path path;
};

// One package to scan.
struct ScanJob {
  std::string input;           // what the report calls it
  std::filesystem::path path;  // an archive, a folder or a source file
  Surroundings surroundings;
  std::optional<Ecosystem> ecosystem;  // set it when a lock file or registry says which installer gets the package
  // For one distribution of the site-packages folder `path`: its files, relative to that folder.
  std::vector<std::string> members;
  bool modules_apart = false;  // the packages in its node_modules are jobs of their own
  std::string error;           // why the target could not be listed
  std::string subfolder;       // where in the archive the package lies, if not at its root
  ScanTask task = ScanTask::kAnalyze;
  std::vector<LinkedArchive> linked;
  // If not empty, every other source file, and package.json unless it is listed, is left out. The behaviours found are
  // then a subset of the whole package's, and the verdict is meaningless.
  std::vector<std::string> only_files;
};

// The jobs that one target on the command line stands for: a folder of archives, a node_modules or a site-packages
// gives one for each package. A target that cannot be read gives one job, whose scan names the cause.
std::vector<ScanJob> expand_target(const std::string& target);

// A worker was killed from outside, or none could be started. It says nothing of the package.
class WorkerLost : public Error {
 public:
  using Error::Error;
};

// Reads and analyses packages in confined worker processes, `jobs` at a time. Workers are copies of this process as it
// is at construction, so construct it before starting threads or reading credentials.
class Scanner {
 public:
  Scanner(const Analyzer& analyzer, unsigned jobs);
  ~Scanner();

  // Never throws for a bad package: its report has the verdict `error`. Any thread may call it.
  PackageReport scan(const ScanJob& job, Declarations* declared = nullptr);
  // The same, but it throws WorkerLost.
  PackageReport scan_unless_lost(const ScanJob& job, Declarations* declared = nullptr);

  const Analyzer& analyzer() const;
  unsigned jobs() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Runs produce(0) to produce(count - 1) on `threads` threads, and hands each report to `consume` in that order.
// `weight`, such as job_weight, lets heavy items start early. What `produce` or `consume` throws comes out here.
void scan_in_order(size_t count, unsigned threads, const std::function<PackageReport(size_t)>& produce,
                   const std::function<void(PackageReport)>& consume,
                   const std::function<uint64_t(size_t)>& weight = {});

// A guess at how long a job takes, compared with others.
uint64_t job_weight(const ScanJob& job);

}  // namespace pkgward
