#pragma once

#include "analyzer/archive/package.h"
#include "analyzer/verdict/package_report.h"

namespace pkgward {

std::vector<ListedFile> list_files(const Package& package);

}  // namespace pkgward
