#pragma once

#include <array>
#include <string>
#include <vector>

#include "tools/cli/command.h"
#include "tools/scan/scanner.h"

namespace pkgward {

// Reads a positive number, or a size such as 512M. Throws Error, naming the flag, for other text.
uint64_t parse_limit(std::string_view flag, std::string_view text, bool in_bytes);

// The flags that every scanning command shares. Keep the object in the action's closure.
class AnalysisFlags {
 public:
  // Forces thorough analysis. Call it before add_to, which then leaves out the --thorough flag.
  void always_thorough() { thorough_ = true; }
  void add_to(Command& command);
  // Only --rules, for a command that reads no package.
  void add_rules_to(Command& command);
  // Reads the --rules folders. Throws Error for one that cannot be read, or for a bad limit.
  AnalyzerOptions options() const;
  std::vector<RuleFile> user_rules() const;
  const std::vector<std::string>& rule_folders() const { return rule_folders_; }
  unsigned jobs() const;

 private:
  uint64_t jobs_ = 0;
  bool thorough_ = false;
  std::vector<std::string> rule_folders_;
  std::array<std::string, kLimitFlags.size()> limits_;
};

// Construct it first in a command's action: the Scanner forks, so no thread may be running and no credential read yet.
struct Analysis {
  explicit Analysis(const AnalysisFlags& flags) : analyzer(flags.options()), scanner(analyzer, flags.jobs()) {}

  Analyzer analyzer;
  Scanner scanner;
};

}  // namespace pkgward
