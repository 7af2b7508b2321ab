#include <re2/re2.h>

#include <algorithm>

#include "analyzer/ecosystem/resolver.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

struct Spelling {
  std::string_view text;
  Language language;
};

constexpr auto kInterpreters = std::to_array<Spelling>({
    {"node", Language::kJavaScript},
    {"nodejs", Language::kJavaScript},
    {"bun", Language::kJavaScript},
    {"deno", Language::kJavaScript},
    {"tsx", Language::kTypeScript},
    {"ts-node", Language::kTypeScript},
    {"python", Language::kPython},
    {"pythonw", Language::kPython},
    {"pypy", Language::kPython},
    {"sh", Language::kShell},
    {"bash", Language::kShell},
    {"dash", Language::kShell},
    {"ash", Language::kShell},
    {"ksh", Language::kShell},
    {"zsh", Language::kShell},
    {"pwsh", Language::kPowerShell},
    {"powershell", Language::kPowerShell},
});
constexpr auto kExtensions = std::to_array<Spelling>({
    {".js", Language::kJavaScript},
    {".cjs", Language::kJavaScript},
    {".mjs", Language::kJavaScript},
    {".jsx", Language::kJavaScript},
    {".ts", Language::kTypeScript},
    {".cts", Language::kTypeScript},
    {".mts", Language::kTypeScript},
    {".tsx", Language::kTypeScript},
    {".py", Language::kPython},
    {".pyw", Language::kPython},
    {".sh", Language::kShell},
    {".bash", Language::kShell},
    {".zsh", Language::kShell},
    {".ps1", Language::kPowerShell},
    {".psm1", Language::kPowerShell},
    {".cmd", Language::kCmd},
    {".bat", Language::kCmd},
});

template <size_t Size>
std::optional<Language> spelled(const std::array<Spelling, Size>& spellings, std::string_view text) {
  const auto found = std::ranges::find(spellings, text, &Spelling::text);
  return found == spellings.end() ? std::nullopt : std::optional(found->language);
}

std::optional<Language> language_by_shebang(std::string_view content) {
  constexpr size_t kLongestShebang = 256;
  content = without_bom(content).substr(0, kLongestShebang);
  if (!content.starts_with("#!")) return std::nullopt;
  const std::string line = replace_all(content.substr(2, content.find_first_of("\r\n") - 2), "\t", " ");
  for (const std::string_view word : split(line, ' ')) {
    const std::string_view program = basename_of(word);
    if (auto language = spelled(kInterpreters, program.substr(0, program.find_last_not_of("0123456789.") + 1))) {
      return language;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Language> language_of(const File& file) {
  const std::string name = lowercase(basename_of(file.path));
  const std::optional<Language> by_extension = spelled(kExtensions, extension_of(name));
  if (const std::optional<Language> by_shebang = language_by_shebang(file.content)) {
    // A `node` shebang fits both JavaScript and TypeScript, so the extension decides.
    return by_shebang == Language::kJavaScript && by_extension == Language::kTypeScript ? by_extension : by_shebang;
  }
  if (name.ends_with(".d.ts") || name.ends_with(".d.cts") || name.ends_with(".d.mts")) return std::nullopt;
  return by_extension;
}

bool is_style_sheet(const File& file) {
  static const RE2 extension(R"(\.(?:css|scss|sass|less|styl)$)");
  static const RE2 opening(R"(^(?:\s|/\*(?:[^*]|\*+[^*/])*\*+/|//[\t -~]*[\r\n])*)"
                           R"((?:$|[@:*]|[.#][a-z]|(?:html|body|pre|div|a)(?:,\s*(?:html|body)| code|\.\w+)* *\{))");
  return RE2::PartialMatch(file.path, extension) && RE2::PartialMatch(std::string(without_bom(file.content)), opening);
}

}  // namespace pkgward
