#include "analyzer/frontend/skim.h"

#include "analyzer/frontend/javascript/outline.h"
#include "analyzer/frontend/python/skimmer.h"

namespace pkgward {

ir::Ranges inert_ranges(Language language, std::string_view source) {
  switch (language) {
    case Language::kJavaScript: {
      const std::optional<frontend::js::Outline> outline = frontend::js::skim(source);
      return outline ? outline->inert_ranges() : ir::Ranges();
    }
    case Language::kPython:
      return frontend::python::inert_ranges(source);
    default:
      return {};
  }
}

}  // namespace pkgward
