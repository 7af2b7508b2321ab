#include <fmt/core.h>

#include <algorithm>

#include "analyzer/report/html_page.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"
#include "tools/base/html.h"
#include "tools/detonate/formats.h"
#include "tools/detonate/outline.h"

namespace pkgward {
namespace {

constexpr std::string_view kRunsStyle = R"(
body { display: block; height: auto; max-width: 1100px; margin: 0 auto; padding: 16px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 3px 6px; border-bottom: 1px solid var(--rule); text-align: left; overflow-wrap: anywhere; }
.run { width: 2.2em; text-align: center; white-space: nowrap; }
.seen { background: var(--marked); }
)";

std::string table_of(const DetonationOutline::Section& section, size_t runs) {
  std::string table = fmt::format("<h2>{}</h2>\n<table>\n", section.title);
  const size_t columns = section.has_runs ? runs : 0;
  if (columns > 0) {
    table += "<tr>";
    for (size_t run = 0; run < columns; ++run) table += fmt::format(R"(<th class="run" scope="col">{}</th>)", run + 1);
    table += "<th scope=\"col\">Effect</th></tr>\n";
  }
  for (const DetonationOutline::Row& row : section.rows) {
    table += "<tr>";
    for (size_t run = 0; run < columns; ++run)
      table +=
          std::ranges::count(row.runs, run) != 0 ? R"(<td class="run seen">&#10003;</td>)" : R"(<td class="run"></td>)";
    table += fmt::format("<td><span class=\"code{}\">{}</span> <span class=\"faint\">{}</span></td></tr>\n",
                         row.is_grave ? " fault" : "", html_text(row.words), html_text(row.note));
  }
  return table + "</table>\n";
}

}  // namespace

std::string detonation_page(const Detonation& detonation) {
  const DetonationOutline outline = outline_of(detonation);
  const std::string style = page_style().append(kRunsStyle);
  std::string page = fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'sha256-{0}'; "
      "img-src data:; base-uri 'none'; form-action 'none'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<link rel=\"icon\" href=\"data:,\">\n"
      "<title>pkgward detonation</title>\n<style>{1}</style>\n</head>\n<body>\n"
      "<h1><span class=\"badge {2}\">{2}</span> {3}</h1>\n<p>{4}</p>\n",
      to_base64(Digest().update(style).finish()), style, name_of(detonation.report.verdict), html_text(outline.title),
      outline.summary);
  for (const DetonationOutline::Section& section : outline.sections) page += table_of(section, detonation.runs.size());
  return page + "</body>\n</html>\n";
}

}  // namespace pkgward
