#include "tools/scan/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "analyzer/archive/form.h"
#include "analyzer/archive/read_budget.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"
#include "tools/base/descriptor.h"
#include "tools/base/folders.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;

class FolderReader {
 public:
  FolderReader(const fs::path& root, const Limits& limits) : root_(fs::canonical(root)), budget_(limits) {}

  // `own_modules` is false when the packages in its node_modules are jobs of their own.
  void add_root(bool own_modules) {
    for (const std::string& name : names_in(root_)) {
      if (name != ".git" && (own_modules || name != "node_modules")) pending_.push_back({name, root_ / name});
    }
  }

  void add_member(const std::string& member) { pending_.push_back({member, root_ / member}); }

  void read_all() {
    while (!pending_.empty()) {
      const Pending next = std::move(pending_.back());
      pending_.pop_back();
      budget_.check_entries(++entries_);
      visit(next);
    }
  }

  // Covers every path and byte, even of files that are not kept in memory, because approvals are tied to the digest.
  std::string digest() {
    std::ranges::sort(digest_lines_);
    Digest digest;
    for (const std::string& line : digest_lines_) digest.update(line);
    return to_hex(digest.finish());
  }

  std::vector<File> files;
  std::vector<Observation> observations;

 private:
  struct Pending {
    std::string path;  // in the package
    fs::path place;    // on disk, with no link before its last part
    bool through_link = false;
  };

  void visit(const Pending& item) {
    fs::path place = item.place;
    const bool link = fs::is_symlink(place);
    if (link) {
      const std::string target = fs::read_symlink(place);
      digest_lines_.push_back(item.path + '\0' + 'l' + sha256_hex(target));
      std::error_code unresolved;
      place = fs::weakly_canonical(place, unresolved);
      if (unresolved) return;
      if (!is_within(place, root_)) {
        observations.push_back({"archive.link-not-followed", {item.path}, item.path, target});
        return;
      }
    }
    const fs::file_status status = fs::symlink_status(place);
    if (fs::is_regular_file(status)) read_file(item.path, place);
    // A second link to a folder on one path could be a cycle. Its files are read under their own names anyway.
    if (!fs::is_directory(status) || (link && item.through_link)) return;
    for (const std::string& name : names_in(place)) {
      pending_.push_back({item.path + '/' + name, place / name, link || item.through_link});
    }
  }

  void read_file(const std::string& path, const fs::path& place) {
    const Descriptor opened(open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    if (!opened || fstat(opened.get(), &status) != 0) throw Error("cannot open {}: {}", path, std::strerror(errno));
    const ByteSource source(opened.get());
    unpacked_ += source.size();
    budget_.check_unpacked(unpacked_, unpacked_);
    File file{path, source.copy(0, kHeadBytes), source.size()};
    const uint64_t kept = budget_.bytes_to_hold(path, file.size, file.content);
    if (kept > file.content.size()) file.content = source.copy(0, kept);
    digest_lines_.push_back(path + '\0' + 'f' + to_hex((file.held() ? ByteSource(file.content) : source).sha256()));
    files.push_back(std::move(file));
  }

  fs::path root_;
  ReadBudget budget_;
  std::vector<Pending> pending_;
  std::vector<std::string> digest_lines_;
  uint64_t entries_ = 0;
  uint64_t unpacked_ = 0;
};

}  // namespace

std::vector<std::string> names_in(const fs::path& folder) {
  std::error_code failure;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure))
    names.push_back(entry.path().filename());
  if (failure) throw Error("cannot list {}: {}", folder.string(), failure.message());
  std::ranges::sort(names);
  return names;
}

bool has_manifest(const fs::path& folder) {
  Manifests manifests;
  for (const std::string& name : names_in(folder)) manifests.notice(name);
  return manifests.any();
}

std::vector<std::string> files_below(const fs::path& root) {
  std::vector<std::string> files;
  for (std::vector<std::string> folders = {""}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const std::string& name : names_in(root / folder)) {
      std::string path = join_path(folder, name);
      (fs::is_directory(fs::symlink_status(root / path)) ? folders : files).push_back(std::move(path));
    }
  }
  std::ranges::sort(files);
  return files;
}

Package read_folder(const ScanJob& job, const Limits& limits) try {
  FolderReader reader(job.path, limits);
  if (job.members.empty()) reader.add_root(!job.modules_apart);
  for (const std::string& member : job.members) reader.add_member(member);
  reader.read_all();
  Package package = job.members.empty() ? package_of_files(std::move(reader.files), {.ecosystem = job.ecosystem})
                                        : make_package(PackageForm::kWheel, Ecosystem::kPypi, std::move(reader.files));
  package.observations = std::move(reader.observations);
  package.sha256 = reader.digest();
  return package;
} catch (const fs::filesystem_error& failure) {
  throw Error("cannot read {}: {}", failure.path1().string(), failure.code().message());
}

}  // namespace pkgward
