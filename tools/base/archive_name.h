#pragma once

#include <string_view>

namespace pkgward {

// Such as ".tar.gz", in lower case. Empty unless pip takes the name for an archive's.
std::string_view pip_archive_ending(std::string_view name);
// Whether some client takes the name for an archive's.
bool is_archive_name(std::string_view name);

}  // namespace pkgward
