#include "tools/base/html.h"

#include "analyzer/support/text.h"

namespace pkgward {

std::string html_text(std::string_view text) {
  return replace_all(replace_all(replace_all(printable(text), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

}  // namespace pkgward
