#pragma once

#include <fmt/core.h>

#include <deque>
#include <functional>
#include <unordered_map>

#include "analyzer/flow/api_tree.h"
#include "analyzer/flow/host.h"
#include "analyzer/flow/module.h"
#include "analyzer/flow/recorder.h"
#include "analyzer/flow/relevance.h"
#include "analyzer/support/restore.h"
#include "analyzer/value/convert.h"

namespace re2 {
class RE2;
}

namespace pkgward {

// Evaluates IR over abstract values. What is known is computed; on anything else both sides are taken and joined.
// It knows the languages' semantics. What APIs do comes from the models, and the world outside is the Host's.
class Evaluator {
 public:
  Evaluator(const Package& package, const Resolver& resolver, const Models& models, const Limits& limits, bool lazy);

  Heap heap;
  ApiTree apis;
  Recorder recorder;
  Host host;
  Relevance relevance;
  const Models& models;

  // A function that was defined, and that users might call.
  std::deque<Object*> closures;
  // A branch that a known condition kept from running, such as `if __name__ == "__main__"`.
  struct Skipped {
    const ir::Node* branch;
    Module* module;
    Object* scope;
  };
  std::deque<Skipped> skipped;
  std::deque<Skipped> unneeded_handlers;
  // How many calls in a row are followed through functions that show no sign of mattering, in code that waits to be
  // called. Each is parsed and evaluated for the chance that it passes on a constant.
  uint32_t cold_calls = 0;
  bool postpones_imports = false;
  // In a large program, guesses add up until every function runs and every value touches every other. So there a label
  // fades with each guess that carries it, and a function that is only guessed to run on import counts as called.
  bool doubts_guesses = false;
  // Counts requests, commands and evaluations.
  uint64_t sinks_reached = 0;
  // Grows when more functions may have become relevant.
  uint32_t heat_round = 0;

  // State of the built-in operations.
  Value guest_this;  // `this` at the top of code that runs in a context of its own
  std::unordered_map<const Object*, Object*> listeners;
  TextMap<std::shared_ptr<re2::RE2>> regexes;

  // Runs `body` from a clean control state. Returns the limit that stopped it, or nothing.
  std::string_view start(Phase phase, Hop entry, uint64_t steps, const std::function<void()>& body);
  void report_limit(std::string_view limit, Site site);
  Value run_top_level(Module& module, Object* scope, Hop hop);
  void run_skipped(const Skipped& branch);
  // Calls a function as a stranger would, with unknown arguments, or a class's methods on an instance of it.
  void drive(const Value& target, Site site);
  // The same for a dotted name in a module, or with "*" for all that it defines.
  void drive_named(const Value& module, std::string_view name, Site site);

  // calls.cpp
  Value call(const Value& callee, Call call);
  Value invoke(const Value& receiver, Symbol name, Call call);
  Value invoke(const Value& receiver, std::string_view name, Call call) {
    return invoke(receiver, symbol(name), std::move(call));
  }
  // Calls a function that may never be called, after the current function's own statements if `later`.
  Value call_back(const Value& callee, Call call, Taint guard, bool later = false);
  void run_callbacks(const Call& call, const Value& argument, Taint guard = 0);
  Value unknown_call(const Value& callee, const Call& call);
  Taint argument_taint(const Call& call);

  // members.cpp
  Value member(const Value& object, Symbol name, Site site);
  Value index(const Value& object, const Value& key, Site site);
  // A property, if there is one, without running anything.
  Value peek(const Value& object, std::string_view name);
  void store_member(const Value& object, Symbol name, const Value& value, Site site);
  void store_index(const Value& object, const Value& key, const Value& value, Site site);
  void copy_properties(const Value& from, Object* to, Site site);
  // As a list, which is open if there may be more.
  Value items_of(const Value& iterable, bool keys = false);
  Value api_value(uint32_t id, Object* state, Taint taint, Site site);
  Value api_at(std::string_view path) { return Value::api(apis.at(family(), path)); }
  Value instance(uint32_t id, Taint taint) { return Value::api(id, heap.make(Object::Type::kState), taint); }
  Object* state_of(const Value& api);

