#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "analyzer/verdict/package_report.h"
#include "analyzer/verdict/rule_info.h"
#include "tools/cases/txtar.h"

namespace pkgward {

struct Case {
  std::string name;  // unique, and usable as a test's name
  std::string file;
  size_t line = 1;
  Txtar package;
  std::string rule;  // the rule that it is an example of, if any
  bool hit = false;  // whether that rule must report it, or must not
};

// GoogleTest shows this for a failed case.
inline std::ostream& operator<<(std::ostream& out, const Case& example) { return out << example.file; }

// One .cases file.
struct RuleExamples {
  std::string rule;
  bool exempt = false;  // its header says why no text case can trigger the rule
  std::vector<Case> cases;
};

// Every *.txtar below the folder.
std::vector<Case> read_corpus(const std::filesystem::path& folder);
// Every *.cases below the folder.
std::vector<RuleExamples> read_rule_examples(const std::filesystem::path& folder);

// How the report on a case differs from what the case expects.
std::vector<std::string> faults_in(const PackageReport& report, const Case& example,
                                   const std::vector<RuleInfo>& rules);

}  // namespace pkgward
