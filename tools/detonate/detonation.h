#pragma once

#include "tools/detonate/chamber.h"
#include "tools/detonate/planner.h"

namespace pkgward {

// Which runs showed an effect.
enum class Sighted : uint8_t { kSteeredOnly, kPlainOnly, kBoth };
template <>
inline constexpr auto kTermNames<Sighted> = std::to_array<std::string_view>({"steered-only", "plain-only", "both"});

// One effect, and the runs that showed it.
struct Comparison {
  Effect effect;
  Sighted seen = Sighted::kBoth;
  std::vector<size_t> runs;  // indexes of Detonation::runs
};

struct Detonation {
  PackageReport report;  // the static one, with the findings of the runs added
  Verdict static_verdict = Verdict::kError;
  std::vector<Run> runs;  // the plain one first
  std::vector<Comparison> comparisons;
  std::vector<Behaviour> unseen;  // predicted, but in no run
  std::vector<UnmetGuard> unmet;
};

struct DetonationOptions {
  GateOptions gate;
  SandboxLimits limits;
  std::string audit_log;
  uint64_t most_runs = 16;
  bool without_dependencies = false;  // but with what an sdist needs to build
};

// Runs the package, whatever its verdict. Throws InstallRefused if a dependency fails the gate, and Error if gVisor
// cannot start; the package has not run then.
Detonation detonate(const GatedArtifact& target, Scanner& scanner, Policy policy, const DetonationOptions& options);

}  // namespace pkgward
