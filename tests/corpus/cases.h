#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "tests/txtar/txtar.h"

namespace pkgward {

struct Case {
  std::string name;  // unique, and usable as a test's name
  std::string file;
  Txtar package;
  std::string rule;  // the rule that it is an example of, if any
  bool hit = false;  // whether that rule must report it, or must not
};

// GoogleTest shows this for a failed case.
inline std::ostream& operator<<(std::ostream& out, const Case& example) { return out << example.file; }

// One .cases file.
struct RuleExamples {
  std::string rule;
  bool exempt = false;  // it says why text cannot express a hit
  std::vector<Case> cases;
};

// Every *.txtar below the folder.
std::vector<Case> read_corpus(const std::filesystem::path& folder);
// Every *.cases below the folder.
std::vector<RuleExamples> read_rule_examples(const std::filesystem::path& folder);

}  // namespace pkgward
