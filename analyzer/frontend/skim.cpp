#include "analyzer/frontend/skim.h"

#include "analyzer/frontend/javascript/outline.h"
#include "analyzer/frontend/python/skimmer.h"

namespace pkgward {

std::vector<std::pair<uint32_t, uint32_t>> comment_ranges(Language language, std::string_view source, bool with_texts) {
  switch (language) {
    case Language::kJavaScript:
      return frontend::js::comments_of(source, with_texts);
    case Language::kPython:
      return frontend::python::comments_and_docstrings(source, with_texts);
    default:
      return {};
  }
}

}  // namespace pkgward
