#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "analyzer/ecosystem/resolver.h"
#include "analyzer/support/text.h"

namespace pkgward {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

using Contents = std::vector<std::pair<std::string, std::string>>;

inline Package package_with(PackageForm form, const Contents& contents) {
  std::vector<File> files;
  for (const auto& [path, content] : contents) files.push_back({path, content, content.size()});
  return make_package(form, form == PackageForm::kNpm ? Ecosystem::kNpm : Ecosystem::kPypi, std::move(files));
}
inline Package npm(const Contents& contents) { return package_with(PackageForm::kNpm, contents); }
inline Package wheel(const Contents& contents) { return package_with(PackageForm::kWheel, contents); }
inline Package sdist(const Contents& contents) { return package_with(PackageForm::kSdist, contents); }

// Each as "PHASE TARGET", then " > CALLS" and " in FOLDER" where it has them.
inline std::vector<std::string> entries_of(const Package& package, const Surroundings& surroundings = {}) {
  std::vector<std::string> lines;
  for (const EntryPoint& entry : read_manifest(package, surroundings).entry_points) {
    std::string& line = lines.emplace_back(std::string(name_of(entry.phase)) + " " + entry.target);
    if (!entry.calls.empty()) line += " > " + join(entry.calls, " ");
    if (!entry.folder.empty()) line += " in " + entry.folder;
  }
  return lines;
}

// The subjects of the observations of one kind.
inline std::vector<std::string> observed(const Package& package, const std::string& kind) {
  std::vector<std::string> subjects;
  for (const Observation& seen : read_manifest(package).observations) {
    if (seen.kind == "manifest." + kind) subjects.push_back(seen.subject);
  }
  return subjects;
}

}  // namespace pkgward
