#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/archive/package.h"
#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

// Each target defines this. It may refuse its input with an Error; any other exception is a fault.
void fuzz(std::string_view input);

// Most inputs are files, separated by form feeds. The first line of each is its name.
inline std::vector<File> files_of_input(std::string_view input) {
  std::vector<File> files;
  for (const std::string_view part : split(input, '\f')) {
    const size_t line_end = std::min(part.find('\n'), part.size());
    const std::string path = normalize_path(part.substr(0, line_end));
    const std::string content(part.substr(std::min(line_end + 1, part.size())));
    if (!path.empty()) files.push_back({path, content, content.size()});
  }
  if (files.empty()) throw Error("no file");
  return files;
}

}  // namespace pkgward

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  pkgward::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const pkgward::Error&) {
  return 0;
}
