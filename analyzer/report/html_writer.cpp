#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>
#include <sstream>

#include "analyzer/report/escape.h"
#include "analyzer/report/formats.h"
#include "analyzer/report/html_page.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/json.h"
#include "analyzer/report/story.h"
#include "analyzer/report/tidy.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/embedded_file.h"
#include "analyzer/support/text.h"

namespace pkgward {

std::span<const EmbeddedFile> page_files();

namespace {

using PageData = nlohmann::ordered_json;

// All the files of one kind, in the order in which CMakeLists.txt lists them.
std::string page_part(std::string_view extension) {
  std::string text;
  for (const EmbeddedFile& file : page_files()) {
    if (file.path.ends_with(extension)) text += file.content;
  }
  return text;
}

std::string policy_source(std::string_view inline_text) {
  return fmt::format("'sha256-{}'", to_base64(Digest().update(inline_text).finish()));
}

std::string page_opening() {
  const std::string style = page_part(".css");
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src {}; style-src {}; "
      "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types "
      "'none'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<link rel=\"icon\" href=\"data:,\">\n<title>pkgward report</title>\n<style>{}</style>\n</head>\n<body>\n{}",
      policy_source(page_part(".js")), policy_source(style), style, page_part(".html"));
}

// With no "<" in it, the data can neither close its element nor open a comment.
std::string script_safe(const PageData& data) { return replace_all(json_text(data), "<", "\\u003c"); }

// Spells out what a browser would hide or reorder. It recurses only as deep as a report's structure.
void make_printable(PageData& data) {
  if (data.is_string()) data = printable(data.get_ref<const std::string&>());
  if (!data.is_structured()) return;
  for (PageData& item : data) make_printable(item);
}

std::string source_for_page(std::string_view text) {
  std::vector<std::string> lines;
  const std::string spaced = replace_all(replace_all(text, "\r\n", "\n"), "\t", "  ");
  for (const std::string_view line : split(spaced, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}

// The hosts that the findings which need a decision name. Packages that share one form a campaign.
std::vector<std::string> hosts_in_chains(const PackageReport& report, std::vector<std::string> hosts) {
  std::string words;
  for (const Finding& finding : report.findings) {
    // Credential sources such as a cloud metadata address are common to unrelated packages, so they link no campaign.
    if (finding.verdict < Verdict::kReview || finding.category == "credential") continue;
    words += finding.message + '\n';
    for (const TraceStep& step : finding.trace) {
      if (!step.label.starts_with("credential")) words += step.note + '\n';
    }
  }
  words = lowercase(words);
  std::erase_if(hosts, [&](const std::string& host) { return !contains(words, replace_all(host, "*", "")); });
  return hosts;
}

PageData page_data(const PackageReport& report) {
  const Indicators indicators = indicators_of(report);
  const auto prose = [&](const std::string& words) { return defanged(words, indicators.hosts); };
  PackageReport shown = with_defanged_words(report, indicators.hosts);
  shown.behaviours.clear();
  for (std::string& change : shown.origin.changes) change = prose(change);
  shown.entries.clear();
  shown.dependencies.clear();

  PageData data = report_to_json(shown);
  data["title"] = title_of(report);
  data["meaning"] = meaning_of(report);
  data["headline"] = headline_of(shown);
  data["route"] = route_of(report.origin);
  data["story"] = data["blind_spots"] = data["unread"] = PageData::array();
  for (const std::string& paragraph : story_of(report)) data["story"].push_back(prose(paragraph));
  for (const std::string& part : unread_parts_of(report)) data["unread"].push_back(prose(part));
  for (const BlindSpot& spot : blind_spots_of(report))
    data["blind_spots"].push_back(prose(spot.missed + " " + spot.remedy));
  for (const NamedList& row : rows_of(indicators)) {
    PageData& items = data["indicators"][std::string(row.name)] = PageData::array();
    for (const std::string& item : *row.items) items.push_back(prose(item));
  }
  data["raw_indicators"] = indicators_to_json(indicators);
  data["chain_hosts"] = PageData::array();
  for (const std::string& host : hosts_in_chains(report, indicators.hosts)) data["chain_hosts"].push_back(prose(host));
  make_printable(data);

  for (size_t i = 0; i < report.layers.size(); ++i) data["layers"][i]["text"] = source_for_page(report.layers[i].text);
  for (size_t i = 0; i < report.findings.size(); ++i) {
    PageData& finding = data["findings"][i];
    finding["when"] = when(report.findings[i]);
    for (size_t j = 0; j < report.findings[i].trace.size(); ++j) {
      const TraceStep& step = report.findings[i].trace[j];
      const std::string_view line = step.excerpt;
      const size_t offset = std::min<size_t>(step.excerpt_offset, line.size());
      finding["trace"][j]["excerpt"] =
          PageData::array({source_for_page(line.substr(0, offset)), source_for_page(line.substr(offset))});
    }
  }
  return data;
}

class HtmlWriter : public ReportWriter {
 public:
  HtmlWriter(std::ostream& out, ReportContext context) : out_(out), context_(std::move(context)) {}

  void add(const PackageReport& report) override {
    open();
    out_ << separator_ << script_safe(page_data(tidied(report)));
    separator_ = ",\n";
  }

  void finish() override {
    open();
    PageData about = {{"version", context_.version},
                      {"digest", context_.rules_digest},
                      {"fail_on", name_of(context_.fail_on)},
                      {"rules", PageData::object()}};
    for (const RuleInfo& rule : context_.rules()) {
      about["rules"][rule.id] = {{"summary", rule.summary}, {"why", rule.why}, {"lookalikes", rule.lookalikes}};
    }
    out_ << fmt::format(
                "]</script>\n<script type=\"application/json\" "
                "id=\"about\">{}</script>\n<script>{}</script>\n</body>\n</html>\n",
                script_safe(about), page_part(".js"))
         << std::flush;
  }

 private:
  void open() {
    if (!opened_) out_ << page_opening() << R"(<script type="application/json" id="packages">[)";
    opened_ = true;
  }

  std::ostream& out_;
  ReportContext context_;
  std::string_view separator_;
  bool opened_ = false;
};

}  // namespace

std::string page_style() { return page_part(".css"); }

nlohmann::ordered_json page_object(const PackageReport& report) { return page_data(tidied(report)); }

std::string queue_page(const ReportContext& context, const nlohmann::ordered_json& start) {
  std::ostringstream out;
  HtmlWriter(out, context).finish();
  std::string page = out.str();
  page.insert(page.find("base-uri"), "connect-src 'self'; ");
  page.insert(page.find("<script"),
              fmt::format(R"(<script type="application/json" id="mirror">{}</script>)", script_safe(start)));
  return page;
}

std::unique_ptr<ReportWriter> make_html_writer(std::ostream& out, const ReportContext& context) {
  return std::make_unique<HtmlWriter>(out, context);
}

}  // namespace pkgward
