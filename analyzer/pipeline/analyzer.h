#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analyzer/archive/package.h"
#include "analyzer/ecosystem/manifest.h"
#include "analyzer/support/limits.h"
#include "analyzer/support/precision.h"
#include "analyzer/verdict/package_report.h"
#include "analyzer/verdict/rule_info.h"

namespace pkgward {

struct RuleFile {
  std::string path;  // below its rules folder, which makes the rule's id: "exfiltration/credential-to-network.toml"
  std::string content;
};

struct AnalyzerOptions {
  Limits limits;
  bool thorough = false;  // parse and evaluate everything, with no shortcut
  std::vector<RuleFile> user_rules;
  Precision precision;
};

// A dependency that is analysed together with the package that needs it.
struct LinkedPackage {
  std::string folder;  // for npm, where it is installed below that package: "node_modules/a/node_modules/b"
  Package package;
};

// A package in, a report out. It touches neither disk nor network, and threads may share one.
class Analyzer {
 public:
  // Throws Error, naming file and line, for a faulty rule.
  explicit Analyzer(AnalyzerOptions options = {});
  ~Analyzer();

  // Leaves `input` empty. Throws Error if the files are no package.
  PackageReport analyze(const Package& package, const Surroundings& surroundings = {}) const;
  // Follows what runs at install and start-up, and with `imports` on import too, into the dependencies. The report
  // has only needs, and the findings of chains that the package drives. It is not `complete` if a limit cut it short.
  PackageReport follow(const Package& package, const Surroundings& surroundings,
                       std::vector<LinkedPackage> dependencies, bool imports) const;
  // What runs by itself only on some machines, with every test that decides it. No verdict depends on this.
  std::vector<GuardedEffect> guarded_effects(const Package& package, const Surroundings& surroundings) const;
  // Grades what was noticed outside any archive, such as in a lock file.
  std::vector<Finding> judge(const std::vector<Observation>& observations) const;

  const AnalyzerOptions& options() const;
  const std::vector<RuleInfo>& rules() const;
  // Of all rules and models, as hex.
  const std::string& rules_digest() const;
  // Changes whenever a report could: with the analyzer's source, the rules or the options.
  const std::string& cache_key() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Loads what the analysis of Python source would read from disk. Few packages need it, so a process that gives up its
// files may skip it, and leave the rest to another if it turns out to lack it.
void prepare_for_confinement();
bool lacked_preparation();

std::string_view version();

}  // namespace pkgward
