#include "analyzer/ecosystem/component.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

std::optional<std::string> scripts_of_component(const File& file) {
  static const RE2 markup(R"(^\s*(?:<[a-zA-Z]|---\r?\n))", RE2::Latin1);
  static const RE2 front_matter(R"((?s)^\s*---(.*?)\n---)", RE2::Latin1);
  static const RE2 up_to_end_tag(R"((?is)(.*?)</script\s*>)", RE2::Latin1);
  static const RE2 after_start_tag(R"((?is)<script(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?>(.*))", RE2::Latin1);
  const std::string_view extension = extension_of(file.path);
  if (extension != ".vue" && extension != ".svelte" && extension != ".astro") return std::nullopt;
  const std::string_view source = without_bom(file.content);
  re2::StringPiece text(source.data(), source.size());
  if (!RE2::PartialMatch(text, markup)) return std::nullopt;
  std::string scripts(file.content.size(), ' ');
  const auto keep = [&](re2::StringPiece code) {
    const auto end = std::ranges::copy(code, scripts.begin() + (code.data() - file.content.data())).out;
    // A script may end in a comment or lack its last semicolon.
    std::ranges::copy(std::string_view("\n;"), end);
  };
  re2::StringPiece code;
  if (RE2::Consume(&text, front_matter, &code)) keep(code);
  // The end comes first, so that the search for a start never passes over the same text twice.
  for (re2::StringPiece element; RE2::Consume(&text, up_to_end_tag, &element);) {
    if (RE2::PartialMatch(element, after_start_tag, &code)) keep(code);
  }
  return scripts;
}

}  // namespace pkgward
