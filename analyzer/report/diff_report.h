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
  std::string archive;  // which file of the new release this is about, if it has several
};

std::string diff_text(const Diff& diff, const Palette& paint);
std::string diff_markdown(const Diff& diff);
// One line: the changes of them all, and the reports that were compared.
std::string diff_json(const std::vector<Diff>& diffs);
// The new version with only its new findings, and the verdict that those give, for the formats of `scan`.
PackageReport additions_of(const Diff& diff);
// The new version whole, with what was compared and what is new.
PackageReport with_changes(const Diff& diff);

}  // namespace pkgward
