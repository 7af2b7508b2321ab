#include "tools/policy/policy.h"

#include "tests/fuzz/fuzz.h"

void pkgward::fuzz(std::string_view input) {
  PackageReport report{.name = "demo", .version = "1.0.0", .findings = {{.rule = "a.b", .verdict = Verdict::kReview}}};
  parse_policy(input, "pkgward.toml").apply(report);
}
