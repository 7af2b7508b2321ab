#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "tools/sandbox/posix.h"

namespace pkgward {

// The folder in which an install is assembled. It lies beside its destination, so that committing is a rename, and it
// mirrors real paths, so that a sandbox can mount each part at its final path.
class Staging {
 public:
  explicit Staging(const std::filesystem::path& parent) : scratch_(parent) {}

  // The staged counterpart of an absolute path.
  std::filesystem::path of(const std::filesystem::path& real) const;
  // A folder for work that is never committed. It is made if it is missing.
  std::filesystem::path work(const std::filesystem::path& name) const;

  // Those of the files whose staged copy differs. Throws Error for a staged copy that is not a regular file.
  std::vector<std::filesystem::path> changed(const std::vector<std::filesystem::path>& files) const;
  // Replaces each path with its staged copy: all of them, or on a failure none. A missing copy is an empty folder.
  void commit(const std::vector<std::filesystem::path>& paths) const;
  // Takes back a commit.
  void undo(const std::vector<std::filesystem::path>& paths) const;

 private:
  ScratchFolder scratch_;
};

// These make the folders above the destination.
void write_whole_file(const std::filesystem::path& path, std::string_view bytes);
void copy_into_place(const std::filesystem::path& from, const std::filesystem::path& to);
// Copies a project's own files: not its secrets, its installed packages, or archives that a client could install.
void copy_sources(const std::filesystem::path& from, const std::filesystem::path& to);
// Makes a tree of hard links, except for the files that `copies` picks, and gives the new files' paths.
std::vector<std::filesystem::path> clone_tree(const std::filesystem::path& from, const std::filesystem::path& to,
                                              const std::function<bool(const std::filesystem::path&)>& copies);

// Throws Error if a build left something in `folder` that acts outside it: a socket, a pipe, or a link that leads
// neither into `tree` nor to a program under /usr.
void check_plain_files(const std::filesystem::path& folder, const std::filesystem::path& tree);

}  // namespace pkgward
