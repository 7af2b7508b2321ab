#include "tools/sandbox/posix.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {

namespace fs = std::filesystem;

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

std::optional<fs::path> find_program(const std::string& name) {
  const char* search = std::getenv("PATH");
  for (const std::string_view folder : split(search != nullptr ? search : "/usr/bin", ':')) {
    if (!folder.starts_with('/') || contains(folder, "node_modules/.bin")) continue;
    const fs::path program = fs::path(folder) / name;
    std::error_code unreadable;
    if (fs::exists(fs::path(folder) / "../pyvenv.cfg", unreadable)) continue;
    if (fs::is_regular_file(program, unreadable) && access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string name = fs::absolute(parent) / ".pkgward-XXXXXX";
  checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "make a folder in " + parent.string());
  path_ = name;
}

ScratchFolder::~ScratchFolder() { remove_tree(path_); }

void remove_tree(const fs::path& root) {
  std::error_code ignored;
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
