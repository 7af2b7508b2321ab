#include "analyzer/explore/makefile.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "analyzer/frontend/frontend.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"
#include "analyzer/support/words.h"

namespace pkgward {
namespace {

std::string in_shell_syntax(std::string text) {
  static const RE2 variable(R"((^|[^$])\$\((\w+)\))", RE2::Latin1);
  // Twice, since neighbours share a byte.
  for (int round = 0; round < 2; ++round) RE2::GlobalReplace(&text, variable, R"(\1${\2})");
  return replace_all(replace_all(text, "$(shell ", "$("), "$$", "$");
}

}  // namespace

std::string default_lines_of_makefile(std::string_view text, const Mentions& mentions) {
  static const RE2 rule(R"(^([\w.-]+) *:(?:[^=]|$))", RE2::Latin1);
  static const RE2 comments(R"((?m)^\.PHONY.*|#.*)", RE2::Latin1);
  std::string plain(text);
  RE2::GlobalReplace(&plain, comments, "");
  TextMap<size_t> uses;
  for_each_word(plain, [&](size_t begin, size_t end) { return ++uses[plain.substr(begin, end - begin)] > 0; });
  std::string kept;
  bool is_first = true;
  bool is_reached = true;
  for (const std::string_view line : split(plain, '\n')) {
    if (std::string target; RE2::PartialMatch({line.data(), line.size()}, rule, &target)) {
      const auto is_used = [&](std::string_view word) { return uses[std::string(word)] != 1; };
      is_reached = std::exchange(is_first, false) || target == "install" || mentions.has(target) ||
                   std::ranges::all_of(split(target, '-'), is_used);
    } else if (!line.starts_with('\t') && !line.empty()) {
      is_reached = true;
    }
    if (is_reached) kept.append(line).append("\n");
  }
  return kept;
}

std::string script_of_makefile(std::string_view text) {
  static const RE2 assignment(R"(^(?:export +)?(\w+) *[:?]*= *(.*))", RE2::Latin1);
  static const RE2 recipe(R"(^\t[@+ \t-]*(.+))", RE2::Latin1);
  std::string variables;
  std::string commands;
  const std::string joined = replace_all(replace_all(text, "\r", ""), "\\\n", " ");
  for (const std::string_view line : split(joined, '\n')) {
    const re2::StringPiece piece(line.data(), line.size());
    std::string name;
    std::string rest;
    const bool is_command = RE2::PartialMatch(piece, recipe, &rest);
    if (!is_command && !RE2::PartialMatch(piece, assignment, &name, &rest)) continue;
    rest = in_shell_syntax(std::move(rest));
    // Each command has a shell of its own, and sees the variables that are set below it too.
    const std::string code = is_command ? fmt::format("( {} )\n", rest) : fmt::format("{}=\"{}\"\n", name, rest);
    if (is_faultless(Language::kShell, code)) (is_command ? commands : variables) += code;
  }
  return variables + commands;
}

}  // namespace pkgward
