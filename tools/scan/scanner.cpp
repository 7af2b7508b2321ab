#include "tools/scan/scanner.h"

#include <algorithm>

#include "tools/scan/read.h"

namespace pkgward {

struct Scanner::State {
  const Analyzer& analyzer;
  unsigned jobs;
};

Scanner::Scanner(const Analyzer& analyzer, unsigned jobs) : state_(new State{analyzer, std::max(jobs, 1U)}) {}

Scanner::~Scanner() = default;

PackageReport Scanner::scan(const ScanJob& job) {
  try {
    PackageReport report = analyzer().analyze(read_job(job, analyzer().options().limits), job.surroundings);
    report.input = job.input;
    return report;
  } catch (const std::exception& failure) {
    return error_report(job.input, failure.what());
  }
}

const Analyzer& Scanner::analyzer() const { return state_->analyzer; }

unsigned Scanner::jobs() const { return state_->jobs; }

}  // namespace pkgward
