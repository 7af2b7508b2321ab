#pragma once

#include "analyzer/interp/control.h"
#include "analyzer/support/function_ref.h"

namespace pkgward {

class Machine;

// Walks the IR. Expressions are in walker.cpp, and the rest in the files beside it.
class Walker {
 public:
  explicit Walker(Machine& machine);

  Value eval(const ir::Node& node);
  Value run_top_level(Module& module, Scope* scope, Hop hop, const Value& self = {});
  void assign(const ir::Node& target, const Value& value);
  // Visits each item of a list, and an open list's unknown ones until their labels settle.
  void for_each(const Value& list, FunctionRef<void(const Value&)> visit);
  Site site_of(const ir::Node& node) const { return {control_.module()->source, node.offset}; }
  Value in_new_scope(FunctionRef<Value()> body);
  Value eval_block(const ir::Node& node, size_t from = 0);
  void fill_tested(const ir::Node& condition);
  Value with_line_label(const Value& text, Site site);

 private:
  Value eval_rare(const ir::Node& node);
  Value eval_text(const ir::Node& node);
  Value eval_list(const ir::Node& node);
  Value eval_record(const ir::Node& node);
  Value eval_unary(const ir::Node& node);
  std::optional<Value> eval_prefix_test(const ir::Node& node);
  Value eval_binary(const ir::Node& node);
  Value wait_for(const Value& promise);
  Value eval_await(const ir::Node& node);
  Value eval_yield(const ir::Node& node);
  Value eval_collect(const ir::Node& node);
  Value eval_enter(const ir::Node& node);
  Value eval_call(const ir::Node& node);
  Value after_filling(const ir::Node& call, const Value& result);
  void eval_arguments(const ir::Node& node, Call& call);

  Value load(const ir::Node& name);
  void store_name(const ir::Node& name, const Value& value);
  static bool is_vague(const Value& value) { return std::ranges::any_of(value.alternatives(), &Value::is_unknown); }
  bool may_swallow(const Value& manager);
  Value held_by(const ir::Node& place);
  void keep_in(const ir::Node& place, std::span<const Value> values);
  void eval_delete(const ir::Node& target);
  void follow(const ir::Node& target, const ir::Node& source);
  void assign_fields(const ir::Node& pattern, const Value& value);
  void assign_items(const ir::Node& pattern, const Value& value);
  void assign_index(const ir::Node& target, const Value& value);

  Value eval_with(const ir::Node& node);
  Value eval_condition(const ir::Node& node);
  Value eval_logical(const ir::Node& node);
  Value eval_if(const ir::Node& node);
  Value eval_switch(const ir::Node& node);
  Value eval_try(const ir::Node& node);
  void eval_finalizer(const ir::Node& finalizer, const std::vector<Heap::Change>& overwritten);
  Value eval_label(const ir::Node& node);
  void leave(const ir::Node& node);
  // On the side of a branch where the condition has that truth.
  void narrow(const ir::Node& condition, bool truth);
  bool names_command(const ir::Node& condition, bool truth) const;

  void eval_loop(const ir::Node& node);
  void eval_for_each(const ir::Node& node);
  [[nodiscard]] Restore<std::optional<uint64_t>> enter_loop();
  bool is_in_dear_loop() const;
  void settle(Taint guard, FunctionRef<Value()> round, bool was_counting = false);

  Machine& machine_;
  Heap& heap_;
  Control& control_;
  Symbol arguments_name_;
  // Those of the innermost `with`.
  struct Managers {
    std::vector<Value> exits;
    std::optional<Heap::Moment> swallows_since;
    std::vector<std::tuple<const ir::Node*, Value, Taint>> generators;  // each with what it gave, and its labels then
  } managers_;
  Taint put_in_yielded_ = 0;
  const ir::Node* condition_ = nullptr;     // the innermost that is being evaluated
  FlatSet<const ir::Node*> command_tests_;  // those that compare the command line with a word
};

}  // namespace pkgward
