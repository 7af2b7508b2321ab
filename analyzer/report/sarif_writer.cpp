#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "analyzer/report/escape.h"
#include "analyzer/report/excerpt.h"
#include "analyzer/report/formats.h"
#include "analyzer/report/json.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using Sarif = nlohmann::ordered_json;

Sarif sarif_text(std::string_view text) { return {{"text", text}}; }

// In a message, square brackets would make a link and braces a placeholder (sections 3.11.5 and 3.11.6).
Sarif sarif_message(std::string_view words) {
  std::string text;
  for (const char c : for_terminal(words)) {
    if (c == '[' || c == ']' || c == '\\') text += '\\';
    if (c == '{' || c == '}') text += c;
    text += c;
  }
  return sarif_text(text);
}

Sarif sarif_place(const std::string& uri, uint32_t line) {
  return {{"artifactLocation", {{"uri", uri}}}, {"region", {{"startLine", std::max(line, 1U)}}}};
}

// The lock file's line, which is what a repository holds; without one, the target.
Sarif package_location(const PackageReport& report) {
  std::string_view file = report.origin.file.empty() ? report.input : report.origin.file;
  while (file.starts_with("./")) file.remove_prefix(2);
  const std::string uri = (file.starts_with('/') ? "file://" : "") + uri_path(file.empty() ? "-" : file);
  Sarif location = {{"physicalLocation", sarif_place(uri, report.origin.line)}};
  if (!report.name.empty()) {
    location["logicalLocations"] = {
        {{"name", for_terminal(title_of(report))}, {"fullyQualifiedName", purl_of(report)}, {"kind", "package"}}};
  }
  return location;
}

Sarif code_flow(const PackageReport& report, const Finding& finding) {
  Sarif steps = Sarif::array();
  for (const TraceStep& step : finding.trace) {
    Sarif location = package_location(report);
    if (!step.file.empty() && step.file != report.origin.file) {
      // The file is inside the package, so a folder named after the package stands before it.
      location = {
          {"physicalLocation", sarif_place(uri_path("packages/" + title_of(report) + "/" + step.file), step.line)}};
      Sarif& region = location["physicalLocation"]["region"];
      region["startColumn"] = std::max(step.column, 1U);
      if (!step.excerpt.empty()) region["snippet"] = sarif_text(for_terminal(step.excerpt));
    }
    location["message"] = sarif_message(fmt::format("{}: {}", name_of(step.role), step.note));
    steps.push_back(
        {{"location", std::move(location)}, {"importance", step.role == StepRole::kCall ? "important" : "essential"}});
  }
  return {{"threadFlows", {{{"locations", std::move(steps)}}}}};
}

Sarif sarif_rule(const RuleInfo& rule) {
  constexpr std::array kSecuritySeverity = {"0.1", "2.0", "5.5", "8.0", "9.5"};
  Sarif tags = {"security", rule.category};
  for (const std::string& technique : rule.attack) tags.push_back("external/mitre-attack/" + technique);
  const std::string lookalikes = rule.lookalikes.empty() ? "" : "\n\nHonest code that looks alike: " + rule.lookalikes;
  return {
      {"id", rule.id},
      {"shortDescription", sarif_text(rule.summary)},
      {"fullDescription", sarif_text(rule.why)},
      {"help", sarif_text(rule.why + lookalikes)},
      {"properties", {{"tags", tags}, {"security-severity", kSecuritySeverity[static_cast<size_t>(rule.severity)]}}}};
}

// Results are written as they come. The tool, with the rules that they used, follows them.
class SarifWriter : public ReportWriter {
 public:
  SarifWriter(std::ostream& out, ReportContext context) : out_(out), context_(std::move(context)) {}

  void use_fail_level(Verdict fail_on) override { context_.fail_on = fail_on; }

  void add(const PackageReport& report) override {
    if (!report.error.empty()) {
      failed_ = true;
      used_.try_emplace("scan-error", RuleInfo{.id = "scan-error",
                                               .category = "coverage",
                                               .summary = "A package could not be scanned",
                                               .why = "What could not be read never passes.",
                                               .severity = Severity::kHigh});
      write(result_of(report, {.rule = "scan-error", .verdict = Verdict::kError, .message = report.error}));
    }
    for (const Finding& finding : report.findings) {
      // Each result becomes an alert that somebody must close.
      if (finding.verdict == Verdict::kAllow && finding.severity < Severity::kMedium && finding.waived.empty())
        continue;
      used_.try_emplace(finding.rule, RuleInfo{finding.rule, finding.category, finding.rule, finding.rule, "",
                                               finding.attack, finding.severity});
      write(result_of(report, finding));
    }
  }

  void finish() override {
    for (const RuleInfo& rule : used_.empty() ? std::span<const RuleInfo>() : context_.rules()) {
      if (const auto found = used_.find(rule.id); found != used_.end()) found->second = rule;
    }
    Sarif rules = Sarif::array();
    for (const auto& [id, rule] : used_) rules.push_back(sarif_rule(rule));
    const Sarif driver = {{"name", "pkgward"},
                          {"version", context_.version},
                          {"rules", rules},
                          {"properties", {{"rulesDigest", context_.rules_digest}}}};
    out_ << (opened_ ? "\n" : kOpening)
         << fmt::format(R"(],"tool":{{"driver":{}}},"invocations":[{{"executionSuccessful":{}}}]}}]}})",
                        json_text(driver), !failed_)
         << '\n'
         << std::flush;
  }

 private:
  static constexpr std::string_view kOpening =
      R"({"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0",)"
      R"("runs":[{"columnKind":"unicodeCodePoints","results":[)";

  Sarif result_of(const PackageReport& report, const Finding& finding) const {
    std::string words = fmt::format("{}: {}", title_of(report), finding.message);
    if (!finding.file.empty()) words += fmt::format(" ({}, {})", place_of(finding), when(finding));
    if (const std::string route = route_of(report.origin); !route.empty()) words += "; " + route;
    // GitHub ignores suppressions, so the level must say that a waived finding is settled.
    const bool is_open = finding.waived.empty();
    const bool fails = is_open && finding.verdict >= context_.fail_on;
    Sarif result = {
        {"ruleId", finding.rule},
        {"level", fails ? "error" : (is_open && is_notable(finding) ? "warning" : "note")},
        {"message", sarif_message(words)},
        {"locations", Sarif::array({package_location(report)})},
        {"partialFingerprints",
         {{"pkgward/v1", for_terminal(report.name.empty() ? report.input : report.name) + ":" + finding.fingerprint}}},
        {"properties", {{"verdict", name_of(report.verdict)}, {"sha256", report.sha256}}}};
    if (!finding.trace.empty()) result["codeFlows"] = Sarif::array({code_flow(report, finding)});
    if (!finding.waived.empty()) {
      result["suppressions"] = {
          {{"kind", "external"}, {"status", "accepted"}, {"justification", for_terminal(finding.waived)}}};
    }
    if (fails && !report.approve.empty()) result["properties"]["approve"] = for_terminal(report.approve);
    return result;
  }

  void write(const Sarif& result) {
    out_ << (opened_ ? "," : kOpening) << '\n' << json_text(result);
    opened_ = true;
  }

  std::ostream& out_;
  ReportContext context_;
  std::map<std::string, RuleInfo> used_;
  bool opened_ = false;
  bool failed_ = false;
};

}  // namespace

std::unique_ptr<ReportWriter> make_sarif_writer(std::ostream& out, const ReportContext& context) {
  return std::make_unique<SarifWriter>(out, context);
}

}  // namespace pkgward
