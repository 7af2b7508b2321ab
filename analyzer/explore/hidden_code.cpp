#include "analyzer/explore/hidden_code.h"

#include <re2/re2.h>

#include "analyzer/explore/makefile.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMostDeduplicated = 16;  // since each costs a search

// As in a .pth file, a doctest, a debugger's commands or a quotation.
std::string prompted_lines(std::string_view text) {
  std::string code;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("import ") && contains(line, ";")) code.append(line).append("\n");
    for (const std::string_view prompt : {">>> ", "... ", "> ", "!"}) {
      if (trim(line).starts_with(prompt)) code.append(trim(line).substr(prompt.size())).append("\n");
    }
  }
  return code;
}

// Downloads that are piped into an interpreter, and uploads of a file.
std::vector<std::string> transfer_lines(std::string_view text) {
  static const RE2 transfer(
      R"re(((?:curl|wget) [^\n"'`()|]*://[^\n"'`()|]+\| *(?:sudo )?[\w/]*(?:sh|python3?|node)\b)re"
      R"re(|curl [^\n`()|]*(?:-T |@)[^\n`()|]*://[^\s"'`()|]+))re",
      RE2::Latin1);
  std::vector<std::string> lines;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string line; RE2::FindAndConsume(&rest, transfer, &line);) lines.push_back(line);
  return lines;
}

}  // namespace

std::vector<EntryPoint> code_within(const File& file, Ecosystem ecosystem, const Vocabulary& vocabulary,
                                    const Mentions& mentions) {
  using Kind = EntryPoint::Kind;
  if (!file.held() || file.path.ends_with(".d.ts") || file.content.find('\0') != std::string::npos) return {};
  const Language own = ecosystem == Ecosystem::kNpm ? Language::kJavaScript : Language::kPython;
  const bool is_json = file.path.ends_with(".json");
  std::vector<EntryPoint> entries;
  if (!is_json && is_faultless(own, file.content)) {
    entries.push_back({.kind = Kind::kModule, .language = own, .target = file.path});
    // A table of settings may parse by chance.
    if (contains(file.content, "(")) return entries;
  }
  if (std::string code = prompted_lines(file.content); !code.empty() && is_faultless(own, code))
    entries.push_back({.kind = Kind::kCode, .language = own, .target = std::move(code)});
  // These tell people, or a project's own tools, what to run.
  if (vocabulary.pattern("instructions-file")->matches(basename_of(file.path))) return entries;
  const bool is_makefile = lowercase(file.path).ends_with("makefile") || file.path.ends_with(".mk");
  if (!is_json && !is_makefile && entries.empty() && contains(file.content, " ") &&
      is_faultless(Language::kShell, file.content))
    entries.push_back({.kind = Kind::kProgram, .language = Language::kShell, .target = file.path});
  const std::string recipes = is_makefile ? default_lines_of_makefile(file.content, mentions) : "";
  const std::string script = script_of_makefile(recipes);
  if (!script.empty()) entries.push_back({.kind = Kind::kCode, .language = Language::kShell, .target = script});
  size_t count = 0;
  for (std::string& line : transfer_lines(is_makefile ? recipes : file.content)) {
    if (++count > kMostDeduplicated || !contains(script, line))
      entries.push_back({.kind = Kind::kCode, .language = Language::kShell, .target = std::move(line)});
  }
  return entries;
}

}  // namespace pkgward
