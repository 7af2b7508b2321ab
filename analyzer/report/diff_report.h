#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/report/diff.h"
#include "analyzer/report/terminal.h"

namespace pkgward {

struct Diff {
  const PackageReport& old;
  const PackageReport& now;
  std::vector<Change> changes;
};

std::string diff_text(const Diff& diff, const Palette& paint);
std::string diff_markdown(const Diff& diff);
std::string diff_json(const Diff& diff);
// The new version with only its new findings, and the verdict that those give, for the formats of `scan`.
PackageReport additions_of(const Diff& diff);

}  // namespace pkgward
