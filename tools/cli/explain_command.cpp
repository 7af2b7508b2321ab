#include <unistd.h>

#include "analyzer/report/explain.h"
#include "tools/cli/commands.h"
#include "tools/cli/inspector.h"
#include "tools/cli/output.h"

namespace pkgward {
namespace {

struct ExplainFlags {
  InspectorFlags inspector;
  std::string target;
  std::string format = "text";
};

int run_explain(const ExplainFlags& flags) {
  const PackageReport report = Inspector(flags.inspector, {flags.target}).gravest_file_of(flags.target).report;
  write_output(flags.format == "json" ? explain_json(report)
                                      : explain_text(report, Palette(wants_colour(STDOUT_FILENO))));
  return kExitPassed;
}

}  // namespace

void add_explain_command(Command& root) {
  const auto flags = std::make_shared<ExplainFlags>();
  Command command = root.subcommand("explain", "Tell what one package runs, checks, takes and sends");
  command.option("target", "TARGET", flags->target, "One package, named as for scan")
      .required()
      .choice("-f,--format", {"text", "json"}, flags->format, "The output's format; json is not defanged")
      .footer("The exit status is 0 whatever the verdict. Use scan as a gate.");
  flags->inspector.add_to(command);
  command.run([flags] { return run_explain(*flags); });
}

}  // namespace pkgward
