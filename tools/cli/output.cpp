#include "tools/cli/output.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "analyzer/support/error.h"

namespace pkgward {

void write_output(std::string_view text, const std::string& path) {
  std::ofstream file;
  if (!path.empty()) file.open(path, std::ios::binary);
  std::ostream& out = path.empty() ? std::cout : file;
  if (!(out << text << std::flush))
    throw Error("cannot write {}: {}", path.empty() ? "the output" : path, std::strerror(errno));
}

}  // namespace pkgward
