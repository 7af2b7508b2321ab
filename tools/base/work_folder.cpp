#include "tools/base/work_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>
#include <fstream>

#include "analyzer/support/error.h"

namespace pkgward {
namespace {

constexpr std::string_view kWorkFolderPrefix = "pkgward-work-";

}  // namespace

bool claim(const Descriptor& made) {
  struct stat status {};
  // A failure is ignored: where the file system has no locks, a sweep cannot lock the file either, and leaves it.
  TEMP_FAILURE_RETRY(flock(made.get(), LOCK_EX));
  return fstat(made.get(), &status) == 0 && status.st_nlink > 0;
}

void remove_abandoned(const std::filesystem::path& folder, std::string_view prefix) {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    if (!entry->path().filename().native().starts_with(prefix)) continue;
    const Descriptor opened(open(entry->path().c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    if (opened && fstat(opened.get(), &status) == 0 && status.st_uid == geteuid() &&
        flock(opened.get(), LOCK_EX | LOCK_NB) == 0) {
      std::filesystem::remove_all(entry->path(), failure);
    }
  }
}

WorkFolder::WorkFolder() {
  constexpr int kMostAttempts = 10;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    std::string name = absolute(std::filesystem::temp_directory_path()) / fmt::format("{}XXXXXX", kWorkFolderPrefix);
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot make {}: {}", name, std::strerror(errno));
    path_ = name;
    lock_ = Descriptor(open(name.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY));
    if (lock_ && claim(lock_)) return;
  }
  throw Error("cannot open {}: {}", path_.string(), std::strerror(errno));
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path WorkFolder::write(const std::filesystem::path& name, std::string_view content) const {
  std::filesystem::path file = path_ / name;
  create_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << content).flush()) {
    throw Error("cannot write {}: {}", file.string(), std::strerror(errno));
  }
  return file;
}

void WorkFolder::sweep() {
  std::error_code missing;
  remove_abandoned(std::filesystem::temp_directory_path(missing), kWorkFolderPrefix);
}

}  // namespace pkgward
