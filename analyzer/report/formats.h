#pragma once

#include "analyzer/report/writer.h"

namespace pkgward {

// Each is defined in a file named <format>_writer.cpp, and listed in writer.cpp.
using WriterFactory = std::unique_ptr<ReportWriter>(std::ostream& out, const ReportContext& context);
WriterFactory make_text_writer;
WriterFactory make_json_writer;
WriterFactory make_jsonl_writer;
WriterFactory make_sarif_writer;
WriterFactory make_markdown_writer;
WriterFactory make_html_writer;
WriterFactory make_osv_writer;

}  // namespace pkgward
