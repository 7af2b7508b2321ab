#include <unistd.h>

#include <sstream>

#include "analyzer/report/diff_report.h"
#include "analyzer/report/writer.h"
#include "tools/cli/commands.h"
#include "tools/cli/inspector.h"
#include "tools/cli/output.h"

namespace pkgward {
namespace {

struct DiffFlags {
  InspectorFlags inspector;
  std::string old;
  std::string now;
  std::string format = "text";
  std::string output;
  std::string fail_on = "review";
};

std::string rendered(const Diff& diff, std::string_view format, const ReportContext& context) {
  if (format == "text") return diff_text(diff, Palette(context.colour));
  if (format == "markdown") return diff_markdown(diff);
  if (format == "json" || format == "jsonl") return diff_json(diff);
  std::ostringstream out;
  const auto writer = make_writer(format, out, context);
  writer->add(additions_of(diff));
  writer->finish();
  return out.str();
}

int run_diff(const DiffFlags& flags) {
  Inspector inspector(flags.inspector);
  const PackageReport old = inspector.inspect(flags.old).report;
  const PackageReport now = inspector.inspect(flags.now).report;
  const Diff diff{old, now, diff_reports(old, now)};
  const ReportContext context{.version = std::string(version()),
                              .rules_digest = inspector.analyzer().rules_digest(),
                              .rules = [&] { return std::span(inspector.analyzer().rules()); },
                              .colour = flags.output.empty() && wants_colour(STDOUT_FILENO),
                              .fail_on = parse_term<Verdict>(flags.fail_on).value_or(Verdict::kError)};
  write_output(rendered(diff, flags.format, context), flags.output);
  return additions_of(diff).verdict >= context.fail_on ? kExitRefused : kExitPassed;
}

}  // namespace

void add_diff_command(Command& root) {
  const auto flags = std::make_shared<DiffFlags>();
  Command command = root.subcommand("diff", "Show what a new version does that the old one did not");
  command.option("old", "OLD", flags->old, "The version that you know, named as for scan")
      .required()
      .option("new", "NEW", flags->now, "The version to judge")
      .required()
      .choice("-f,--format", report_formats(), flags->format, "The report's format")
      .option("-o,--output", "FILE", flags->output, "Write the report to this file")
      .choice("--fail-on", {"sandbox", "review", "block", "never"}, flags->fail_on,
              "The mildest new finding that fails")
      .footer("The exit status is 1 when NEW adds behaviour that fails the gate.");
  flags->inspector.add_to(command);
  command.run([flags] { return run_diff(*flags); });
}

}  // namespace pkgward
