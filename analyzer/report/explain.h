#pragma once

#include <string>

#include "analyzer/report/terminal.h"
#include "analyzer/verdict/package_report.h"

namespace pkgward {

// The story of one package, then its evidence, blind spots, layers, indicators and unread parts.
std::string explain_text(const PackageReport& report, const Palette& paint);
// The package object with the same additions, nothing defanged.
std::string explain_json(const PackageReport& report);

// layers[number - 1] under a line that says where and how it was hidden.
std::string layer_text(const PackageReport& report, size_t number, size_t most_lines, const Palette& paint);

}  // namespace pkgward
