#pragma once

#include <map>
#include <string>

#include "tools/detonate/marks.h"

namespace pkgward {

// A developer's secrets, none of them real. Each holds a mark of its own.
struct Decoys {
  Decoys();
  // For a secret that a package asks for by a name which no decoy has.
  void add_variable(const std::string& name);

  Marks marks;
  std::map<std::string, std::string> files;  // by path, which starts with {home} or {project}
  std::map<std::string, std::string> variables;
};

}  // namespace pkgward
