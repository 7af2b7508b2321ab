#pragma once

#include <map>
#include <string>

#include "tools/detonate/marks.h"

namespace pkgward {

// Fake developer secrets. Each holds its own mark: a random string to look for in outgoing traffic.
struct Decoys {
  Decoys();
  // Adds a decoy for a secret variable that the package reads, unless there is one of that name.
  void add_variable(const std::string& name);

  Marks marks;
  std::map<std::string, std::string> files;  // by path, which starts with {home} or {project}
  std::map<std::string, std::string> variables;
};

}  // namespace pkgward
