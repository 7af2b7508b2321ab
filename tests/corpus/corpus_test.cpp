#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "analyzer/pipeline/analyzer.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/cases/cases.h"

namespace pkgward {
namespace {

const Analyzer& analyzer(bool thorough) {
  static const Analyzer kDefault;
  static const Analyzer kThorough({.thorough = true});
  return thorough ? kThorough : kDefault;
}

const std::vector<RuleExamples>& rule_examples() {
  static const std::vector<RuleExamples> kExamples = read_rule_examples(PKGWARD_SOURCE_DIR "/rules");
  return kExamples;
}

std::vector<Case> rule_cases() {
  std::vector<Case> cases;
  for (const RuleExamples& file : rule_examples()) cases.insert(cases.end(), file.cases.begin(), file.cases.end());
  return cases;
}

std::vector<Case> corpus_cases() {
  const char* other = std::getenv("PKGWARD_CORPUS");
  return read_corpus(other != nullptr ? other : PKGWARD_SOURCE_DIR "/corpus");
}

std::string listing(const PackageReport& report) {
  std::string text;
  for (const Finding& finding : report.findings) {
    text += fmt::format("\n  {} {} {} {}:{} {}", name_of(finding.verdict), finding.rule, name_of(finding.phase),
                        finding.file, finding.line, printable(shortened(finding.message, 160)));
  }
  return text;
}

std::set<std::string> gate_failing(const PackageReport& report) {
  std::set<std::string> places;
  for (const Finding& finding : report.findings) {
    if (finding.verdict >= Verdict::kReview) {
      places.insert(fmt::format("{} {}:{}", finding.rule, finding.file, finding.line));
    }
  }
  return places;
}

class Example : public testing::TestWithParam<Case> {};

TEST_P(Example, IsJudgedAsLabelled) {
  const Case& example = GetParam();
  ASSERT_FALSE(example.rule.empty() && example.package.header("expect").empty()) << "it expects nothing";
  const Package package = package_of_txtar(example.package);
  const PackageReport report = analyzer(false).analyze(package);
  if (const auto faults = faults_in(report, example, analyzer(false).rules()); !faults.empty()) {
    FAIL() << example.name << ": " << join(faults, "; ") << listing(report);
  }
  const PackageReport thorough = analyzer(true).analyze(package);
  if (const auto faults = faults_in(thorough, example, analyzer(false).rules()); !faults.empty()) {
    FAIL() << example.name << " (thorough): " << join(faults, "; ") << listing(thorough);
  }
  EXPECT_EQ(name_of(report.verdict), name_of(thorough.verdict));
  EXPECT_EQ(gate_failing(report), gate_failing(thorough));
}

std::string name_of_case(const testing::TestParamInfo<Case>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Corpus, Example, testing::ValuesIn(corpus_cases()), name_of_case);
INSTANTIATE_TEST_SUITE_P(Rules, Example, testing::ValuesIn(rule_cases()), name_of_case);

TEST(RuleLint, EveryRuleHasAHitAndAMiss) {
  std::map<std::string, std::set<bool>> outcomes;
  for (const RuleExamples& file : rule_examples()) {
    if (file.exempt) outcomes[file.rule] = {false, true};
    for (const Case& example : file.cases) outcomes[example.rule].insert(example.hit);
  }
  ASSERT_FALSE(analyzer(false).rules().empty());
  std::vector<std::string> lacking;
  for (const RuleInfo& rule : analyzer(false).rules()) {
    if (outcomes[rule.id].size() < 2) lacking.push_back(rule.id);
  }
  EXPECT_EQ(join(lacking, " "), "");
}

TEST(Txtar, ReadsAFileSavedOnWindows) {
  const Txtar txtar = parse_txtar(
      "\xEF\xBB\xBF"
      "Ecosystem: npm\r\n\r\n-- a b.js --\r\nx\r\n-- empty --");
  EXPECT_EQ(txtar.header("ecosystem"), "npm");
  ASSERT_EQ(txtar.files.size(), 2U);
  EXPECT_EQ(txtar.files[0].path, "a b.js");
  EXPECT_EQ(txtar.files[0].content, "x\r\n");
  EXPECT_EQ(txtar.files[1].content, "");
}

TEST(Txtar, PacksEachEcosystemWithNothingToRemarkOn) {
  const std::map<PackageForm, std::string> samples = {
      {PackageForm::kNpm, "ecosystem: npm\n-- package.json --\n{}\n"},
      {PackageForm::kSdist, "ecosystem: sdist\n-- setup.py --\npass\n"},
      {PackageForm::kWheel, "ecosystem: wheel\n-- a/__init__.py --\npass\n"}};
  for (const auto& [form, text] : samples) {
    const Package package = package_of_txtar(parse_txtar(text));
    EXPECT_EQ(package.form, form) << text;
    EXPECT_TRUE(package.observations.empty()) << text;
  }
  EXPECT_THROW(package_of_txtar(parse_txtar("ecosystem: gem\n")), Error);
}

}  // namespace
}  // namespace pkgward
