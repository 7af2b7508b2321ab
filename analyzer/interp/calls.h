#pragma once

#include "analyzer/interp/control.h"
#include "analyzer/support/function_ref.h"

namespace pkgward {

class Machine;

// Calls, whatever is called. The package's own functions are in functions.cpp, and those that are handed to other code
// in callbacks.cpp.
class Calls {
 public:
  explicit Calls(Machine& machine);

  Value call(const Value& callee, Call call);
  Value invoke(const Value& receiver, Symbol name, Call call);
  Value invoke(const Value& receiver, std::string_view name, Call call) {
    return invoke(receiver, heap_.symbols.intern(name), std::move(call));
  }
  // Code that is not followed may keep or return what it is given, and call the functions among it.
  Value call_unknown(const Value& callee, const Call& call, Taint more = 0);
  Taint argument_taint(const Call& call);

  Value make_function(const ir::Node& node);
  // Evaluates the body, whatever that costs.
  Value run(Function& function, const Call& call);
  // Whether the call has only known arguments, or its caller does and has met nothing unknown since.
  bool is_computing(const Call& call);

  // Calls a function that may never be called, after the current function's own statements if `later`.
  Value call_back(const Value& callee, Call call, Taint guard, bool later = false);
  // Calls it now, on one side of a branch.
  Value call_apart(const Value& callee, Call call, Taint guard);
  Value run_later(Deferred deferred);
  // Calls the functions among the arguments with `argument`. Those that lie deeper in the arguments escape. Gives the
  // secrets and downloads in their results.
  Taint run_callbacks(const Call& call, const Value& argument, Taint guard = 0);
  // The same for a callee that is not known to call them.
  Taint offer_callbacks(const Call& call, const Value& argument);
  // The same for the arguments that are functions themselves, and no more.
  void offer_direct_callbacks(const Call& call, const Value& argument);
  // Code that is given an instance beside a secret or a download possibly calls its methods with that, as a base class
  // does with those that override its own.
  void offer_methods(const Call& call, Taint given);
  // Possibly calls a function, or the methods of an instance, with the data. Those without a sink may be left out.
  void relay(const Value& listener, Taint data, Site site);
  // Hands over every function that the value holds or has as a method.
  void escape(const Value& value, Site site);
  void run_deferred();
  // The functions that a value is, holds or has as methods, short of the scopes around them.
  std::vector<Value> functions_in(const Value& value, FunctionRef<bool(Object&)> enters = {});

 private:
  std::optional<Value> finish_steps(Function& steps, const Call& call);
  Value run_body(Function& function, const ir::Node& body, const Call& call);
  Value call_api(const Value& callee, Call& call);
  std::vector<Value> sinks_in_table(Object* table);
  Taint probes_compared_by(const Call& call);
  Value call_one_of(const Value& callee, const Call& call);
  bool is_effect(const Value& value);
  void offer_later_arguments(const Call& call);
  Taint run_callback(const Value& candidate, const Value& argument, Site site, Taint guard);
  void bind_parameters(const ir::Function& function, const Call& call);

  Machine& machine_;
  Heap& heap_;
  Control& control_;
  // The earliest phase in which each object escaped, and how many entries it had then.
  FlatMap<const Object*, std::pair<Phase, size_t>> escaped_;
  uint64_t dear_searches_ = 1;
  bool is_relaying_ = false;
};

}  // namespace pkgward
