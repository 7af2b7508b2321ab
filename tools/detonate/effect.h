#pragma once

#include <set>
#include <string>

#include "analyzer/support/terms.h"

namespace pkgward {

enum class Actor : uint8_t {
  kPackage,
  kDependency,  // in the package's own process
  kTool,        // a program that is not the package's, or a build backend
};
template <>
inline constexpr auto kTermNames<Actor> = std::to_array<std::string_view>({"package", "dependency", "tool"});

// Something that a run was seen to do. Kind and subject are as in a Behaviour, and hold raw package text.
struct Effect {
  std::string kind;
  std::string subject;
  Phase phase = Phase::kInstall;
  Actor by = Actor::kPackage;
  bool failed = false;
  std::string detail;
  std::set<std::string> decoys;  // those whose marks it sent
  // The subject without random names, long numbers and URL queries, by which effects of different runs are matched.
  std::string shape;
  bool predicted = false;
  bool vague = false;  // the prediction has the kind, but says nothing of the subject
};

}  // namespace pkgward
