#pragma once

#include <deque>
#include <set>

#include "analyzer/slice/slice.h"
#include "analyzer/world/world.h"

namespace pkgward {

// Decides for each call of the package's own functions whether to run it or to stand in for it, so that evaluation
// ends. A stand-in keeps every label and function of the arguments, and its result is labelled as approximated.
class Summaries {
 public:
  Summaries(World& world, Slice& slice) : world_(world), heap_(world.heap), control_(world.control), slice_(slice) {}

  Value call(Function& function, Call& call);
  // From now on, a call that the slice shows to matter neither to a sink nor to a source is left out.
  void use_slice() { uses_slice_ = true; }
  bool uses_slice() const { return uses_slice_; }
  bool names_sink(Function& function) {
    return slice_.names_sink(function) || (uses_slice_ && slice_.reach_of(function).sink == 0);
  }
  // These functions are never left out again. Returns whether any of them had been.
  bool insist_on(const std::set<Site>& beginnings);
  // `root` is the function that is run as a caller would, or null for an entry point. Code that is not known to run by
  // itself has `steps`: its summaries begin sooner, and after so many only functions that name a sink are run.
  void begin(Function* root, std::optional<uint64_t> steps);
  // What leads to an effect runs again for each variant, whose state no signature shows.
  [[nodiscard]] Restore<uint64_t> in_variant(uint64_t number) { return {variant_, number}; }
  bool is_in_variant() const { return variant_ != 0; }
  bool is_thrifty() const { return is_thrifty_ && !control_.is_read_closely(); }
  bool was_hurried() const { return was_hurried_; }
  // Whether it has left out a call that may note the result of a telling probe in a flag.
  bool may_have_lost_guard() const { return may_have_lost_guard_; }
  // Of the functions that have run.
  uint64_t parsed_bytes() const { return parsed_bytes_; }

  struct Calls {
    uint64_t count = 0;
    uint64_t summarised = 0;
    bool by_command = false;       // one was under a subcommand
    std::vector<Function*> roots;  // of the others
  };
  const Calls& calls_of(const Function& function) { return profile_of(function).calls; }

 private:
  struct Result {
    Value value;
    uint32_t began = 0;  // the heap's clock, before and after the call that gave it
    uint32_t ended = 0;
  };
  struct Profile {
    Calls calls;
    uint32_t active = 0;
    uint32_t entered_in = 0;  // the branch of its innermost activation
    uint64_t constants = 0;   // its arguments there, if it is recursive
    uint64_t entered_at = 0;  // the step of its outermost one
    size_t facts_at_entry = 0;
    uint64_t cost = 0;     // its own steps in calls that met something unknown
    uint64_t dearest = 0;  // the steps of its dearest call, with those of its callees
    bool decodes = false;  // it has given concealed text
    Taint own_labels = 0;  // those of its results that it was not given
    bool has_effects = false;
    bool was_offered = false;  // as an argument
    bool is_widened = false;
    bool is_postponed = false;
    bool gives_objects = false;
    uint64_t text_contexts = 0;
    uint64_t refreshes = 0;                // runs because of news in `reads`
    std::vector<Heap::Change> reads;       // of its last run that is remembered
    FlatMap<uint64_t, Result> results;     // by the identity of the arguments
    FlatMap<uint64_t, uint64_t> contexts;  // how often it has run on arguments of each kind
  };
  // What tells one call from another, from the least to the most.
  struct Signature {
    uint64_t kinds = 0;     // labels, APIs, functions and the trigger
    uint64_t texts = 0;     // known text too
    uint64_t identity = 0;  // every constant and object too
    bool is_vague = false;
  };

  Profile& profile_of(const Function& function);
  void note_call(Profile& profile);
  Taint argument_labels(const Call& call);
  // These are in relevance.cpp.
  bool holds_probe(const Value& instance);
  bool may_keep_decision(const Call& call);
  bool is_made_here(const Value& instance) const;
  bool has_method_with_sink(const Record& instance);
  bool is_part_of_chain(const Value& value);
  void note_planted(const Value& value);
  bool has_planted();
  bool matters(Function& function, const Call& call);

  bool is_dear_guess(const Function& function, const Call& call);
  bool recurs_without_end(const Call& call, const Profile& profile);
  bool offers_new_function(const Call& call);
  bool may_wrap_module(const Function& function, const Call& call);
  uint64_t captured_by(const Function& function);
  Signature signature_of(const Function& function, const Call& call);
  bool has_seen(const Signature& signature, Profile& profile, uint64_t threshold);
  Value reuse(const Result& earlier);
  Value stand_in(Function& function, const Call& call, Profile& profile);
  Value run_watched(Function& function, const Call& call, Profile& profile);
  Value run(Function& function, const Call& call, Profile& profile, uint64_t identity);

  World& world_;
  Heap& heap_;
  Control& control_;
  Slice& slice_;
  bool is_thrifty_ = false;
  bool was_hurried_ = false;
  bool has_planted_ = false;
  size_t stores_seen_ = 0;
  bool may_have_lost_guard_ = false;
  uint64_t began_at_ = 0;
  uint64_t hurry_from_ = UINT64_MAX;
  uint64_t parsed_bytes_ = 0;
  bool uses_slice_ = false;
  Function* root_ = nullptr;
  uint64_t refinement_ = 0;  // tells the reruns of one root apart, in which what leads to its effects runs again
  uint64_t variant_ = 0;
  uint32_t root_born_ = 0;
  uint32_t helper_levels_ = 0;            // how many levels of inner functions are run whatever they have cost
  std::optional<Taint> argument_labels_;  // of the call that is being decided
  uint64_t callee_steps_ = 0;
  std::deque<Profile> profiles_;
  FlatMap<const ir::Function*, Profile*> by_code_;
  std::set<Site> insisted_;
};

}  // namespace pkgward
