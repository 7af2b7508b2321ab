#include <unistd.h>

#include <memory>

#include "analyzer/support/error.h"
#include "tools/base/url.h"
#include "tools/cli/commands.h"
#include "tools/cli/inspector.h"
#include "tools/cli/output.h"
#include "tools/cli/project_flags.h"
#include "tools/cli/sandbox_flags.h"
#include "tools/detonate/formats.h"

namespace pkgward {
namespace {

struct DetonateFlags {
  InspectorFlags inspector;
  SandboxFlags sandbox{.limits = {.seconds = 60}};
  std::string target;
  std::string format = "text";
  std::string output;
  uint64_t most_runs = DetonationOptions().most_runs;
  bool without_dependencies = false;
};

int run_detonate(const DetonateFlags& flags) {
  gvisor_boundary().require_installed();
  Inspector inspector(flags.inspector, {flags.target}, true);
  const GatedArtifact target = inspector.gravest_file_of(flags.target);
  ProgressBar bar;
  const DetonationOptions options{.gate = installing_options(flags.inspector.gate, bar),
                                  .limits = flags.sandbox.limits,
                                  .audit_log = flags.sandbox.audit_log,
                                  .most_runs = flags.most_runs,
                                  .without_dependencies = flags.without_dependencies};
  try {
    const Detonation detonation = detonate(target, inspector.scanner(), inspector.policy(), options);
    const Palette paint(flags.output.empty() && wants_colour(STDOUT_FILENO));
    write_output(flags.format == "json"   ? detonation_json(detonation)
                 : flags.format == "html" ? detonation_page(detonation)
                                          : detonation_text(detonation, paint),
                 flags.output);
    return inspector.policy().fails(detonation.report) ? kExitRefused : kExitPassed;
  } catch (const InstallRefused&) {
    throw Error(
        "{} was not run, since a dependency was refused or did not build. Detonate that one, approve it, or pass "
        "--no-dependencies",
        redacted(flags.target));
  }
}

}  // namespace

void add_detonate_command(Command& root) {
  const auto flags = std::make_shared<DetonateFlags>();
  Command command = root.subcommand("detonate", "Run one package in gVisor, plainly and steered, and tell what it did");
  command.option("target", "TARGET", flags->target, "One package, named as for scan")
      .required()
      .choice("-f,--format", {"text", "json", "html"}, flags->format, "The output's format; json is not defanged")
      .option("-o,--output", "FILE", flags->output, "Write the report here")
      .option("--max-runs", "N", flags->most_runs, "The plain run and the steered ones together")
      .flag("--no-dependencies", flags->without_dependencies, "Run it without them, as when one is refused or gone")
      .footer("This runs the package's code, whatever its verdict. Use a machine that holds nothing of value.");
  flags->sandbox.add_limits_to(command);
  flags->inspector.add_to(command);
  command.run([flags] { return run_detonate(*flags); });
}

}  // namespace pkgward
