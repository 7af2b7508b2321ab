#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

nlohmann::ordered_json report_to_json(const PackageReport& report);
// One line of ASCII, without a line end.
std::string report_to_line(const PackageReport& report);
// The inverse. Throws Error for text that is no report; fields that it lacks keep their defaults.
PackageReport report_from_line(std::string_view line);

}  // namespace pkgward
