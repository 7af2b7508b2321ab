#pragma once

#include <string>
#include <vector>

#include "tools/policy/policy.h"

namespace pkgward {

// For a command that the user is to paste.
std::string as_shell_word(std::string_view text);

// The shell command that would let a failing package pass. Empty if none would, as for an error or a denial.
// `target` is what `approve` should scan: a path, or nothing for a package that is known by name.
std::string approve_command(const PackageReport& report, const Policy& policy, const std::string& target);

// The waivers that let a package pass: one for its digest, or, without a digest, one for each failing finding.
// With `fingerprints`, one for each of those that the package has. Reason and expiry are left empty.
std::vector<Waiver> waivers_for(const PackageReport& report, const std::vector<std::string>& fingerprints);

}  // namespace pkgward