  // control.cpp
  Value fork(Taint guard, const std::function<Value()>& first, const std::function<Value()>& second = {},
             bool widen = false);
  void for_each(const Value& list, const std::function<void(const Value&)>& visit);
  void raise();
  void exit_process();
  // All that follows in this process waits on `guard`.
  void hold(Taint guard) { exited_ = heap.taints.merge(exited_, guard); }
  Taint guards();
  // The labels of a comparison: its operands' probes, noting what they were compared with.
  Taint compare(const Value& left, const Value& right, Site site);

  // A child process: how it ends guards nothing in its parent.
  void run_child(const std::function<void()>& body);
  Taint mark(std::string_view label, Site site, std::string_view detail = {});
  Taint mark(const std::vector<const Label*>& labels, Site site, std::string_view detail = {});
  void emit(std::string_view kind, Site site, std::initializer_list<RoleValue> roles) {
    emit(kind, site, std::span(roles));
  }
  void emit(std::string_view kind, Site site, std::span<const RoleValue> roles);
  // A download that was written as a literal is no code, until something reads the literal.
  Taint quote(Taint taint);
  Taint unquote(Taint taint);
  void note_uncertainty() { ++uncertainty_; }

  Symbol symbol(std::string_view name) { return heap.symbols.intern(name); }
  Phase phase() const { return phase_; }
  Module* module() const { return frame_->module; }
  Object* scope() const { return frame_->scope; }
  Family family() const { return frame_->module != nullptr ? frame_->module->family : Family::kShell; }
  Value text_of(const Value& value) { return to_text(heap, value, family()); }

 private:
  // Ordered by how far each leaves.
  enum class Flow : uint8_t { kNormal, kContinue, kBreak, kReturn, kThrow };

  struct Deferred {
    Value callee;
    Call call;
    Taint guard;
    Phase phase;
  };

  struct Frame {
    Frame* caller = nullptr;
    Module* module = nullptr;
    Object* scope = nullptr;
    Object* callee = nullptr;
    Site site;
    std::string note;
    Value self;
    const Call* call = nullptr;
    std::optional<Value> result;
    Object* yields = nullptr;
    Taint inherited = 0;  // guards of the call
    Taint branch = 0;     // of the enclosing branches
    Taint left = 0;       // of earlier returns
    Taint loop_left = 0;  // of earlier breaks and continues
    Taint route = 0;
    uint32_t branch_id = 0;
    uint32_t cold_depth = 0;
    uint32_t unsummarized = 0;                // how many levels of calls below are followed whatever they have cost
    std::optional<uint64_t> computing_since;  // uncertainty_ when it was called with constants
    std::vector<Deferred> deferred;
  };
  class FrameScope;

  // What is known of one function from earlier calls, so that evaluation ends.
  struct Profile {
    uint32_t active = 0;
    uint32_t entered_in = 0;  // the branch of its innermost activation
    uint64_t entered_at = 0;  // the step of its outermost one
    uint64_t cost = 0;        // its own steps in calls that met something unknown
    Taint result = 0;
    std::optional<Relevance::Heat> heat;
    uint32_t heat_round = 0;
    bool postponed = false;
    bool offered = false;  // as an argument
    std::unordered_map<uint64_t, Value> results;
  };

  // evaluator.cpp
  Value eval(const ir::Node& node);
  Value eval_rare(const ir::Node& node);
  Value eval_text(const ir::Node& node);
  Value eval_list(const ir::Node& node);
  Value eval_record(const ir::Node& node);
  Value eval_binary(const ir::Node& node);
  Value eval_logical(const ir::Node& node);
  Value eval_yield(const ir::Node& node);
  Value eval_collect(const ir::Node& node);
  Site site_of(const ir::Node& node) const { return {frame_->module->source, node.offset}; }

  // names.cpp
  Value load(const ir::Node& name);
  void store_name(const ir::Node& name, const Value& value);
  void assign(const ir::Node& target, const Value& value);
  void assign_items(const ir::Node& pattern, const Value& value);
  void assign_fields(const ir::Node& pattern, const Value& value);
  void assign_index(const ir::Node& target, const Value& value);

  // postponed_imports.cpp
  bool postpone_import(const ir::Node& assignment);
  bool is_postponable(const ir::Node& value, Symbol name);
  Value finish_import(Object* postponed);

  // control.cpp
  Value eval_block(const ir::Node& node);
  Value eval_scoped(const std::function<Value()>& body);
  Value eval_if(const ir::Node& node);
  Value eval_switch(const ir::Node& node);
  Value eval_try(const ir::Node& node);
  void leave(const ir::Node& node);
  void note_branch(const ir::Node& taken, const ir::Node& not_taken);
  void note_handler(const ir::Node& handler);
  Taint guard_of(const Value& condition);

