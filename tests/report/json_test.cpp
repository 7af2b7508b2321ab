#include "analyzer/report/json.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/report/sample.h"

namespace pkgward {

using nlohmann::json;

TEST(Json, HasTheFieldsThatScriptsRelyOn) {
  const json all = json::parse(render("json", {stealer_report(), error_report("cut.tgz", "truncated")}));
  EXPECT_EQ(all["schema"], 1);
  EXPECT_EQ(all["tool"], json({{"name", "pkgward"}, {"version", "1.2.3"}, {"rules", "feed"}}));
  const json& first = all["packages"][0];
  for (const char* field :
       {"input", "ecosystem", "name", "version", "sha256", "verdict", "score", "complete", "needs"}) {
    EXPECT_TRUE(first.contains(field)) << field;
  }
  EXPECT_EQ(first["findings"][0]["trace"][0]["note"], "postinstall runs node setup.js");
  EXPECT_EQ(all["packages"][1]["verdict"], "error");
  EXPECT_EQ(all["packages"][1]["error"], "truncated");
}

TEST(Json, IsWholeWithNoPackage) {
  EXPECT_EQ(json::parse(render("json", {}))["packages"], json::array());
  EXPECT_EQ(json::parse(render("sarif", {}))["runs"][0]["results"], json::array());
  EXPECT_EQ(render("jsonl", {}), "");
}

TEST(Json, AStoredReportReadsLikeAFreshOne) {
  PackageReport report = stealer_report();
  report.name = "a\xff\x1b##[b]";
  report.findings[0].trace[0].excerpt = "\xff\xfe eval(x)";
  report.findings[0].trace[0].excerpt_offset = 3;
  const PackageReport stored = report_from_line(report_to_line(report));
  for (const std::string_view format : {"text", "jsonl", "sarif", "markdown"}) {
    EXPECT_EQ(render(format, {stored}), render(format, {report})) << format;
  }
}

TEST(Sarif, PutsAResultAtTheLockFilesLineWithItsFlow) {
  PackageReport report = stealer_report();
  report.origin = {.file = "./my app/package-lock.json", .line = 12};
  const std::vector<RuleInfo> rules = {{.id = report.findings[0].rule, .summary = "Sends credentials"},
                                       {.id = "unused"}};
  const json run = json::parse(render("sarif", {report}, {.rules = [&] { return std::span(rules); }}))["runs"][0];
  const json& result = run["results"][0];
  EXPECT_EQ(result["level"], "error");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "my%20app/package-lock.json");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["region"]["startLine"], 12);
  EXPECT_EQ(result["codeFlows"][0]["threadFlows"][0]["locations"].size(), 4);
  ASSERT_EQ(run["tool"]["driver"]["rules"].size(), 1);
  EXPECT_EQ(run["tool"]["driver"]["rules"][0]["shortDescription"]["text"], "Sends credentials");
}

TEST(Sarif, ReportsErrorsAndWaiversAndMakesNoLinks) {
  PackageReport waived = stealer_report();
  waived.findings[0].waived = "ours";
  const json run = json::parse(render("sarif", {error_report("cut.tgz", "see [this](x) {0}"), waived}))["runs"][0];
  EXPECT_EQ(run["invocations"][0]["executionSuccessful"], false);
  EXPECT_EQ(run["results"][0]["message"]["text"], R"(cut.tgz: see \[this\](x) {{0}})");
  EXPECT_EQ(run["results"][1]["suppressions"][0]["justification"], "ours");
}

TEST(Osv, DraftsARecordOnlyForAFlaggedPackage) {
  PackageReport report = stealer_report();
  report.name = "@acme/demo";
  const json record = json::parse(render("osv", {quiet_report(), report, error_report("cut.tgz", "truncated")}));
  EXPECT_EQ(record["summary"], "Malicious code in @acme/demo (npm)");
  EXPECT_EQ(record["affected"][0]["package"]["purl"], "pkg:npm/%40acme/demo");
  EXPECT_EQ(record["affected"][0]["versions"], json::array({"1.0.0"}));
  EXPECT_EQ(record["database_specific"]["pkgward"]["indicators"]["hosts"], json::array({"collect.example"}));
  EXPECT_THAT(record["details"].get<std::string>(), testing::HasSubstr("collect[.]example"));
}

}  // namespace pkgward
