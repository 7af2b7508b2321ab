#pragma once

#include <span>
#include <string_view>

#include "analyzer/archive/package.h"

namespace pkgward {

// Every file at any depth below `folder`, found by binary search.
std::span<const File> files_in(const Package& package, std::string_view folder);
// The files whose paths start with `prefix`.
std::span<const File> files_with_prefix(const Package& package, std::string_view prefix);
// `path`, which lies below `folder`, without that folder.
std::string_view path_below(std::string_view folder, std::string_view path);
std::string_view first_part(std::string_view path);

// Whether the path is, by convention, for maintainers: tests, examples, documentation and build tools. This only
// decides what users are expected to load unprompted. Such a file is still followed from any code that loads it.
bool is_for_maintainers(std::string_view path);

}  // namespace pkgward
