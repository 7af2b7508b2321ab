#include <gmock/gmock.h>
#include <pkgward/pkgward.h>

namespace pkgward::api {
namespace {

TEST(Library, RefusesTheBlockingSample) {
  const Report report = Scanner().scan_path(PKGWARD_SOURCE_DIR "/corpus/always-blocks");
  EXPECT_EQ(report.verdict, Verdict::kBlock);
  EXPECT_FALSE(report.passes());
  EXPECT_THAT(report.findings, testing::Contains(testing::Field(&Finding::file, "setup.js")));
  EXPECT_THAT(report.json, testing::HasSubstr(R"("verdict":"block")"));
}

TEST(Library, PassesHonestBytes) { EXPECT_TRUE(Scanner().scan_bytes("module.exports = 1;\n", "one.js").passes()); }

TEST(Library, WhatCannotBeReadNeverPasses) {
  const Report report = Scanner().scan_path("no\nsuch.tgz");
  EXPECT_EQ(report.verdict, Verdict::kError);
  EXPECT_FALSE(report.passes());
  EXPECT_THAT(report.error, testing::AllOf(testing::HasSubstr("such.tgz"), testing::Not(testing::HasSubstr("\n"))));
}

}  // namespace
}  // namespace pkgward::api
