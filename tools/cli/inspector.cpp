#include "tools/cli/inspector.h"

#include "analyzer/support/error.h"

namespace pkgward {

void InspectorFlags::add_to(Command& command) { analysis.add_to(command); }

Inspected Inspector::inspect(const std::string& target) {
  const std::vector<ScanJob> jobs = expand_target(target);
  if (jobs.size() != 1) {
    throw Error("{} holds {} packages: name one of them, or use `pkgward scan --format html`", target, jobs.size());
  }
  Inspected inspected{analysis_.scanner.scan(jobs[0]), jobs[0]};
  if (!inspected.report.error.empty()) throw Error("{}: {}", target, inspected.report.error);
  return inspected;
}

}  // namespace pkgward
