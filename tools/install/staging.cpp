#include "tools/install/staging.h"

#include <fcntl.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "analyzer/support/error.h"
#include "tools/base/archive_name.h"
#include "tools/base/folders.h"
#include "tools/lockfile/lockfile.h"
#include "tools/sandbox/interrupt.h"
#include "tools/sandbox/project_view.h"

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

std::vector<fs::path> Staging::changed(const std::vector<fs::path>& files) const {
  std::vector<fs::path> differing;
  for (const fs::path& file : files) {
    const fs::path staged = of(file);
    if (!fs::exists(fs::symlink_status(staged))) continue;
    if (fs::weakly_canonical(staged) != staged || !fs::is_regular_file(staged))
      throw Error("the client left {} as something other than a file", file.string());
    // An edit that the user made in the meantime stays.
    const auto edited = fs::exists(file) ? fs::last_write_time(file) : fs::file_time_type::min();
    if (edited > fs::last_write_time(staged) && edited <= fs::file_time_type::clock::now()) continue;
    if (!fs::exists(file) || read_text_file(file) != read_text_file(staged)) differing.push_back(file);
  }
  return differing;
}

void Staging::commit(const std::vector<fs::path>& paths) const {
  stop_if_interrupted();
  for (const fs::path& path : paths) {
    if (fs::weakly_canonical(of(path)) != of(path)) throw Error("the client left {} behind a link", path.string());
    if (!fs::exists(of(path))) fs::create_directories(of(path));
    fs::create_directories(path.parent_path());
  }
  for (size_t done = 0; done < paths.size(); ++done) {
    if (swap_paths(of(paths[done]), paths[done])) continue;
    const std::string cause = std::strerror(errno);
    for (size_t index = 0; index < done; ++index) swap_paths(of(paths[index]), paths[index]);
    throw Error("cannot replace {} in one step ({}): move it away, then install again", paths[done].string(), cause);
  }
}

void Staging::undo(const std::vector<fs::path>& paths) const {
  for (const fs::path& path : paths) swap_paths(of(path), path);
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

void copy_sources(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  for (fs::recursive_directory_iterator item(from, fs::directory_options::skip_permission_denied), end; item != end;
       ++item) {
    const std::string name = item->path().filename();
    const fs::path copy = to / item->path().lexically_relative(from);
    if (is_secret_name(name) || is_archive_name(name) || name == "node_modules" || name.starts_with(".pkgward-") ||
        (item->is_directory() && access((item->path() / "pyvenv.cfg").c_str(), F_OK) == 0)) {
      item.disable_recursion_pending();
    } else if (item->is_symlink()) {
      // Only links that stay inside are copied, so that later writes cannot escape the staged tree.
      if (link_stays_within(item->path(), from) && !fs::exists(fs::symlink_status(copy))) fs::copy_symlink(*item, copy);
    } else if (item->is_directory()) {
      fs::create_directory(copy);
    } else if (item->is_regular_file()) {
      fs::copy_file(*item, copy, fs::copy_options::skip_existing);
    }
  }
}

std::vector<fs::path> clone_tree(const fs::path& from, const fs::path& to,
                                 const std::function<bool(const fs::path&)>& copies) {
  std::vector<fs::path> files;
  fs::create_directories(to);
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(from)) {
    const std::string copy = to.native() + item.path().native().substr(from.native().size());
    if (item.is_symlink()) {
      fs::copy_symlink(item, copy);
    } else if (item.is_directory()) {
      fs::create_directory(copy);
    } else if (item.is_regular_file()) {
      if (copies(item) || link(item.path().c_str(), copy.c_str()) != 0) fs::copy_file(item, copy);
      files.emplace_back(copy);
    }
  }
  return files;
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
