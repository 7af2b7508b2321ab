#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "analyzer/report/escape.h"
#include "analyzer/report/formats.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/json.h"
#include "analyzer/report/story.h"
#include "analyzer/report/terminal.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// The same input gives the same bytes, so there is no clock here. The database sets the time, and the id.
constexpr std::string_view kDraftTime = "1970-01-01T00:00:00Z";
constexpr std::string_view kDraftId = "MAL-0000-0000";

// `details` is rendered as Markdown.
std::string osv_details(const PackageReport& report, const Indicators& indicators) {
  std::string story;
  for (const std::string& paragraph : story_of(report)) {
    story += wrapped(for_terminal(defanged(paragraph, indicators.hosts)), 0) + "\n\n";
  }
  return fmt::format("Static analysis by pkgward gave the verdict `{}`. The package was not run.\n\n{}",
                     name_of(report.verdict), markdown_block(trim(story), "text"));
}

// The archive, and ATT&CK's page on each technique.
nlohmann::ordered_json osv_references(const PackageReport& report) {
  nlohmann::ordered_json references = nlohmann::ordered_json::array();
  if (!report.url.empty()) references.push_back({{"type", "PACKAGE"}, {"url", printable(report.url)}});
  std::set<std::string> techniques;
  for (const Finding& finding : report.findings) {
    if (is_notable(finding)) techniques.insert(finding.attack.begin(), finding.attack.end());
  }
  for (const std::string& id : techniques) {
    const std::string url = fmt::format("https://attack.mitre.org/techniques/{}/", uri_path(replace_all(id, ".", "/")));
    references.push_back({{"type", "WEB"}, {"url", url}});
  }
  return references;
}

// One record a line, for each package that needs review or is blocked.
class OsvWriter : public ReportWriter {
 public:
  OsvWriter(std::ostream& out, ReportContext context) : out_(out), context_(std::move(context)) {}

  void add(const PackageReport& report) override {
    if (report.verdict != Verdict::kReview && report.verdict != Verdict::kBlock) return;
    using Record = nlohmann::ordered_json;
    const Indicators indicators = indicators_of(report);
    const std::string name = printable(report.name.empty() ? report.input : report.name);
    const std::string_view ecosystem = report.ecosystem == Ecosystem::kNpm ? "npm" : "PyPI";
    Record findings = Record::array();
    for (const Finding& finding : report.findings) {
      if (!is_notable(finding)) continue;
      findings.push_back({{"rule", finding.rule},
                          {"phase", name_of(finding.phase)},
                          {"file", valid_utf8(finding.file)},
                          {"line", finding.line},
                          {"message", valid_utf8(finding.message)},
                          {"attack", finding.attack}});
    }
    const Record affected = {
        {"package",
         {{"ecosystem", ecosystem}, {"name", name}, {"purl", purl_of({.ecosystem = report.ecosystem, .name = name})}}},
        {"versions", Record::array({printable(report.version)})}};
    Record evidence = {{"version", context_.version},
                       {"rules", context_.rules_digest},
                       {"verdict", name_of(report.verdict)},
                       {"sha256", report.sha256},
                       {"findings", findings},
                       {"indicators", indicators_to_json(indicators)}};
    if (!report.url.empty()) evidence["url"] = printable(report.url);
    out_ << json_text({{"schema_version", "1.6.0"},
                       {"id", kDraftId},
                       {"modified", kDraftTime},
                       {"summary",
                        fmt::format("{} code in {} ({})",
                                    report.verdict == Verdict::kBlock ? "Malicious" : "Suspicious", name, ecosystem)},
                       {"details", osv_details(report, indicators)},
                       {"affected", Record::array({affected})},
                       {"references", osv_references(report)},
                       {"database_specific", {{"pkgward", evidence}}}})
         << '\n';
  }

  void finish() override { out_.flush(); }

 private:
  std::ostream& out_;
  ReportContext context_;
};

}  // namespace

std::unique_ptr<ReportWriter> make_osv_writer(std::ostream& out, const ReportContext& context) {
  return std::make_unique<OsvWriter>(out, context);
}

}  // namespace pkgward
