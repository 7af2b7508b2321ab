#pragma once

#include "analyzer/explore/runner.h"

namespace pkgward {

// Decides which files run, and in which phase: the entry points, every module that the package publishes, what users
// might call, and then the rest.
class Explorer {
 public:
  Explorer(const Package& package, const Models& models, const Limits& limits, const Precision& precision,
           bool thorough);

  // The facts borrow text from the explorer.
  Facts explore(const Manifest& manifest);
  // Only what runs at install and start-up, and with `imports` the top level of the published modules.
  Facts explore_entries(const Manifest& manifest, bool imports);
  void mark_conditions() { machine_.control.mark_conditions(); }

 private:
  void note_commands(const Manifest& manifest);
  bool is_command(std::string_view path) const;
  void run_entries(const Manifest& manifest, Phase phase);
  void load(const File& file, Phase phase, Certainty certainty, std::string note);
  void load_published();
  void load_usable();
  void load_mentioned(const File& file, Site site);
  void load_mentioned();
  void load_unreached();
  // The functions that these modules hold, through records, classes and lists.
  FlatSet<const Object*> visit_exports(std::span<Module* const> modules, bool enlists);
  void mark_subcommands(std::span<Module* const> entry_modules);

  const Package& package_;
  bool thorough_;
  Resolver resolver_;
  Indexes indexes_;
  Machine machine_;
  World world_;
  Runner runner_;
  FlatSet<const File*> programs_;  // that the stubs among the commands load
  TextSet commands_;               // the files that users run
};

}  // namespace pkgward
