#include "analyzer/ecosystem/names.h"
#include "analyzer/pipeline/analyzer.h"
#include "tests/ecosystem/packages.h"

namespace pkgward {
namespace {

// Each finding as "RULE VERDICT".
std::vector<std::string> findings_with(const Package& package, const Surroundings& surroundings) {
  static const Analyzer analyzer;
  std::vector<std::string> lines;
  for (const Finding& finding : analyzer.analyze(package, surroundings).findings) {
    lines.push_back(finding.rule + " " + std::string(name_of(finding.verdict)));
  }
  return lines;
}

std::vector<std::string> compared(const std::string& packed, const std::string& published) {
  return findings_with(npm({{"package.json", packed}}), {.registry_manifest = published});
}

TEST(Packument, ItsScriptIsAnalysedToo) {
  EXPECT_THAT(entries_of(npm({{"package.json", R"({"scripts": {"install": "a"}})"}}),
                         {.registry_manifest = R"({"scripts": {"install": "b"}})"}),
              ElementsAre("install a", "install b"));
}

TEST(Packument, ADifferenceThatChangesWhatRunsNeedsReview) {
  const Contents pairs = {
      {"{}", R"({"scripts": {"install": "true"}})"},
      {R"({"scripts": {"install": "true"}})", R"({"scripts": {}})"},
      {R"({"scripts": {"install": "true"}})", R"({"scripts": {"install": "false"}})"},
      {"{}", R"({"dependencies": {"a": "1"}})"},
      {R"({"dependencies": {"a": "1"}})", R"({"dependencies": {"a": "npm:b@1"}})"},
      {"{}", R"({"bin": {"a": "a.js"}})"},
      {R"({"name": "a"})", R"({"name": "b"})"},
  };
  for (const auto& [packed, published] : pairs) {
    EXPECT_THAT(compared(packed, published), Contains("manifest.registry-mismatch review")) << published;
  }
  EXPECT_THAT(compared("{}", "{"), ElementsAre("coverage.unreadable-manifest review"));
}

TEST(Packument, WhatPublishingNormalisesIsNoDifference) {
  EXPECT_THAT(compared(R"({"name": "@s/a", "version": "v1.0.0", "bin": "./a.js", "optionalDependencies": {"b": ""}})",
                       R"({"name": "@s/a", "version": "1.0.0", "bin": {"a": "a.js"}, "dependencies": {"b": "*"}})"),
              IsEmpty());
  EXPECT_THAT(compared(R"({"scripts": {"install": "true"}})", R"({"hasInstallScript": true})"),
              ElementsAre("manifest.install-script sandbox"));
}

TEST(Siblings, ALookalikeNameOnlySupports) {
  const Package package = npm({{"package.json", R"({"name": "widgte"})"}});
  EXPECT_THAT(findings_with(package, {.sibling_names = {"widgte", "widget"}}),
              ElementsAre("manifest.lookalike-name allow"));
}

TEST(Siblings, NamesLookAlikeByOneSlip) {
  for (const char* name : {"tidy-lst", "tidy-lists", "tidy-lost", "tidy-lsit", "tidylist", "@tidy/list"}) {
    EXPECT_TRUE(names_look_alike(name, "tidy-list")) << name;
  }
  for (const char* name : {"Tidy_List", "tidy-list2", "tiny-lost"})
    EXPECT_FALSE(names_look_alike(name, "tidy-list")) << name;
  EXPECT_FALSE(names_look_alike("@s/linux-arm", "@s/linux-amr"));
}

TEST(Siblings, AWheelMayNotWriteIntoOne) {
  const Package package = wheel({{"a-1.dist-info/METADATA", "Name: a\n"}, {"widget/core.py", ""}});
  EXPECT_THAT(findings_with(package, {}), IsEmpty());
  EXPECT_THAT(findings_with(package, {.sibling_names = {"Widget"}}), ElementsAre("manifest.overwrites-files review"));
}

}  // namespace
}  // namespace pkgward
