#include "tools/sandbox/posix.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <thread>
#include <vector>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kScratchPattern = ".pkgward-XXXXXX";

// Empty unless the folder is this user's own, still there, and in use by nobody.
Descriptor claim_folder(const fs::path& path) {
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  const bool claimed = folder && flock(folder.get(), LOCK_EX | LOCK_NB) == 0 && fstat(folder.get(), &status) == 0 &&
                       status.st_uid == geteuid() && status.st_nlink > 0;
  return claimed ? std::move(folder) : Descriptor();
}

// The marker is made only once the folder is locked, so a sweep removes neither a new folder nor a user's lookalike.
fs::path scratch_mark(const fs::path& folder) { return folder / ".scratch"; }

void remove_abandoned_scratch(const fs::path& parent) {
  std::error_code ignored;
  for (fs::directory_iterator item(parent, ignored), end; item != end; item.increment(ignored)) {
    const std::string name = item->path().filename();
    if (name.size() != kScratchPattern.size() || !name.starts_with(".pkgward-")) continue;
    if (!fs::exists(scratch_mark(item->path()), ignored)) continue;
    if (const Descriptor claim = claim_folder(item->path())) remove_tree(item->path());
  }
}

// Removes the parts of a large tree in parallel, since removal waits on the disk. What fails is left for the caller.
void remove_parts(const fs::path& root) {
  constexpr size_t kEnoughParts = 200;
  constexpr int kRemovers = 8;
  std::deque<fs::path> parts = {root};
  std::error_code ignored;
  for (; !parts.empty() && parts.size() < kEnoughParts; parts.pop_front()) {
    if (!fs::is_directory(fs::symlink_status(parts.front(), ignored))) continue;
    for (fs::directory_iterator item(parts.front(), ignored), end; item != end; item.increment(ignored))
      parts.push_back(item->path());
  }
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> removers;
  for (int count = 0; count < kRemovers && !parts.empty(); ++count) {
    removers.emplace_back([&] {
      std::error_code left;
      for (size_t index = next++; index < parts.size(); index = next++) fs::remove_all(parts[index], left);
    });
  }
}

}  // namespace

int checked(long result, std::string_view action) {
  if (result < 0) throw Error("cannot {}: {}", action, std::strerror(errno));
  return static_cast<int>(result);
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

Descriptor memory_file(std::string_view bytes) {
  Descriptor file(checked(memfd_create("pkgward", MFD_CLOEXEC), "make a file in memory"));
  checked(pwrite(file.get(), bytes.data(), bytes.size(), 0), "write a file in memory");
  return file;
}

std::optional<fs::path> find_program(const std::string& name, bool in_environments_too) {
  const char* search = std::getenv("PATH");
  for (const std::string_view folder : split(search != nullptr ? search : "/usr/bin", ':')) {
    if (!folder.starts_with('/') || contains(folder, "node_modules/.bin")) continue;
    const fs::path program = fs::path(folder) / name;
    std::error_code unreadable;
    if (!in_environments_too && fs::exists(fs::path(folder) / "../pyvenv.cfg", unreadable)) continue;
    if (fs::is_regular_file(program, unreadable) && access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  remove_abandoned_scratch(parent);
  std::string name = fs::absolute(parent) / kScratchPattern;
  checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "make a folder in " + parent.string());
  root_ = name;
  lock_ = claim_folder(root_);
  path_ = root_ / "in";
  fs::create_directory(path_);
  // Without file locks a live folder looks abandoned, so it gets no marker and is never swept.
  if (lock_) fs::create_directory(scratch_mark(root_));
}

ScratchFolder::~ScratchFolder() {
  // The marker is removed last, so that a later sweep can finish an interrupted removal.
  remove_tree(path_);
  remove_tree(root_);
}

void remove_tree(const fs::path& root) {
  remove_parts(root);
  std::error_code ignored;
  fs::remove_all(root, ignored);
  if (!ignored) return;
  const auto open_up = [&](const fs::path& path) {
    if (fs::is_directory(fs::symlink_status(path, ignored))) {
      fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
    }
  };
  if (fs::is_directory(fs::symlink_status(root, ignored))) {
    open_up(root);
    for (fs::recursive_directory_iterator item(root, ignored), end; item != end; item.increment(ignored)) {
      open_up(item->path());
    }
  }
  fs::remove_all(root, ignored);
}

}  // namespace pkgward
