#include "analyzer/report/file_changes.h"

#include <map>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

const ListedFile* listed_file(const PackageReport& report, const std::string& path) {
  const auto found = std::ranges::lower_bound(report.files, path, {}, &ListedFile::path);
  return found != report.files.end() && found->path == path ? &*found : nullptr;
}

// A wheel's metadata lies in a folder that is named after the version.
std::string lasting_path(const std::string& path, const PackageReport& report) {
  const std::string top = path.substr(0, path.find('/'));
  const bool is_versioned = !report.version.empty() && (top.ends_with(".dist-info") || top.ends_with(".data"));
  return is_versioned ? replace_all(top, report.version, "") + path.substr(top.size()) : path;
}

}  // namespace

std::vector<FileChange> diff_files(const PackageReport& old, const PackageReport& now) {
  std::vector<FileChange> changes;
  if (old.files.empty() || now.files.empty() || old.sha256 == now.sha256) return changes;
  std::map<std::string, const ListedFile*> left;
  for (const ListedFile& file : old.files) left.emplace(lasting_path(file.path, old), &file);
  for (const ListedFile& file : now.files) {
    const auto earlier = left.extract(lasting_path(file.path, now));
    if (!earlier) {
      changes.push_back({FileState::kAdded, file});
    } else if (file.sha256.empty() || file.sha256 != earlier.mapped()->sha256) {
      changes.push_back({FileState::kChanged, file});
    }
  }
  for (const auto& [path, file] : left) changes.push_back({FileState::kRemoved, *file});
  std::ranges::stable_sort(changes, {},
                           [](const FileChange& change) { return std::pair(!change.file.native, change.state); });
  return changes;
}

bool is_same_file(const PackageReport& old, const PackageReport& now, const std::string& path) {
  const ListedFile* before = listed_file(old, path);
  const ListedFile* after = listed_file(now, path);
  return before != nullptr && after != nullptr && !after->sha256.empty() && before->sha256 == after->sha256;
}

}  // namespace pkgward
