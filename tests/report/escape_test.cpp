#include "analyzer/report/escape.h"

#include <gmock/gmock.h>

#include "analyzer/report/diff_report.h"
#include "analyzer/report/explain.h"
#include "analyzer/support/text.h"
#include "tests/report/sample.h"

namespace pkgward {
namespace {

PackageReport report_full_of(const std::string& text) {
  PackageReport report = stealer_report();
  report.input = report.name = report.version = report.approve = text;
  report.origin = {text, 1, {text}, {text}, text, {text}};
  report.needs.commands = report.dependencies = {text};
  report.entries[0].name = report.entries[0].runs = text;
  report.layers[0].file = report.layers[0].text = text;
  for (Behaviour& behaviour : report.behaviours) behaviour.subject = behaviour.file = text;
  Finding& finding = report.findings[0];
  finding.file = finding.message = finding.waived = text;
  for (TraceStep& step : finding.trace) step.file = step.note = step.excerpt = text;
  report.verdict = Verdict::kReview;
  return report;
}

std::vector<std::string> every_output(const std::string& text) {
  const PackageReport report = report_full_of(text);
  const PackageReport old = quiet_report();
  const Diff diff{old, report, diff_reports(old, report)};
  std::vector<std::string> outputs = {explain_text(report, Palette(false)), explain_json(report),
                                      diff_text(diff, Palette(false)), diff_markdown(diff), diff_json({diff})};
  for (const std::string& format : report_formats())
    outputs.push_back(render(format, {report, error_report(text, text)}));
  return outputs;
}

}  // namespace

TEST(Escape, NoOutputHoldsAControlABidirectionalMarkOrAnInvalidByte) {
  for (const std::string& output :
       every_output("a\x1b[2J\r\x07\x7f\xc2\x9b\xe2\x80\xae\xe2\x80\x8b\xff\xed\xa0\x80z")) {
    for (const std::string_view line : split(output, '\n')) ASSERT_EQ(printable(line), line);
    EXPECT_THAT(output, testing::HasSubstr("\\xff"));
  }
}

TEST(Escape, NoOutputFormsACiCommand) {
  std::string wrapping;
  for (int i = 0; i < 40; ++i) wrapping += "::error::x ";
  for (const std::string& output :
       every_output("::stop::\n::add-mask::x\n \xc2\xa0::y:: ###[error] ##vso[a] ##teamcity[b] " + wrapping)) {
    for (const std::string_view line : split(output, '\n')) {
      ASSERT_FALSE(trim(replace_all(line, "\xc2\xa0", " ")).starts_with("::")) << line;
      for (const std::string_view mark : {"##[", "##vso[", "##teamcity["}) ASSERT_FALSE(contains(line, mark)) << line;
    }
  }
}

TEST(Escape, LeavesOrdinaryCodeAlone) {
  for (const std::string_view code : {"std::vector<int> naïve[::2]", "${name##*/}", "## Heading [x]"}) {
    EXPECT_EQ(for_terminal(code), code);
  }
  EXPECT_EQ(lines_for_terminal("a\r\n\tb\rc\n::d"), "a\n\tb\\rc\n\\x3a:d");
}

TEST(Escape, TextCannotLeaveAMarkdownSpanOrBlock) {
  EXPECT_EQ(markdown_code("<img src=x>"), "`<img src=x>`");
  EXPECT_EQ(markdown_code("`` @all | x\n"), "``` `` @all \\| x\\n ```");
  EXPECT_EQ(markdown_block("```\n[a](b)", "text"), "````text\n```\n[a](b)\n````\n");
}

TEST(Escape, TextCannotCloseThePagesScript) {
  const std::string page = render("html", {report_full_of("</script><!--<b id=planted>")});
  EXPECT_FALSE(contains(page, "<b id=planted>"));
  EXPECT_FALSE(contains(page, "<!--"));
  EXPECT_TRUE(contains(page, "\\u003cb id=planted>"));
}

}  // namespace pkgward
