#pragma once

#include <optional>

#include "analyzer/interp/call.h"
#include "analyzer/interp/module.h"
#include "analyzer/support/function_ref.h"
#include "analyzer/support/restore.h"
#include "analyzer/value/heap.h"

namespace pkgward {

// Why the current code runs.
struct Trigger {
  Phase phase = Phase::kInstall;
  Certainty certainty = Certainty::kProven;  // possible when it is only guessed to be called
  bool by_command = false;                   // only under a subcommand that the user names
};

// A call that waits until its caller's own statements are done.
struct Deferred {
  Value callee;
  Call call;
  Taint guard = 0;
  Trigger trigger;
};

// A call that was evaluated at once, though it really runs later, with what it read then.
struct EarlyCall {
  Deferred call;
  std::vector<Heap::Change> reads;
  Settler* gives = nullptr;  // the promise of its result, if it waits for one that is not settled
  uint64_t steps = 0;
};

struct Frame {
  Frame* caller = nullptr;
  Module* module = nullptr;
  Scope* scope = nullptr;
  Function* callee = nullptr;
  const Call* call = nullptr;
  Site site;
  std::string note;  // its step in a trace, if it is no call
  bool is_secondary = false;
  uint64_t entered_at = 0;
  uint32_t level = 0;  // how many frames lie below it
  Value self;
  std::optional<Value> result;
  Object* yields = nullptr;
  uint32_t resumes_since = 0;  // the clock at the start of a Python generator
  // Guards
  Taint inherited = 0;  // of the call
  Taint branch = 0;     // of the enclosing branches
  Taint left = 0;       // of earlier returns
  Taint loop_left = 0;  // of earlier breaks and continues
  Taint route = 0;      // how the code was come by
  uint32_t branch_id = 0;
  std::optional<uint64_t> computing_since;  // Control::unknowns() when it was called with constants
  std::optional<uint64_t> looping_since;    // the step at which its outermost loop began
  size_t first_jump = 0;
  Object* arguments = nullptr;  // JavaScript's list of them, once it has been asked for
  std::vector<Deferred> deferred;
  std::vector<EarlyCall> early;
};

// Ordered by how far each leaves.
enum class Flow : uint8_t { kNormal, kContinue, kBreak, kReturn, kThrow };

// The stack, the way that control is leaving, and the guards: the labels of every condition that decides whether the
// current instruction runs.
class Control {
 public:
  Control(Heap& heap, const Vocabulary& vocabulary) : heap_(heap), vocabulary_(vocabulary) {}

  // Makes a new frame the current one until the end of the C++ scope.
  class Entered {
   public:
    Entered(Control& control, Module* module, Scope* scope, Site site);
    ~Entered();
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;

    Frame frame;

   private:
    Control& control_;
  };

  // Forgets all that an earlier entry point left behind.
  void begin(const Trigger& trigger, Hop entry, Taint guard = 0, Taint route = 0);
  Frame& frame() { return *frame_; }
  Frame& root() { return root_; }
  Module* module() const { return frame_->module; }
  Scope* scope() const { return frame_->scope; }
  Family family() const { return frame_->module != nullptr ? frame_->module->family : Family::kShell; }
  // The entry point, then the calls that lead here.
  std::vector<Hop> path() const;

  const Trigger& trigger() const { return trigger_; }
  Phase phase() const { return trigger_.phase; }
  // Called code is read closely once it is seen to lose track of a grave value.
  bool is_read_closely() const { return is_read_closely_; }
  // Whether to spend steps on routes that are seldom taken.
  bool is_careful() const { return is_read_closely_ || runs_by_itself(phase()); }
  // Each holds until the result is destroyed.
  [[nodiscard]] Restore<bool> read_closely() { return {is_read_closely_, true}; }
  [[nodiscard]] Restore<Trigger> with_trigger(const Trigger& trigger) { return {trigger_, trigger}; }
  [[nodiscard]] Restore<Certainty> guessing(bool guesses = true) {
    return {trigger_.certainty, guesses ? Certainty::kPossible : trigger_.certainty};
  }
  [[nodiscard]] Restore<bool> under_command(bool named) { return {trigger_.by_command, named || trigger_.by_command}; }
  // For the rest of the branch or the run.
  void note_command_named() { trigger_.by_command = true; }
  // How the name of the API that is being called was come by.
  [[nodiscard]] Restore<Taint> with_callee_route(Taint route) { return {callee_route_, route}; }
  Taint route() { return heap_.taints.merge(frame_->route, callee_route_); }
  [[nodiscard]] Restore<uint32_t> deeper() { return {depth_, depth_ + 1}; }
  uint32_t depth() const { return depth_; }

  struct Exit {
    Flow flow = Flow::kNormal;
    Symbol label = nullptr;
    bool ends_process = false;
  };
  bool goes_on() const { return exit_.flow == Flow::kNormal; }
  const Exit& exit() const { return exit_; }
  void leave(Exit exit) { exit_ = exit; }
  Exit resume() { return std::exchange(exit_, {}); }
  void leave_loop(Exit exit);
  void return_value(const Value& value);
  void raise(const Value& error);
  // Of a promise that is rejected, which leaves nothing.
  void note_raised(const Value& error) { attempt_.raised = heap_.join(attempt_.raised, error); }
  // Any error so far, within the innermost `try`.
  const Value& raised() const { return attempt_.raised; }
  void exit_process();

