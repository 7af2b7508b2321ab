// A source file through its front end, the evaluator, the rules and the report. The seeds choose the language.

#include "analyzer/pipeline/analyzer.h"
#include "analyzer/report/json.h"
#include "tests/fuzz/fuzz.h"

void pkgward::fuzz(std::string_view input) {
  // Small budgets keep runs short, and let inputs reach the code that handles running out.
  static const Analyzer analyzer({.limits = {.syntax_depth = 60, .steps = 20'000, .value_bytes = kMiB}});
  File file = files_of_input(input)[0];
  const Ecosystem ecosystem = file.path.ends_with(".py") ? Ecosystem::kPypi : Ecosystem::kNpm;
  report_to_line(analyzer.analyze(make_package(PackageForm::kSourceFile, ecosystem, {std::move(file)})));
}
