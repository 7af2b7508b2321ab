#pragma once

#include <string>

#include "analyzer/report/terminal.h"
#include "analyzer/verdict/package_report.h"

namespace pkgward {

// The story of one package, then its evidence, blind spots, layers, indicators and unread parts.
std::string explain_text(const PackageReport& full, const Palette& paint);
// The package object with the same additions, nothing defanged.
std::string explain_json(const PackageReport& full);

// Where and how a layer was hidden, on one line.
std::string layer_title(const Layer& layer, size_t number, const Palette& paint);

}  // namespace pkgward
