#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "analyzer/report/terminal.h"
#include "analyzer/report/writer.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress_bar.h"

namespace pkgward {
namespace {

struct ScanFlags {
  AnalysisFlags analysis;
  std::vector<std::string> targets;
  std::string format = "text";
  std::string output;
  std::string files_from;
  std::string fail_on = "review";
  bool no_cache = false;
};

std::vector<std::string> scan_targets(const ScanFlags& flags) {
  std::vector<std::string> targets = flags.targets;
  if (flags.files_from.empty()) return targets;
  std::ifstream file(flags.files_from);
  std::istream& list = flags.files_from == "-" ? std::cin : file;
  if (!list) throw Error("cannot read {}: {}", flags.files_from, std::strerror(errno));
  for (std::string line; std::getline(list, line);) {
    if (!trim(line).empty()) targets.emplace_back(trim(without_bom(line)));
  }
  return targets;
}

int run_scan(const ScanFlags& flags) {
  Analysis analysis(flags.analysis);
  std::vector<ScanJob> jobs;
  for (const std::string& target : scan_targets(flags)) std::ranges::move(expand_target(target), back_inserter(jobs));
  if (jobs.empty()) throw Error("name a target to scan");

  std::ofstream file;
  if (!flags.output.empty()) file.open(flags.output);
  std::ostream& out = flags.output.empty() ? std::cout : file;
  if (!out) throw Error("cannot write {}: {}", flags.output, std::strerror(errno));
  const ReportContext context{.version = std::string(version()),
                              .rules_digest = analysis.analyzer.rules_digest(),
                              .rules = [&] { return std::span(analysis.analyzer.rules()); },
                              .colour = flags.output.empty() && wants_colour(STDOUT_FILENO),
                              .fail_on = parse_term<Verdict>(flags.fail_on).value_or(Verdict::kError)};
  const auto writer = make_writer(flags.format, out, context);
  ProgressBar bar;
  Verdict worst = Verdict::kAllow;
  size_t done = 0;
  scan_in_order(
      jobs.size(), analysis.scanner.jobs(), [&](size_t i) { return analysis.scanner.scan(jobs[i]); },
      [&](const PackageReport& report) {
        worst = std::max(worst, report.verdict);
        bar.clear();
        writer->add(report);
        bar.update(++done, jobs.size());
      },
      [&](size_t i) { return job_weight(jobs[i]); });
  bar.clear();
  writer->finish();
  if (!out.flush()) throw Error("cannot write the report: {}", std::strerror(errno));
  if (worst == Verdict::kError) return kExitError;
  return worst >= context.fail_on ? kExitRefused : kExitPassed;
}

}  // namespace

void add_scan_command(Command& root) {
  const auto flags = std::make_shared<ScanFlags>();
  Command command = root.subcommand("scan", "Judge packages without running them");
  command.option("targets", "TARGET", flags->targets, "Archives, folders or source files")
      .choice("-f,--format", report_formats(), flags->format, "The report's format")
      .option("-o,--output", "FILE", flags->output, "Write the report to this file")
      .option("--files-from", "FILE", flags->files_from, "Read targets from this file, one a line; - is standard input")
      .choice("--fail-on", {"sandbox", "review", "block", "never"}, flags->fail_on, "The mildest verdict that fails")
      .flag("--no-cache", flags->no_cache, "Neither read nor write stored verdicts");
  flags->analysis.add_to(command);
  command.run([flags] { return run_scan(*flags); });
}

}  // namespace pkgward
