#pragma once

// Temporary files are locked while in use, so that a later run can remove those that a killed process left.

#include <filesystem>
#include <string>

#include "tools/base/descriptor.h"

namespace pkgward {

// Locks a file or folder that was just made. False if a sweep took it first, so that another must be made.
bool claim(const Descriptor& made);
// Removes this user's entries of `folder` whose names start with `prefix`, unless a process has claimed them.
void remove_abandoned(const std::filesystem::path& folder, std::string_view prefix);

// A private temporary folder, removed with the object.
class WorkFolder {
 public:
  WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  const std::filesystem::path& path() const { return path_; }
  // Makes the folders above it too. Returns the file's path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const;
  // Removes the folders of processes that were killed.
  static void sweep();

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace pkgward
