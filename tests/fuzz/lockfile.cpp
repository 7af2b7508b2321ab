#include "tools/lockfile/lockfile.h"

#include <algorithm>

#include "tests/fuzz/fuzz.h"

void pkgward::fuzz(std::string_view input) {
  const std::vector<File> files = files_of_input(input);
  read_lockfile(files[0].path, [&](const std::filesystem::path& path) {
    const auto file = std::ranges::find(files, normalize_path(path.string()), &File::path);
    if (file == files.end()) throw Error("no such file");
    return file->content;
  });
}
