#pragma once

// The parts of a package's report in a terminal. Each is escaped, and ends with a line end unless it is empty.

#include <string>

#include "analyzer/report/terminal.h"
#include "analyzer/verdict/package_report.h"

namespace pkgward {

// The verdict, and which bytes it is about.
std::string heading_text(const PackageReport& report, const Palette& paint);
enum class Detail : uint8_t { kScreen, kWhole };
// The notable findings of a tidied report as annotated source, and the others in brief.
std::string findings_text(const PackageReport& report, const Palette& paint, Detail detail);
std::string needs_text(const Needs& needs, const Palette& paint);
// All of these, kept to about a screen.
std::string package_text(const PackageReport& report, const Palette& paint);

}  // namespace pkgward
