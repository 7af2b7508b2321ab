#pragma once

#include <span>
#include <string_view>

namespace pkgward {

// A text file compiled into the program by pkgward_embed in CMake.
struct EmbeddedFile {
  std::string_view path;
  std::string_view content;
};

}  // namespace pkgward
