#include "analyzer/frontend/skim.h"

#include "analyzer/frontend/javascript/outline.h"

namespace pkgward {

std::vector<std::pair<uint32_t, uint32_t>> comment_ranges(Language language, std::string_view source) {
  switch (language) {
    case Language::kJavaScript:
      return frontend::js::comments_of(source);
    default:
      return {};
  }
}

}  // namespace pkgward
