// The word index and the skimmers, which read a file's bytes before any parser does.

#include "analyzer/slice/index.h"

#include <algorithm>
#include <cstdlib>

#include "analyzer/ecosystem/resolver.h"
#include "analyzer/frontend/skim.h"
#include "tests/fuzz/fuzz.h"

namespace pkgward {

std::span<const EmbeddedFile> embedded_rules();

void fuzz(std::string_view input) {
  static const Models models({embedded_rules().begin(), embedded_rules().end()}, false);
  const File file = files_of_input(input)[0];
  const Family family = file.path.ends_with(".py")   ? Family::kPython
                        : file.path.ends_with(".sh") ? Family::kShell
                                                     : Family::kJavaScript;
  Indexes indexes(models);
  const FileIndex& index = indexes.of(file, family);
  // All of these are searched by bisection.
  for (const std::vector<uint32_t>& offsets : {index.sinks, index.file_sinks, index.sources}) {
    if (!std::ranges::is_sorted(offsets) || (!offsets.empty() && offsets.back() > file.size)) std::abort();
  }
  uint32_t reached = 0;
  for (const auto& [begin, end] : inert_ranges(language_of(file).value_or(Language::kShell), file.content)) {
    if (begin < reached || end < begin || end > file.size) std::abort();
    reached = end;
  }
}

}  // namespace pkgward
