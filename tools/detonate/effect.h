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
  std::set<std::string> decoys;  // those that it carried out
  // What stays the same in another run: the subject, less chance, queries and the machine's names.
  std::string shape;
  bool predicted = false;
  bool vague = false;  // the prediction has the kind, but says nothing of the subject
};

}  // namespace pkgward
