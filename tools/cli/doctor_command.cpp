#include <fmt/core.h>

#include <memory>

#include "tools/cli/commands.h"
#include "tools/cli/sandbox_flags.h"
#include "tools/policy/policy.h"
#include "tools/sandbox/doctor.h"
#include "tools/sandbox/interrupt.h"

namespace pkgward {

void add_doctor_command(Command& root) {
  const auto boundary = std::make_shared<BoundaryFlag>();
  Command command = root.subcommand("doctor", "Prove that the sandbox holds on this host, with harmless probes");
  boundary->add_to(command);
  command.run([boundary] {
    defer_interrupts();
    const std::vector<ProbeResult> results = run_probes(boundary->chosen(load_policy("").gvisor == GvisorDemand::kAll));
    bool proved = true;
    fmt::print("{:<32}{:<12}{}\n", "A script tries to", "Unconfined", "Confined");
    for (const ProbeResult& result : results) {
      fmt::print("{:<32}{:<12}{}\n", result.attempt, result.works_unconfined ? "works" : "FAILS",
                 result.works_confined ? "WORKS" : "refused");
      proved = proved && result.proves_enforcement();
    }
    fmt::print("\n{}\n", proved
                             ? "The sandbox holds."
                             : "The sandbox is not proved: each probe must work unconfined and be refused confined.");
    return proved ? kExitPassed : kExitRefused;
  });
}

}  // namespace pkgward
