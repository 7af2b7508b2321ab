#include "tools/cases/cases.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_ending(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string text_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::string(without_bom(text.str()));
}

std::string dotted_name(const fs::path& path, const fs::path& folder) {
  return replace_all(path.lexically_relative(folder).replace_extension().string(), "/", ".");
}

std::string test_name(std::string words) {
  RE2::GlobalReplace(&words, R"(\W+)", "_");
  return words;
}

RuleExamples read_cases_file(const fs::path& path, const std::string& rule) {
  RuleExamples examples{.rule = rule};
  std::vector<std::string> bodies(1);  // the first is what stands before any case
  std::istringstream lines(text_of(path));
  size_t number = 0;
  for (std::string line, kind, title; std::getline(lines, line);) {
    ++number;
    if (RE2::FullMatch(line, R"(=== (hit|miss)\b(.*?)\s*)", &kind, &title)) {
      examples.cases.push_back({.name = test_name(join(std::array{rule, kind, title}, " ")),
                                .file = path.string(),
                                .line = number,
                                .rule = rule,
                                .hit = kind == "hit"});
      bodies.emplace_back();
    } else {
      bodies.back() += line + "\n";
    }
  }
  examples.exempt = !parse_txtar(bodies[0]).header("exempt").empty();
  for (size_t i = 0; i < examples.cases.size(); ++i) {
    Case& example = examples.cases[i];
    example.package = parse_txtar(bodies[i + 1]);
    if (const std::string named = example.package.header("rule"); !named.empty()) example.rule = named;
  }
  return examples;
}

bool satisfies(Verdict verdict, std::string_view expect) {
  if (expect == "stop") return verdict == Verdict::kReview || verdict == Verdict::kBlock;
  if (expect == "pass") return verdict == Verdict::kAllow || verdict == Verdict::kSandbox;
  return name_of(verdict) == expect;
}

}  // namespace

std::vector<Case> read_corpus(const fs::path& folder) {
  std::vector<Case> cases;
  for (const fs::path& path : files_ending(folder, ".txtar")) {
    cases.push_back(
        {.name = test_name(dotted_name(path, folder)), .file = path.string(), .package = parse_txtar(text_of(path))});
  }
  return cases;
}

std::vector<RuleExamples> read_rule_examples(const fs::path& folder) {
  std::vector<RuleExamples> examples;
  for (const fs::path& path : files_ending(folder, ".cases")) {
    examples.push_back(read_cases_file(path, dotted_name(path, folder)));
  }
  return examples;
}

std::vector<std::string> faults_in(const PackageReport& report, const Case& example,
                                   const std::vector<RuleInfo>& rules) {
  std::vector<std::string> faults;
  const auto found = [&](std::string Finding::*field, std::string_view value) {
    return std::any_of(report.findings.begin(), report.findings.end(),
                       [&](const Finding& finding) { return finding.*field == value; });
  };
  const std::string expect = example.package.header("expect");
  if (!expect.empty() && !satisfies(report.verdict, expect)) {
    faults.push_back(fmt::format("expected {}, got {}", expect, name_of(report.verdict)));
  }
  const std::string categories = example.package.header("categories");
  for (const std::string_view category : split(categories, ' ')) {
    if (!category.empty() && !found(&Finding::category, category)) faults.push_back(fmt::format("no {}", category));
  }
  if (!example.rule.empty() && std::ranges::count(rules, example.rule, &RuleInfo::id) == 0)
    faults.push_back("there is no rule " + example.rule);
  if (!example.rule.empty() && found(&Finding::rule, example.rule) != example.hit) {
    faults.push_back(example.rule + (example.hit ? " is silent" : " reports it"));
  }
  return faults;
}

}  // namespace pkgward
