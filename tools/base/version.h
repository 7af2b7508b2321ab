#pragma once

#include <compare>
#include <string_view>

#include "analyzer/support/terms.h"

namespace pkgward {

// Semantic versions for npm, and PEP 440 for Python. An invalid Python version sorts before every valid one. An npm
// version is not validated: a part that is not a number counts as 0.
std::strong_ordering compare_versions(Ecosystem ecosystem, std::string_view a, std::string_view b);

// The part that a caret range fixes: 2 of 2.1.0, and 0.3 of 0.3.1.
std::string_view major_of(std::string_view version);

// Whether a version meets a PEP 440 specifier such as ">=1.2,!=1.3.*". An empty one admits all.
bool python_version_matches(std::string_view version, std::string_view specifier);
bool is_python_specifier(std::string_view text);
bool is_python_version(std::string_view text);
bool is_python_prerelease(std::string_view version);

}  // namespace pkgward
