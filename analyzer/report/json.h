#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// ASCII that is safe in a terminal and in a build log. One line, unless it is indented.
std::string json_text(const nlohmann::ordered_json& json, int indent = -1);

nlohmann::ordered_json report_to_json(const PackageReport& report);
// One line of ASCII, without a line end.
std::string report_to_line(const PackageReport& report);
// The inverse. Throws Error for text that is no report; fields that it lacks keep their defaults.
PackageReport report_from_line(std::string_view line);

}  // namespace pkgward
