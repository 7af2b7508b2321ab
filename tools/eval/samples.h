#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/eval/locked_zip.h"
#include "tools/scan/scanner.h"

namespace pkgward {

// A package that is labelled hostile or honest.
struct Sample {
  bool hostile = false;
  ScanJob job;
  std::optional<LockedMember> locked;  // set when `job.path` is a password-protected zip around it
};

// What `pkgward scan` would find in the target, with each password-protected zip replaced by the packages in it.
std::vector<Sample> list_samples(const std::string& target, bool hostile, const Limits& limits);

// Never throws for a bad sample: its report has the verdict `error`.
PackageReport scan_sample(Scanner& scanner, const Sample& sample, const std::vector<std::string>& passwords);

}  // namespace pkgward
