#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/archive/entry.h"
#include "analyzer/archive/oddities.h"
#include "analyzer/archive/read_budget.h"

namespace pkgward {

// What an installer takes off the front of each name.
enum class Stripping : uint8_t {
  kFirstPart,   // npm: whatever it is called, so that files at the top vanish
  kSharedRoot,  // pip, for an sdist: only a folder that holds every entry
  kNothing,     // a wheel
};

// Takes a normalised path.
bool leads_outside(std::string_view path);

class Placement {
 public:
  Placement(const ArchiveEntries& entries, Stripping stripping);

  // The normalised path that a name gets. It is empty for a name that vanishes, and may lead out of the package.
  std::string path_of(std::string_view name) const;

  // The files that unpacking writes, in its order, repeated paths included. Links are resolved in memory.
  std::vector<File> place(ArchiveEntries entries, ReadBudget& budget, Oddities& oddities) const;

 private:
  Stripping stripping_;
};

}  // namespace pkgward
