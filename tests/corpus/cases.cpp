#include "tests/corpus/cases.h"

#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_ending(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string text_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::string(without_bom(text.str()));
}

std::string dotted_name(const fs::path& path, const fs::path& folder) {
  return replace_all(path.lexically_relative(folder).replace_extension().string(), "/", ".");
}

std::string test_name(std::string words) {
  RE2::GlobalReplace(&words, R"(\W+)", "_");
  return words;
}

RuleExamples read_cases_file(const fs::path& path, const std::string& rule) {
  RuleExamples examples{.rule = rule};
  std::vector<std::string> bodies(1);  // the first is what stands before any case
  std::istringstream lines(text_of(path));
  for (std::string line, kind, title; std::getline(lines, line);) {
    if (RE2::FullMatch(line, R"(=== (hit|miss)\b(.*?)\s*)", &kind, &title)) {
      examples.cases.push_back({.name = test_name(join(std::array{rule, kind, title}, " ")),
                                .file = path.string(),
                                .rule = rule,
                                .hit = kind == "hit"});
      bodies.emplace_back();
    } else {
      bodies.back() += line + "\n";
    }
  }
  examples.exempt = !parse_txtar(bodies[0]).header("exempt").empty();
  for (size_t i = 0; i < examples.cases.size(); ++i) {
    Case& example = examples.cases[i];
    example.package = parse_txtar(bodies[i + 1]);
    if (const std::string named = example.package.header("rule"); !named.empty()) example.rule = named;
  }
  return examples;
}

}  // namespace

std::vector<Case> read_corpus(const fs::path& folder) {
  std::vector<Case> cases;
  for (const fs::path& path : files_ending(folder, ".txtar")) {
    cases.push_back(
        {.name = test_name(dotted_name(path, folder)), .file = path.string(), .package = parse_txtar(text_of(path))});
  }
  return cases;
}

std::vector<RuleExamples> read_rule_examples(const fs::path& folder) {
  std::vector<RuleExamples> examples;
  for (const fs::path& path : files_ending(folder, ".cases")) {
    examples.push_back(read_cases_file(path, dotted_name(path, folder)));
  }
  return examples;
}

}  // namespace pkgward
