#pragma once

#include <string>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// Plain, defanged text for a registry's form for reporting malware.
std::string abuse_report(const PackageReport& full);

}  // namespace pkgward
