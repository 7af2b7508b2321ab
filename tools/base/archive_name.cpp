#include "tools/base/archive_name.h"

#include "analyzer/support/text.h"

namespace pkgward {

std::string_view pip_archive_ending(std::string_view name) {
  const std::string lower = lowercase(name);
  for (const std::string_view ending : {".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz", ".tar.xz",
                                        ".txz", ".tar.lz", ".tlz", ".tar.lzma"}) {
    if (lower.ends_with(ending)) return ending;
  }
  return {};
}

bool is_archive_name(std::string_view name) {
  // npm's endings are among pip's, and uv has one more.
  return !pip_archive_ending(name).empty() || lowercase(name).ends_with(".tar.zst");
}

}  // namespace pkgward
