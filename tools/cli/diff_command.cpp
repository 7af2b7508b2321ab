#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "analyzer/report/diff_report.h"
#include "analyzer/report/writer.h"
#include "analyzer/support/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/inspector.h"
#include "tools/cli/output.h"
#include "tools/cli/targets.h"
#include "tools/judge/history.h"

namespace pkgward {
namespace {

struct DiffFlags {
  InspectorFlags inspector;
  std::string old;
  std::string now;
  std::string format = "text";
  std::string output;
};

const PackageReport& counterpart(const GatedArtifact& file, const std::vector<GatedArtifact>& old_files) {
  const auto alike = [&](const GatedArtifact& old) { return likeness(old.filename, file.filename); };
  return std::ranges::max_element(old_files, {}, alike)->report;
}

std::string earlier_target(Gate& gate, const std::string& target) {
  const TargetGroup group = group_targets({target}).at(0);
  if (!group.lock || !group.lock->format.empty() || group.lock->packages.at(0).source != SourceKind::kRegistry)
    throw Error("name two versions, or one release in a registry, such as npm:NAME@VERSION. See `pkgward diff --help`");
  const LockedPackage& package = group.lock->packages[0];
  return package_id(
      {.ecosystem = package.ecosystem, .name = package.name, .version = gate.earlier_version(*group.lock)});
}

std::string rendered(const std::vector<Diff>& diffs, std::string_view format, const ReportContext& context) {
  std::vector<std::string> parts;
  for (const Diff& diff : diffs) {
    if (format == "text") parts.push_back(diff_text(diff, Palette(context.colour)));
    if (format == "markdown") parts.push_back(diff_markdown(diff));
    if (format == "jsonl") parts.push_back(diff_json({diff}));
  }
  if (!parts.empty()) return join(parts, format == "jsonl" ? "" : "\n");
  if (format == "json") return diff_json(diffs);
  std::ostringstream out;
  const auto writer = make_writer(format, out, context);
  for (const Diff& diff : diffs) writer->add(format == "html" ? with_changes(diff) : additions_of(diff));
  writer->finish();
  return out.str();
}

int run_diff(const DiffFlags& flags) {
  const bool is_alone = flags.now.empty();
  const std::string& now = is_alone ? flags.old : flags.now;
  Inspector inspector(flags.inspector, {flags.old, now});
  inspector.gate().compare_with({});
  const std::vector<GatedArtifact> old_files =
      inspector.files_of(is_alone ? earlier_target(inspector.gate(), now) : flags.old);
  inspector.gate().compare_with(old_files);
  const std::vector<GatedArtifact> new_files = inspector.files_of(now);
  const ReportContext context = inspector.context(flags.output.empty() && wants_colour(STDOUT_FILENO));
  std::vector<Diff> diffs;
  bool fails = false;
  for (const GatedArtifact& file : new_files) {
    const PackageReport& old = counterpart(file, old_files);
    diffs.push_back({old, file.report, diff_reports(old, file.report), new_files.size() > 1 ? file.filename : ""});
    fails = fails || additions_of(diffs.back()).verdict >= context.fail_on;
  }
  write_output(rendered(diffs, flags.format, context), flags.output);
  return fails ? kExitRefused : kExitPassed;
}

}  // namespace

void add_diff_command(Command& root) {
  const auto flags = std::make_shared<DiffFlags>();
  Command command = root.subcommand("diff", "Show what a new version does that the old one did not");
  command
      .option("old", "OLD", flags->old,
              "The version that you know, named as for scan. Alone, a release to compare with an earlier one")
      .required()
      .option("new", "NEW", flags->now, "The version to judge")
      .choice("-f,--format", report_formats(), flags->format, "The report's format")
      .option("-o,--output", "FILE", flags->output, "Write the report to this file")
      .footer("The exit status is 1 when NEW adds behaviour that fails the gate.");
  // A shortcut may skip harmless code in one version and not in the other, which would show as a change.
  flags->inspector.analysis.always_thorough();
  flags->inspector.lists_files = true;
  flags->inspector.add_to(command);
  command.run([flags] { return run_diff(*flags); });
}

}  // namespace pkgward
