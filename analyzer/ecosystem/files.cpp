#include "analyzer/ecosystem/files.h"

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr auto kMaintainerNames = std::to_array<std::string_view>(
    {"__tests__", "bench",    "benchmark", "benchmarks", "conftest",  "demo",      "demos",    "doc",
     "docs",      "example",  "examples",  "fabfile",    "fixtures",  "gruntfile", "gulpfile", "noxfile",
     "release",   "runtests", "samples",   "script",     "scripts",   "setup",     "spec",     "tasks",
     "test",      "testing",  "tests",     "tools",      "versioneer"});

}  // namespace

std::span<const File> files_with_prefix(const Package& package, std::string_view prefix) {
  const auto first = std::ranges::lower_bound(package.files, prefix, std::less<>(), &File::path);
  return {first, std::partition_point(first, package.files.end(),
                                      [&](const File& file) { return file.path.starts_with(prefix); })};
}

std::span<const File> files_in(const Package& package, std::string_view folder) {
  return files_with_prefix(package, folder.empty() ? "" : std::string(folder) + "/");
}

std::string_view path_below(std::string_view folder, std::string_view path) {
  return folder.empty() ? path : path.substr(folder.size() + 1);
}

std::string_view first_part(std::string_view path) { return path.substr(0, path.find('/')); }

bool is_for_maintainers(std::string_view path) {
  const std::string_view top = first_part(path);
  const std::string_view name = basename_of(path);
  return top.starts_with('.') || top.starts_with("test_") || contains(name, ".test.") || contains(name, ".spec.") ||
         contains(name, ".config.") || contains(path, "/__tests__/") ||
         std::ranges::count(kMaintainerNames, lowercase(top.substr(0, top.find('.')))) != 0;
}

}  // namespace pkgward
