#pragma once

// Packages written as text, in the format of corpus/README.md.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/archive/package.h"

namespace pkgward {

struct Txtar {
  std::map<std::string, std::string> headers;
  std::vector<File> files;  // in order, with their names as written

  // Empty if there is no such header.
  std::string header(const std::string& name) const;
};

Txtar parse_txtar(std::string_view text);

struct PackedTxtar {
  std::string name;
  std::string bytes;
};

// Packs the files into a real archive in memory. Throws Error for a missing or unknown ecosystem.
PackedTxtar pack_txtar(const Txtar& txtar);
// Packs them and reads the archive.
Package package_of_txtar(const Txtar& txtar);

}  // namespace pkgward
