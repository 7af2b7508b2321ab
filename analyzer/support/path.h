#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// Lexical operations on slash-separated paths inside a package. None touches the disk.

// Drops "." and empty parts and resolves "..", keeping those that climb above the start. The root itself is "".
std::string normalize_path(std::string_view path);
std::string join_path(std::string_view folder, std::string_view path);
std::string_view folder_of(std::string_view path);
std::string_view basename_of(std::string_view path);
// With its dot, or empty.
std::string_view extension_of(std::string_view path);

}  // namespace pkgward
