#pragma once

#include <cstdint>
#include <string>

#include "analyzer/support/terms.h"

namespace pkgward {

struct Location {
  std::string file;     // relative to the package's root
  uint32_t offset = 0;  // in bytes
};

// Something noticed in an archive or a manifest. It judges nothing: rules match it by kind.
struct Observation {
  std::string kind;  // such as "archive.duplicate-entry"
  Location where;
  std::string subject;  // the name, path, URL or command concerned
  std::string detail;
  Phase phase = Phase::kInstall;
};

}  // namespace pkgward
