#pragma once

// The HTML report's page, as a mirror's queue uses it. Defined in html_writer.cpp.

#include <nlohmann/json_fwd.hpp>

#include "analyzer/report/writer.h"

namespace pkgward {

std::string page_style();
// What the page's script is told of one package.
nlohmann::ordered_json page_object(const PackageReport& report);
// The page with no package of its own. It may ask its origin for them, and page/desk.js starts from `start`.
std::string queue_page(const ReportContext& context, const nlohmann::ordered_json& start);

}  // namespace pkgward