  // loops.cpp
  void eval_loop(const ir::Node& node);
  void eval_for_each(const ir::Node& node);
  bool ends_loop(Symbol label);
  void settle(Taint guard, const std::function<Value()>& round);

  // calls.cpp
  Value eval_call(const ir::Node& node);
  void eval_arguments(const ir::Node& node, Call& call);
  Value call_api(const Value& callee, Call& call);
  void run_deferred();
  void offer_callbacks(const Value& callee, const Call& call, const Value& argument);

  // functions.cpp
  Value make_function(const ir::Node& node);
  Value call_function(Object* function, Call& call);
  std::optional<Value> summary(const Object& function, const Call& call, Profile& profile, uint64_t& signature);
  bool is_worth_following(const Object& function, const Call& call, Profile& profile);
  Value guess_result(const Profile& profile, const Call& call);
  bool is_computing(const Call& call) const;
  bool offers_new_function(const Call& call);
  Value run_function(Object* function, const Call& call, bool cold, uint32_t unsummarized);
  void bind_parameters(const ir::Function& function, const Call& call);

  // classes.cpp
  Value eval_class(const ir::Node& node);
  Value construct(const Value& callee, Call& call);
  void initialize(Object* type, const Value& self, const Call& call, int depth);
  Value call_super(const ir::Node& node, Call& call);
  Value sample_instance(Object* type, Site site);
  void drive_function(Object* function, Site site);

  // members.cpp
  Property* inherited(Object* object, Symbol name, int depth = 0);
  Value bound(const Value& found, const Value& object, Site site);
  Value object_member(const Value& object, Symbol name, Site site);
  Value api_member(const Value& object, Symbol name, Site site);
  Value unlisted_member(const Value& extra, Symbol name, Site site);
  Value unknown_member(const Value& object, Symbol name, Site site);
  std::optional<uint32_t> builtin_method(const Value& object, Symbol name);
  std::optional<uint32_t> called_method(const Value& receiver, Symbol name);
  Value attach(uint32_t method, const Value& object, Symbol name, Site site);
  Object* prototype_of(Object* function);

  // shell.cpp
  Value eval_shell(const ir::Node& node);
  Value eval_command(const ir::Node& node);
  Value eval_redirect(const ir::Node& node);
  Value capture(const ir::Node& body, const Value& input);
  void expand_word(const ir::Node& word, std::vector<Value>& words);

  Object any_function_{.type = Object::Type::kBound};
  Object any_dict_{.type = Object::Type::kDict};
  Frame root_;
  Frame* frame_ = &root_;
  Phase phase_ = Phase::kInstall;
  Flow flow_ = Flow::kNormal;
  Symbol flow_label_ = nullptr;
  Taint exited_ = 0;
  Taint thrown_ = 0;
  Taint probed_ = 0;    // probes read since the innermost try began
  Taint answered_ = 0;  // responses that came since then
  Taint callee_route_ = 0;
  uint32_t started_in_ = 0;  // the first branch of the current entry point
  uint32_t depth_ = 0;
  uint64_t uncertainty_ = 0;  // grows with everything that was not simply computed
  uint64_t partial_exits_ = 0;
  uint64_t callee_steps_ = 0;
  std::optional<uint64_t> try_began_at_;  // uncertainty_ then
  std::unordered_map<const ir::Function*, Profile> profiles_;
  FlatSet<const ir::Function*> defined_;
  std::unordered_map<const ir::Node*, bool> branch_taken_;
  std::unordered_map<Object*, Value> samples_;
  std::unordered_map<Symbol, std::vector<const Label*>> secret_names_;
  std::array<std::array<uint32_t, 12>, kTermNames<Family>.size()> type_nodes_{};

  struct {
    Symbol prototype, constructor, length, arguments, default_export;
  } names_{};
};

// Makes a frame the current one until the end of the C++ scope.
class Evaluator::FrameScope {
 public:
  FrameScope(Evaluator& evaluator, Module* module, Object* scope, Site site);
  ~FrameScope() { evaluator_.frame_ = frame.caller; }
  FrameScope(const FrameScope&) = delete;
  FrameScope& operator=(const FrameScope&) = delete;

  Frame frame;

 private:
  Evaluator& evaluator_;
};

}  // namespace pkgward
