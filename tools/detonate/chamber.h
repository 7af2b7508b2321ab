#pragma once

#include <set>

#include "tools/detonate/decoys.h"
#include "tools/detonate/effect.h"
#include "tools/detonate/stage.h"
#include "tools/detonate/twist.h"

namespace pkgward {

struct Run {
  Steering steering;  // empty for the plain run
  std::vector<Effect> effects;
  int status = 0;  // of the last step that failed
  std::string stopped_by;
  std::string output;        // the end of it, raw
  bool complete = true;      // false if the record has gaps
  bool lost_events = false;  // a recording limit was exceeded, so running again would not fill the gap
  double seconds = 0;
};

// Runs the staged package under gVisor, among decoys, each time in a new sandbox that keeps nothing.
class Chamber {
 public:
  // `limits.seconds` is for each step.
  Chamber(const Stage& stage, const Decoys& decoys, AuditLog& audit, AuditSubject subject, SandboxLimits limits);

  // Adds a port for the recorder, which also listens on 53, 80, 443 and every port that an earlier run tried.
  void listen_on(uint16_t port);
  Run run(const Steering& steering);

 private:
  Run run_once(const Steering& steering);

  const Stage& stage_;
  const Decoys& decoys_;
  AuditLog& audit_;
  AuditSubject subject_;
  SandboxLimits limits_;
  std::set<uint16_t> ports_ = {53, 80, 443};
};

}  // namespace pkgward
