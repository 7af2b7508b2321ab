#pragma once

#include <unordered_map>

#include "analyzer/interp/control.h"

namespace pkgward {

class Machine;

// Calls a package's code as a stranger would, with arguments that are known only to be the caller's.
class Driver {
 public:
  explicit Driver(Machine& machine) : machine_(machine) {}

  // A function, or a class's methods on an instance of it.
  void drive(const Value& target, Site site);
  // A method runs on `receiver`, or on a sample of that class. If it is null, on a sample of its own class.
  // A bound function as the receiver is called itself.
  void drive_function(Function& function, Site site, Object* receiver = nullptr);
  bool is_sample(const Object& instance) const { return sampled_.contains(&instance); }
  // What a dotted name in a module leads to, or with "*" for all that it defines.
  void drive_named(const Value& module, std::string_view name, Site site);
  Value callers_value();

  // What the function that was driven last gave back.
  Value take_result() { return std::exchange(result_, {}); }

 private:
  void drive_class(Class& type, Site site);
  Value sample_instance(Object* type, Site site);
  Taint wrapped_parameter_labels(Function& wrapper, Site site);

  Machine& machine_;
  Value result_;
  std::unordered_map<Object*, Value> samples_;
  FlatSet<const Object*> sampled_;
};

}  // namespace pkgward
