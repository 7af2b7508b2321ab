#pragma once

#include <deque>

#include "analyzer/explore/agenda.h"
#include "analyzer/explore/shared_state.h"
#include "analyzer/explore/summaries.h"
#include "analyzer/support/function_ref.h"

namespace pkgward {

// Runs entry points and functions within their budgets, keeps what they leave for later, and reports every budget
// that runs out.
class Runner final : public Effort {
 public:
  Runner(World& world, Indexes& indexes, bool thorough);

  void run_entry(const EntryPoint& entry, Certainty certainty, bool is_command);
  // The functions that escaped up to this phase, all of them.
  void run_escaped(Phase phase);
  // The functions and branches that nothing has run, as far as the slice shows that they may matter.
  void run_the_rest(Phase phase);
  // Makes a function that a user can reach a root, even if another closure of the same code is one already.
  void note_public(Symbol name, const Value& value);
  // Only a test runner calls its functions named `test*`, so those are unreached.
  void note_test_module(const File& file) { test_modules_.insert(&file); }
  // Records what did not parse since the last call.
  void report_gaps(Phase phase);
  // Whether nothing but subcommands calls it, in a package that does not export it.
  bool serves_only_commands(Function& function, const FlatSet<const Object*>& exported, int depth = 0);

 private:
  struct Skipped {
    const ir::Node* branch;
    Module* module;
    Scope* scope;
    Value self;
    size_t from = 0;         // if not zero, the branch is the rest of that block
    bool is_repeat = false;  // it runs even if it has run with other data
    const ir::Node* condition = nullptr;
    Taint consent = 0;  // the prompts that guard it

    const ir::Node& start() const { return from != 0 ? (*branch)[from] : *branch; }
  };

  Value call(Function& function, Call& call) override { return summaries_.call(function, call); }
  bool names_sink(Function& function) override { return summaries_.names_sink(function); }
  bool knows_aliases() const override { return summaries_.uses_slice(); }
  bool is_thrifty() const override { return summaries_.is_thrifty(); }
  bool is_next_to_chain(Function& function) override { return slice_.reach_of(function).is_next_to_chain(); }
  uint64_t times_called(const Function& function) override {
    const Summaries::Calls& calls = summaries_.calls_of(function);
    return calls.count + calls.summarised;
  }
  void note_defined(Function& function) override;
  void note_escaped(Function& function, Site site) override;
  void note_subcommand(Function& function, bool is_named) override;
  void note_dispatch(Site site) override;
  void note_branch(const ir::Node& taken, const ir::Node& not_taken, const ir::Node* condition) override;
  void note_rest(const ir::Node& block, size_t from, bool runs) override;
  void note_unneeded_handler(const ir::Node& handler) override;
  bool is_in_helper() const;
  void note_shut(const ir::Node& branch, size_t from, const ir::Node* condition);
  bool reads_own_variable(const ir::Node& condition, const Frame& frame);
  Taint chain_data_of(const Frame& frame);

  // Runs `body` from a clean control state. Returns the limit that it met, or nothing. `steps` is as for Summaries.
  std::string_view start(const Agenda::Root& root, std::optional<uint64_t> steps, FunctionRef<void()> body);
  void report(std::string_view limit, Phase phase, const Hop& entry, std::string_view detail = {});
  void run_skipped(const Skipped& branch);
  void run_skipped_branches(Phase phase);
  void run_root(Agenda::Root root);
  void run_tiers(Phase phase);
  void run_variants();
  bool is_test(const Function& function) const;
  bool repeats_escape(const Function& function);
  void enlist_defined(Phase phase);

  World& world_;
  Heap& heap_;
  Control& control_;
  Indexes& indexes_;
  bool thorough_;
  Slice slice_;
  Summaries summaries_;
  Agenda agenda_;
  SharedState shared_;
  Function* root_ = nullptr;
  bool has_loose_end_ = false;  // the last run
  Taint route_ = 0;             // the label `presumed`, while a file runs that users may or may not import
  Phase gaps_phase_ = Phase::kInstall;
  std::array<uint64_t, 2> steps_left_;  // for code that runs by itself, and for the rest
  std::array<bool, 2> is_exhausted_{};  // and that has been reported
  std::array<uint64_t, 4> spent_{};     // by tier
  uint64_t spent_unreached_ = 0;
  FlatSet<const ir::Function*> known_code_;
  FlatSet<uint64_t> escaped_code_;  // with the guards and the data that it had
  std::vector<Function*> defined_;
  std::vector<Function*> handlers_;
  FlatSet<const File*> test_modules_;
  std::vector<Function*> tests_;
  FlatMap<const ir::Node*, bool> branch_taken_;
  FlatSet<uint64_t> shut_in_helpers_;  // each branch, with the kinds of data that its function had
  std::deque<Skipped> skipped_;
  std::deque<Skipped> refused_;  // shut by what the same caller gave, so its data does not get there
  std::deque<Skipped> unneeded_handlers_;
};

}  // namespace pkgward
