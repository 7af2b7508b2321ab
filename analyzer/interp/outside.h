#pragma once

#include <optional>
#include <span>

#include "analyzer/interp/call.h"

namespace pkgward {

struct RoleValue {
  std::string_view name;
  Value value;
};

// All that the interpreter asks of the world around the package. `world/` answers.
class Outside {
 public:
  virtual ~Outside() = default;

  virtual void emit(std::string_view kind, Site site, std::initializer_list<RoleValue> roles) = 0;
  // How many facts so far have reached outside the process.
  virtual uint64_t effects() const = 0;
  virtual size_t distinct_facts() const = 0;
  virtual Taint name_labels(Channel channel, std::string_view name, Site site) = 0;

  // Text that the code has spelled or joined, and arguments that go to code which is not followed. They may name files.
  virtual void note_text(std::string_view text, Site site) = 0;
  virtual void note_handed(const Call& call) = 0;

  // With or without a model.
  virtual Value call_api(const Value& callee, Call& call) = 0;
  // The callee is not known, and may be an API that was lost on its way.
  virtual void guess_at_call(const Call& call) = 0;
  // Of an API whose keys are not its members, such as the environment.
  virtual Value read_key(const Value& api, const Value& key, Site site) = 0;
  virtual void store_on_api(const Value& api, Symbol name, const Value& value, Site site) = 0;
  // The member `name` is read from a value that a summary gave.
  virtual void note_lost_member(Symbol name, Taint owner) = 0;
  // Such a value is called.
  virtual void note_lost_callee(Taint callee, const Call& call, Taint given) = 0;
  // What a function gives back to a caller from outside.
  virtual void note_returned(const Value& result, Site site) = 0;
  virtual Value read_variable(std::string_view name, Site site) = 0;
  virtual Value variable_names(Site site) = 0;

  virtual Value import_module(const Value& specifier, Site site, bool top_level) = 0;
  virtual Value import_name(const Value& module, Symbol name, Site site) = 0;
  virtual void import_all(const Value& module, Site site) = 0;
  // A Python package's module that no statement has imported. Undefined if there is none.
  virtual Value submodule(Scope& package, Symbol name, Site site) = 0;

  // Commands, pipes and redirections, which only shells have.
  virtual Value eval_shell(const ir::Node& node) = 0;
  virtual void expand_word(const ir::Node& word, std::vector<Value>& words) = 0;
  virtual Value shell_variable(std::string_view name, Site site) = 0;
};

}  // namespace pkgward
