#include <gmock/gmock.h>

#include "analyzer/report/diff_report.h"
#include "tests/report/sample.h"

namespace pkgward {
namespace {

std::vector<std::string> changes_between(const PackageReport& old, const PackageReport& now) {
  std::vector<std::string> lines;
  for (const Change& change : diff_reports(old, now))
    lines.push_back(std::string(name_of(change.kind)) + ": " + change.text);
  return lines;
}

PackageReport release(const std::string& version, std::vector<Behaviour> behaviours) {
  PackageReport report = quiet_report("demo", version);
  report.sha256 = version;
  report.behaviours = std::move(behaviours);
  return report;
}

}  // namespace

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Diff, AnotherChecksumCountsOnlyInAFindingThatFails) {
  const auto pinning = [](const std::string& digest, Verdict verdict) {
    PackageReport report = release(digest, {});
    report.findings = {{.verdict = verdict,
                        .file = "get.js",
                        .message = "runs a download",
                        .trace = {{.role = StepRole::kGuard, .note = "checks " + digest, .label = "check.digest"}}}};
    return report;
  };
  EXPECT_THAT(changes_between(pinning("aa", Verdict::kSandbox), pinning("bb", Verdict::kSandbox)), IsEmpty());
  EXPECT_THAT(changes_between(pinning("aa", Verdict::kReview), pinning("bb", Verdict::kReview)),
              ElementsAre("finding: runs a download (at install)"));
}

TEST(Diff, AVersionBumpAndARebuildShowNothing) {
  const auto built = [](const std::string& version, const std::string& chunk, uint32_t line) {
    PackageReport report = release(
        version, {{"network.send", Phase::kInstall, "https://dl.example/v" + version + "/bin", {}, {}, chunk, line},
                  {"module.load", Phase::kImport, "{package}/" + chunk}});
    report.findings = {{.rule = "r",
                        .verdict = Verdict::kReview,
                        .file = chunk,
                        .line = line,
                        .message = chunk + " gets v" + version,
                        .fingerprint = chunk}};
    report.entries = {{"main", Phase::kImport, chunk}};
    report.dependencies = {"helper ^" + version, "alias npm:real@" + version};
    return report;
  };
  EXPECT_THAT(changes_between(built("1.0.0", "chunk-a1.js", 3), built("1.0.1", "chunk-b2.js", 90)), IsEmpty());
}

TEST(Diff, APlantedChainComesFirstAndFails) {
  const PackageReport old = quiet_report();
  const PackageReport now = stealer_report();
  EXPECT_THAT(
      changes_between(old, now),
      ElementsAre(
          "finding: sends ~/.npmrc to https://collect.example/x (at install)",
          "host: contacts https://collect.example/x, carrying credentials, depending on the host name (at install)",
          "entry: postinstall runs node setup.js (at install)",
          "behaviour: reads {home}/.npmrc, depending on the host name (at install)"));
  EXPECT_EQ(additions_of({old, now, diff_reports(old, now)}).verdict, Verdict::kBlock);
  EXPECT_EQ(additions_of({now, now, diff_reports(now, now)}).verdict, Verdict::kAllow);
  EXPECT_THAT(changes_between(now, old), IsEmpty());
}

TEST(Diff, ShowsANewDestinationWhereNoRuleFires) {
  EXPECT_THAT(changes_between(release("1.0.0", {}),
                              release("1.0.1", {{"network.send", Phase::kUnreached, "https://new.example"}})),
              ElementsAre("host: contacts https://new.example (in unreached code)"));
}

TEST(Diff, AVersionThatSpellsAnAddressHidesNoNewHost) {
  EXPECT_THAT(changes_between(release("192.0.2", {{"process.run", Phase::kInstall, "curl http://192.0.2.1/"}}),
                              release("203.0.113", {{"process.run", Phase::kInstall, "curl http://203.0.113.1/"}})),
              testing::SizeIs(1));
}

TEST(Diff, ShowsNewDataGuardsAndEarlierPhasesOfAKnownEffect) {
  const PackageReport old = release("1.0.0", {{"network.send", Phase::kImport, "api.example"}});
  EXPECT_THAT(
      changes_between(
          old, release("1.0.1", {{"network.send", Phase::kImport, "api.example", {"environment"}, {"probe.ci"}}})),
      ElementsAre("data: contacts api.example, now carrying the whole environment (on import)",
                  "guard: contacts api.example, now depending on a check for a CI runner (on import)"));
  EXPECT_THAT(changes_between(old, release("1.0.1", {{"network.send", Phase::kInstall, "api.example"}})),
              ElementsAre("behaviour: contacts api.example (at install)"));
  EXPECT_THAT(changes_between(old, release("1.0.1", {{"network.send", Phase::kCall, "api.example"}})), IsEmpty());
}

TEST(Diff, ShowsADependencyThatIsNewOrComesFromElsewhere) {
  PackageReport old = quiet_report();
  PackageReport now = quiet_report();
  old.dependencies = {"a ^1", "b ^1", "c npm:@x/real", "d npm:@x/real@1"};
  now.dependencies = {"a ^2", "b https://files.example/b.tgz", "c npm:@x/other", "d npm:@x/real@2", "e ^1"};
  EXPECT_THAT(changes_between(old, now),
              ElementsAre("dependency: depends on b https://files.example/b.tgz",
                          "dependency: depends on c npm:@x/other", "dependency: depends on e ^1"));
}

TEST(Diff, ShowsAnOptionalDependencyThatBecomesRequired) {
  EXPECT_THAT(changes_between({.dependencies = {"a >=1 ; extra == 'x'"}}, {.dependencies = {"a >=1"}}),
              ElementsAre("dependency: depends on a >=1"));
}

TEST(Diff, UnreadCodeIsNeverCalledUnchanged) {
  PackageReport old = release("1.0.0", {});
  old.findings = {
      {.rule = "coverage.binary", .category = "coverage", .verdict = Verdict::kReview, .message = "runs a binary"}};
  PackageReport now = old;
  EXPECT_THAT(changes_between(old, now), IsEmpty());
  now.sha256 = "other";
  EXPECT_THAT(changes_between(old, now), ElementsAre("finding: cannot be compared: runs a binary (at install)"));
}

}  // namespace pkgward
