#pragma once

#include "analyzer/interp/call.h"

namespace pkgward {

// Decides how much is evaluated, and keeps what must be evaluated later. `explore/` answers.
class Effort {
 public:
  virtual ~Effort() = default;

  // Runs the function with Calls::run, or gives a summary in its place.
  virtual Value call(Function& function, Call& call) = 0;
  // Whether its own text names a way to an effect.
  virtual bool names_sink(Function& function) = 0;
  // Whether that includes the names that a file has given to what it imports. It does once all files have been loaded.
  virtual bool knows_aliases() const = 0;
  // Whether it is within two references of both a sink and a source.
  virtual bool is_next_to_chain(Function& function) = 0;
  // Whether this run has a small budget, which a loop must not use up.
  virtual bool is_thrifty() const = 0;
  virtual uint64_t times_called(const Function& function) = 0;

  virtual void note_defined(Function& function) = 0;
  // Code that is not followed has the function now, and may call it in the current phase.
  virtual void note_escaped(Function& function, Site site) = 0;
  // It runs when the user starts a command, and if `is_named` only under a subcommand that the user names.
  virtual void note_subcommand(Function& function, bool is_named) = 0;
  // A command line is dispatched here, so any subcommand may run now.
  virtual void note_dispatch(Site site) = 0;

  // A known condition chose one branch over another.
  virtual void note_branch(const ir::Node& taken, const ir::Node& not_taken, const ir::Node* condition) = 0;
  // The statements of a block from this one on follow a compound one, which may have left the block for certain.
  virtual void note_rest(const ir::Node& block, size_t from, bool runs) = 0;
  // Nothing was seen to throw into this handler.
  virtual void note_unneeded_handler(const ir::Node& handler) = 0;
};

}  // namespace pkgward
