#include "analyzer/frontend/frontend.h"

#include "analyzer/frontend/javascript/unit.h"
#include "analyzer/support/error.h"

namespace pkgward {

std::unique_ptr<ir::Unit> lower(Language language, std::string_view source, SymbolTable& symbols,
                                const LoweringOptions& options) {
  switch (language) {
    case Language::kJavaScript:
    case Language::kTypeScript:
      return frontend::lower_javascript(language, source, symbols, options);
    default:
      throw Error("there is no front end for {}", name_of(language));
  }
}

}  // namespace pkgward
