#include "tools/install/staging.h"

#include <fcntl.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "analyzer/support/error.h"
#include "tools/sandbox/interrupt.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

// Exchanges two paths in one step, or moves the one that exists. Doing it twice undoes it.
bool swap_paths(const fs::path& one, const fs::path& other) {
  const auto rename = [](const fs::path& from, const fs::path& to, unsigned flags) {
    return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0;
  };
  if (!fs::exists(fs::symlink_status(other))) return rename(one, other, 0);
  if (!fs::exists(fs::symlink_status(one))) return rename(other, one, 0);
  return rename(one, other, RENAME_EXCHANGE);
}

// ".." is allowed only at the start: after a name it could climb from wherever another link leads.
bool link_stays_within(const fs::path& link, const fs::path& tree) {
  const fs::path target = fs::read_symlink(link);
  bool climbing = target.is_relative();
  for (const fs::path& part : target) {
    if (part == ".." && !climbing) return false;
    climbing = climbing && (part == ".." || part == ".");
  }
  if (target.is_absolute())
    return is_within(target, "/usr") && fs::is_regular_file(target) && access(target.c_str(), X_OK) == 0;
  return is_within(link.parent_path() / target, tree);
}

}  // namespace

fs::path Staging::of(const fs::path& real) const {
  return scratch_.path() / "tree" / real.lexically_normal().relative_path();
}

fs::path Staging::work(const fs::path& name) const {
  fs::path folder = scratch_.path() / "work" / name;
  fs::create_directories(folder);
  return folder;
}

void Staging::commit(const std::vector<fs::path>& folders) const {
  stop_if_interrupted();
  for (const fs::path& folder : folders) fs::create_directories(of(folder));
  for (size_t done = 0; done < folders.size(); ++done) {
    if (swap_paths(of(folders[done]), folders[done])) continue;
    const std::string cause = std::strerror(errno);
    for (size_t index = 0; index < done; ++index) swap_paths(of(folders[index]), folders[index]);
    throw Error("cannot replace {} in one step ({}): move it away, then install again", folders[done].string(), cause);
  }
}

void write_whole_file(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes).flush()) throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
}

void copy_into_place(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::skip_existing);
}

void check_plain_files(const fs::path& folder, const fs::path& tree) {
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(folder)) {
    const std::string name = item.path().lexically_relative(folder);
    if (fs::is_other(item.symlink_status())) throw Error("{} is a socket, pipe or device", name);
    if (item.is_symlink() && !link_stays_within(item.path(), tree)) {
      throw Error("{} is a link to {}, outside the installed packages", name, fs::read_symlink(item).string());
    }
  }
}

}  // namespace pkgward
