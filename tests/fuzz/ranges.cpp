// Versions and ranges of both ecosystems. The lines are a range and three versions.

#include <cstdlib>

#include "tests/fuzz/fuzz.h"
#include "tools/base/npm_range.h"
#include "tools/base/version.h"

void pkgward::fuzz(std::string_view input) {
  std::vector<std::string_view> lines = split(input, '\n');
  lines.resize(4);
  const std::string_view range = lines[0], a = lines[1], b = lines[2], c = lines[3];
  const NpmRange npm(range);
  if (npm.holds(a) && !npm.is_valid()) std::abort();
  is_python_specifier(range);
  python_version_matches(a, range);
  is_python_prerelease(a);
  // Releases are sorted with this, so it must be an order.
  for (const Ecosystem ecosystem : {Ecosystem::kNpm, Ecosystem::kPypi}) {
    const auto order = [&](std::string_view one, std::string_view other) {
      return compare_versions(ecosystem, one, other);
    };
    if (order(a, a) != 0 || order(a, b) != (0 <=> order(b, a))) std::abort();
    if (order(a, b) <= 0 && order(b, c) <= 0 && order(a, c) > 0) std::abort();
  }
}
