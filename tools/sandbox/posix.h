#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tools/base/descriptor.h"

namespace pkgward {

// Returns `result`, or throws Error with errno's text if it is negative. `action` continues "cannot ...".
int checked(long result, std::string_view action);

struct Pipe {
  Pipe();
  Descriptor reader;
  Descriptor writer;
};

// An unnamed file that holds `bytes`, ready to be read from its start.
Descriptor memory_file(std::string_view bytes);

// Searches the absolute folders of PATH. Skips node_modules/.bin and, by default, virtual environments.
std::optional<std::filesystem::path> find_program(const std::string& name, bool in_environments_too = false);

// A private folder under `parent` that is removed with the object. Making one also removes those that a killed process
// left there.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path root_;
  std::filesystem::path path_;
  Descriptor lock_;  // tells other processes that it is in use
};

// Removes a tree even if a script took the permissions off its folders. Follows no link.
void remove_tree(const std::filesystem::path& root);

}  // namespace pkgward
