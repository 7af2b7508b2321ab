#include "analyzer/ecosystem/component.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

std::optional<std::string> scripts_of_component(const File& file) {
  static const RE2 markup(R"(^\s*(?:<[a-zA-Z]|---\r?\n))", RE2::Latin1);
  static const RE2 script(R"((?is)^\s*---(.*?)\n---|<script(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?>(.*?)</script\s*>)",
                          RE2::Latin1);
  const std::string_view extension = extension_of(file.path);
  if (extension != ".vue" && extension != ".svelte" && extension != ".astro") return std::nullopt;
  const std::string_view source = without_bom(file.content);
  const re2::StringPiece text(source.data(), source.size());
  if (!RE2::PartialMatch(text, markup)) return std::nullopt;
  std::string scripts(file.content.size(), ' ');
  std::array<re2::StringPiece, 3> groups;
  for (size_t at = 0; script.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
    const re2::StringPiece code = groups[groups[1].data() != nullptr ? 1 : 2];
    const auto end = std::ranges::copy(code, scripts.begin() + (code.data() - file.content.data())).out;
    // A script may end in a comment or lack its last semicolon.
    std::ranges::copy(std::string_view("\n;"), end);
    at = groups[0].end() - text.begin();
  }
  return scripts;
}

}  // namespace pkgward
