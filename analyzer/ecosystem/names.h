#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// In lower case, with each run of "-", "_" and "." as one "-": how Python compares project names.
std::string canonical_name(std::string_view name);

// Whether one name is a likely typo of the other: one letter added, dropped, changed or swapped with its neighbour, or
// other separators. False for short names and numbered series, which are often that close by chance.
bool names_look_alike(std::string_view one, std::string_view other);

}  // namespace pkgward