  // Where only one side of a branch breaks, continues or returns, the other goes on, and the jump waits for its target.
  // These are in jumps.cpp.
  struct Target {
    Flow flow;
    Symbol label = nullptr;
    bool needs_label = false;
    size_t first_jump = 0;
    Taint outer_left = 0;
  };
  Target open_target(Flow flow, Symbol label = nullptr, bool needs_label = false) const {
    return {flow, label, needs_label, jumps_.size(), frame_->loop_left};
  }
  // Control goes on if any path has come here, with the variables of all that have.
  // Returns the guards of the jumps that have arrived.
  Taint arrive(const Target& target);
  // The way that control is leaving becomes one of two, and the other goes on.
  void set_aside() { note_jump(resume(), frame_->loop_left); }

  // Takes both sides and joins what they store and yield. A missing side does nothing.
  Value fork(Taint guard, FunctionRef<Value()> first, FunctionRef<Value()> second = {}, bool widen = false);
  // The guard holds within `body`, and not for what it stores or for its throwing.
  Value only_under(Taint guard, FunctionRef<Value()> body);
  // How often only one side of a fork has left.
  uint64_t partial_exits() const { return partial_exits_; }
  // Code that may stop half-way has been run to its end, so what it stored need not be there together.
  void note_suspension() { ++suspensions_; }

  Taint guards();
  Taint guard_of(const Value& condition);
  // All that follows in this process waits on `guard`.
  void hold(Taint guard) { exited_ = heap_.taints.merge(exited_, heap_.taints.decided(guard)); }
  // How `body` ends guards nothing after it, as with a child process or a callback.
  void isolate(FunctionRef<void()> body, bool is_process = true);

  // What was read from outside within a `try`, and so may decide whether it throws.
  struct Attempt {
    Taint probed = 0;
    Taint answered = 0;  // responses, which a client's error holds
    Value raised;
    Taint thrown = 0;
    uint32_t thrown_depth = 0;
    std::optional<uint64_t> began_at;
  };
  // Until the next entry point.
  void presume() { is_presumed_ = true; }
  bool is_presumed() const { return is_presumed_; }
  // A check that may raise guards what its callers do next, unless it lies deep within some other work.
  void forget_distant_throws() {
    constexpr uint32_t kMostCalls = 2;
    if (attempt_.thrown_depth > frame_->level + kMostCalls) attempt_.thrown = attempt_.thrown_depth = 0;
  }
  Attempt begin_attempt(bool has_handler);
  Attempt end_attempt(const Attempt& outer, bool has_handler);
  // An exception travels on only through code that was simply computed.
  bool has_exact_handler() const { return attempt_.began_at == unknowns_; }

  // Counts everything that was not simply computed.
  void note_unknown() { ++unknowns_; }
  uint64_t unknowns() const { return unknowns_; }
  // Bytes are immutable here, so the call that is being made says which buffer it fills, and with what.
  void fill(const Value& buffer, Taint content) { filled_ = heap_.tainted(buffer, content); }
  Value take_filled() { return std::exchange(filled_, {}); }
  // The answers from the network that the code has tested, since they were last taken.
  void note_tested(const Value& value);
  FlatSet<Taint> take_tested() { return std::exchange(tested_, {}); }
  // Counts comparisons of the command line with a word.
  void note_command_test() { ++command_tests_; }
  uint64_t command_tests() const { return command_tests_; }

  // From now on a test of any variable or file of the host's is a guard, though it is no probe.
  void mark_conditions() { marks_conditions_ = true; }
  Taint condition(std::string_view label, Site site, std::string_view detail) {
    return marks_conditions_ ? mark(label, site, detail) : 0;
  }

  const Label* label(std::string_view name) const;
  Taint mark(std::string_view label, Site site, std::string_view detail = {}, Certainty certainty = Certainty::kProven);
  Taint mark(std::span<const Label* const> labels, Site site, std::string_view detail = {},
             Certainty certainty = Certainty::kProven);

 private:
  struct Jump {
    Exit exit;
    Taint guard = 0;
    Heap::Moment moment = 0;
  };
  void note_jump(const Exit& exit, Taint guard);
  void rejoin(const Target& target, std::span<const Heap::Moment> moments, Taint guard);

  Heap& heap_;
  const Vocabulary& vocabulary_;
  Frame root_;
  Frame* frame_ = &root_;
  Trigger trigger_;
  Exit exit_;
  std::vector<Jump> jumps_;
  Attempt attempt_;
  bool is_presumed_ = false;
  bool is_read_closely_ = false;
  bool marks_conditions_ = false;
  Taint exited_ = 0;
  FlatSet<Taint> tested_;  // kept apart, since one set holds only a few addresses
  Value filled_;
  Taint callee_route_ = 0;
  uint32_t depth_ = 0;
  uint64_t unknowns_ = 0;
  uint64_t partial_exits_ = 0;
  uint64_t suspensions_ = 0;
  uint64_t command_tests_ = 0;
};

}  // namespace pkgward
