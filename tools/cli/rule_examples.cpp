#include "tools/cli/rule_examples.h"

#include "analyzer/report/escape.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/base/work_folder.h"
#include "tools/cases/cases.h"
#include "tools/cli/output.h"

namespace pkgward {
namespace {

// Empty if the case holds.
std::string case_failure(const Case& example, Scanner& scanner, const WorkFolder& folder) {
  PackageReport report;
  try {
    const PackedTxtar packed = pack_txtar(example.package);
    report = scanner.scan({.path = folder.write(packed.name, packed.bytes)});
  } catch (const Error& failure) {
    report.error = failure.what();
  }
  // An unreadable package has no findings, so it would otherwise pass as a `miss` case.
  if (!report.error.empty()) return for_terminal(report.error);
  std::string text = for_terminal(join(faults_in(report, example, scanner.analyzer().rules()), "; "));
  if (text.empty()) return "";
  for (const Finding& finding : report.findings) {
    text +=
        "\n    " + for_terminal(fmt::format("{} {}:{}: {}", finding.rule, finding.file, finding.line, finding.message));
  }
  return text;
}

}  // namespace

int run_rule_examples(const AnalysisFlags& flags, const std::string& only_rule) {
  if (flags.rule_folders().empty()) throw Error("--test needs the folder of the rules, as --rules DIR");
  const Analyzer analyzer({.user_rules = flags.user_rules()});
  Scanner scanner(analyzer, 1);
  const WorkFolder folder;
  size_t total = 0;
  size_t failed = 0;
  for (const std::string& rules : flags.rule_folders()) {
    for (const RuleExamples& file : read_rule_examples(rules)) {
      if (!only_rule.empty() && file.rule != only_rule && !file.rule.starts_with(only_rule + ".")) continue;
      if (file.cases.empty() && !file.exempt) {
        throw Error("the .cases file of {} holds no line '=== hit NAME' or '=== miss NAME'", file.rule);
      }
      for (const Case& example : file.cases) {
        const std::string failure = case_failure(example, scanner, folder);
        ++total;
        failed += failure.empty() ? 0 : 1;
        if (!failure.empty())
          write_output(fmt::format("{}:{}: {}\n", for_terminal(example.file), example.line, failure));
      }
    }
  }
  if (total == 0) throw Error("found no case to run: they lie beside each rule, in CATEGORY/NAME.cases");
  write_output(fmt::format("{} of {} passed\n", total - failed, counted(total, "case")));
  return failed == 0 ? kExitPassed : kExitRefused;
}

}  // namespace pkgward
