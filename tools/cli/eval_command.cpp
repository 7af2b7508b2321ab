#include <iostream>
#include <memory>

#include "analyzer/support/error.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress_bar.h"
#include "tools/eval/samples.h"
#include "tools/eval/scoreboard.h"

namespace pkgward {
namespace {

struct EvalFlags {
  AnalysisFlags analysis;
  std::vector<std::string> hostile;
  std::vector<std::string> honest;
  std::vector<std::string> passwords;
  std::string fail_on = "review";
  std::string format = "text";
};

std::vector<Sample> labelled_samples(const EvalFlags& flags, const Limits& limits) {
  std::vector<Sample> samples;
  for (const bool hostile : {true, false}) {
    for (const std::string& target : hostile ? flags.hostile : flags.honest) {
      std::ranges::move(list_samples(target, hostile, limits), std::back_inserter(samples));
    }
  }
  return samples;
}

int run_eval(const EvalFlags& flags) {
  if (flags.hostile.empty() && flags.honest.empty()) throw Error("eval needs --hostile DIR, --honest DIR or both");
  Analysis analysis(flags.analysis);
  const std::vector<std::string> passwords =
      flags.passwords.empty() ? std::vector<std::string>{"infected"} : flags.passwords;
  const std::vector<Sample> samples = labelled_samples(flags, analysis.analyzer.options().limits);
  Scoreboard board(flags.fail_on == "block" ? Verdict::kBlock : Verdict::kReview);
  ProgressBar progress;
  size_t done = 0;
  scan_in_order(
      samples.size(), analysis.scanner.jobs(),
      [&](size_t i) { return scan_sample(analysis.scanner, samples[i], passwords); },
      [&](const PackageReport& report) {
        board.add(samples[done].hostile, report);
        progress.update(++done, samples.size());
      },
      [&](size_t i) { return job_weight(samples[i].job); });
  progress.clear();
  std::cout << (flags.format == "json" ? board.json() : board.text()) << std::flush;
  if (!std::cout) throw Error("cannot write to standard output");
  if (board.has_errors()) return kExitError;
  return board.has_misses() ? kExitRefused : kExitPassed;
}

}  // namespace

void add_eval_command(Command& root) {
  const auto flags = std::make_shared<EvalFlags>();
  Command command = root.subcommand("eval", "Measure precision and recall on packages whose nature you know");
  command.option("--hostile", "DIR", flags->hostile, "Packages that must be stopped; may be repeated")
      .option("--honest", "DIR", flags->honest, "Packages that must pass; may be repeated")
      .option("--password", "TEXT", flags->passwords, "Of protected zips, instead of 'infected'; may be repeated")
      .choice("--fail-on", {"review", "block"}, flags->fail_on, "The least verdict that counts as stopped")
      .choice("--format", {"text", "json"}, flags->format, "How to print the result")
      .footer("Exit status: 0 if every verdict agrees with its label, 1 if not, 2 if a package could not be read.");
  flags->analysis.add_to(command);
  command.run([flags] { return run_eval(*flags); });
}

}  // namespace pkgward
