// A report claims nothing that the code cannot do.

#include "tests/engine/scan.h"

namespace pkgward {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::vector<std::string> claimed(const PackageReport& report, std::string_view kind, Phase phase) {
  std::vector<std::string> subjects;
  for (const Behaviour& behaviour : report.behaviours) {
    if (behaviour.kind == kind && behaviour.phase == phase) subjects.push_back(behaviour.subject);
  }
  return subjects;
}

TEST(Claims, ASwitchWithADefaultLeavesNoInitialValue) {
  const PackageReport report = scan_hook(R"(
    let arch = "";
    switch (process.arch) {
      case "x64": arch = "amd64"; break;
      case "arm": case "arm64": arch = "arm"; break;
      default: arch = "any";
    }
    fetch(`https://files.demo.example/${arch}.zip`);)");
  EXPECT_THAT(claimed(report, "network.send", Phase::kInstall),
              UnorderedElementsAre("https://files.demo.example/amd64.zip", "https://files.demo.example/arm.zip",
                                   "https://files.demo.example/any.zip"));
}

TEST(Claims, ListingAClassRunsNoMethod) {
  const PackageReport report = scan("wheel", R"(-- demo/__init__.py --
import subprocess
class Process:
    def open_files(self): subprocess.Popen(["lsof"])
names = dir(Process))");
  EXPECT_THAT(claimed(report, "process.run", Phase::kImport), IsEmpty());
  EXPECT_THAT(claimed(report, "process.run", Phase::kCall), UnorderedElementsAre("lsof"));
}

TEST(Claims, AVariableThatPicksTheAddressIsNotSentThere) {
  for (const std::string_view request :
       {R"(require("simple-get")({url: (process.env.LIB_BASE || "https://files.example/") + "a"}, () => {}))",
        R"(require("axios")({url: (process.env.LIB_BASE || "https://files.example/") + "a"}))",
        R"(fetch({new: "https://files.example/a", old: "https://files.example/b"}[process.env.LIB_LINE]))"}) {
    EXPECT_EQ(scan_hook(request).verdict, Verdict::kSandbox) << request;
  }
}

}  // namespace
}  // namespace pkgward
