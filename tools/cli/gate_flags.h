#pragma once

#include <string>
#include <vector>

#include "tools/cli/command.h"
#include "tools/cli/progress_bar.h"
#include "tools/gate/gate.h"

namespace pkgward {

// The flags of every command that fetches and judges. Keep the object in the action's closure.
class GateFlags {
 public:
  void add_to(Command& command);
  // Progress goes to `bar`, which must outlive the gate, and warnings to standard error.
  GateOptions options(ProgressBar& bar) const;
  // With --fail-on applied. Throws Error for a faulty file. Pass `inside_package` if the current folder belongs to a
  // scanned package: its pkgward.toml is then ignored, unless --policy names it.
  Policy policy(bool inside_package = false) const;
  // The policy in this file, or the defaults if it is empty; with --fail-on applied.
  Policy policy_in(const std::string& file) const;
  bool names_policy() const { return !policy_.empty(); }
  // The file that policy() reads, or would read if it existed.
  std::string policy_path() const;
  const std::string& store() const { return options_.store; }

 private:
  GateOptions options_;
  std::string policy_;
  std::string fail_on_;
  std::vector<std::string> osv_;
  uint64_t retries_ = options_.retries;
  uint64_t timeout_ = options_.timeout_seconds;
};

// Reads those that are named, or else those in the current folder. Throws Error if there is none.
std::vector<Lockfile> project_lockfiles(const std::vector<std::string>& named);
// Prints "pkgward: TEXT" on standard error.
void print_warning(std::string_view text);

}  // namespace pkgward
