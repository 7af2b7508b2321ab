#include "analyzer/report/writer.h"

#include "analyzer/report/formats.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

struct Format {
  std::string_view name;
  WriterFactory* make;
};

constexpr Format kFormats[] = {
    {"text", make_text_writer},   {"json", make_json_writer},         {"jsonl", make_jsonl_writer},
    {"sarif", make_sarif_writer}, {"markdown", make_markdown_writer}, {"html", make_html_writer},
    {"osv", make_osv_writer},
};

}  // namespace

std::vector<std::string> report_formats() {
  std::vector<std::string> names;
  for (const Format& format : kFormats) names.emplace_back(format.name);
  return names;
}

std::unique_ptr<ReportWriter> make_writer(std::string_view format, std::ostream& out, const ReportContext& context) {
  for (const Format& known : kFormats) {
    if (known.name == format) return known.make(out, context);
  }
  throw Error("unknown format '{}': choose one of {}", printable(format), join(report_formats(), ", "));
}

}  // namespace pkgward
