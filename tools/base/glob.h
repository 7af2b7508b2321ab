#pragma once

#include <string_view>

namespace pkgward {

// Whether a relative path matches a glob, in which * stays within one component and ** matches any number of them.
bool path_matches(std::string_view pattern, std::string_view path);

}  // namespace pkgward
