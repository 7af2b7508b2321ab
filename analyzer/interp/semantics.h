#pragma once

#include <optional>

#include "analyzer/interp/call.h"
#include "analyzer/value/heap.h"

namespace pkgward {

class Machine;

// Where the languages differ. The defaults are those of a shell, which has none of these features.
class Semantics {
 public:
  struct Traits {
    bool keys_are_members = false;      // o["a"] is o.a
    bool literal_is_dict = false;       // {} has keys, and no attributes
    bool receiver_is_argument = false;  // a method takes its object as its first parameter
    bool unset_is_unbound = false;      // a variable that holds nothing yet does not hide an outer one
    bool counts_from_end = false;       // a[-1]
    bool has_words = false;             // a list's items expand to words, and a function gets numbered arguments
    std::string_view constructor;
  };

  Semantics(Machine& machine, const Traits& traits) : traits(traits), machine_(machine) {}
  virtual ~Semantics() = default;

  const Traits traits;

  // What a function gives when it runs off its end.
  virtual Value fall_through(const Value& last) { return last; }
  // What a name means that no scope has.
  virtual Value global(const ir::Node& name, Site site);

  // What reading the property `found` of `object` gives: a bound method, a getter's result or the value itself.
  virtual Value bind(const Value& found, const Value& object, bool is_own, Site site);
  // A member that the language gives the value, whatever it holds.
  virtual std::optional<Value> intrinsic_member(const Value& /*object*/, Symbol /*name*/, Site /*site*/) { return {}; }
  // A member that the object does not hold, but that the language or a hook of the object may supply.
  virtual std::optional<Value> supplied_member(const Value& /*object*/, Symbol /*name*/, Site /*site*/) { return {}; }
  // The same, when not even a built-in method has that name.
  virtual std::optional<Value> absent_member(const Value& /*object*/, Symbol /*name*/) { return {}; }
  // The built-in method that a call of this name means, where that is not the one of the receiver's type.
  virtual std::optional<uint32_t> borrowed_method(const Value& /*receiver*/, Symbol /*name*/) { return {}; }
  virtual Value attach(const Value& method, const Value& /*object*/) { return method; }

  // These run the code of the package that an operation calls implicitly. They give nothing if there is none.
  virtual bool intercept_store(const Value& /*object*/, Symbol /*name*/, const Value& /*value*/, Site /*site*/) {
    return false;
  }
  virtual std::optional<Value> intercept_index(const Value& /*object*/, const Value& /*key*/, Site /*site*/) {
    return {};
  }
  virtual bool intercept_index_store(const Value& /*object*/, const Value& /*key*/, const Value& /*value*/,
                                     Site /*site*/) {
    return false;
  }
  virtual std::optional<Value> intercept_call(const Value& /*callee*/, const Call& /*call*/) { return {}; }
  virtual std::optional<Value> apply_operator(ir::Operator /*oper*/, const Value& /*left*/, const Value& /*right*/,
                                              Site /*site*/) {
    return {};
  }
  virtual std::optional<Value> convert_to_text(const Value& /*value*/, Site /*site*/) { return {}; }
  virtual std::optional<Value> iterate(const Value& /*value*/, Site /*site*/) { return {}; }
  virtual std::optional<Value> await(const Value& /*value*/, Site /*site*/) { return {}; }
  virtual Taint test(const Value& /*value*/, Site /*site*/) { return 0; }
  virtual void open_class(Class& /*type*/, Symbol /*name*/) {}
  // The statement's keywords are those of a call.
  virtual void finish_class(Class& /*type*/, const Call& /*statement*/) {}
  // What holds the entries of an instance whose class has this base. Null unless that is one of the language's
  // containers, whose entries are not attributes.
  virtual Object* entries_for(const Value& /*base*/) { return nullptr; }
  // Before the constructor runs. It may give another object in place of `made`.
  virtual Value allocate(Class& /*type*/, const Value& /*made*/, const Call& /*call*/) { return {}; }
  // Whether the runtime may call a method of this name where none of the above is evaluated.
  virtual bool is_hook(std::string_view /*name*/) const { return false; }

 protected:
  // Calls the method if the value is one of the package's objects and has it.
  std::optional<Value> call_hook(const Value& object, std::string_view name, std::initializer_list<Value> arguments,
                                 Site site);
  // What an iterator object gives through its method `next`.
  Value drain(const Value& iterator, std::string_view next, std::string_view field, Site site);

  Machine& machine_;
};

// Gives a shell script or function its $1 and $@.
void bind_words(Heap& heap, Scope& scope, std::span<const Value> words);

std::unique_ptr<Semantics> javascript_semantics(Machine& machine);
std::unique_ptr<Semantics> python_semantics(Machine& machine);
std::unique_ptr<Semantics> shell_semantics(Machine& machine);

}  // namespace pkgward
