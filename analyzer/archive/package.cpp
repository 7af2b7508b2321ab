#include "analyzer/archive/package.h"

#include <algorithm>

namespace pkgward {

const File* Package::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(files, path, std::less<>(), &File::path);
  return found != files.end() && found->path == path ? &*found : nullptr;
}

Package make_package(PackageForm form, Ecosystem ecosystem, std::vector<File> files) {
  std::ranges::reverse(files);
  std::ranges::stable_sort(files, {}, &File::path);
  files.erase(std::ranges::unique(files, {}, &File::path).begin(), files.end());
  return {.form = form, .ecosystem = ecosystem, .files = std::move(files)};
}

}  // namespace pkgward
