#pragma once

#include "analyzer/interp/control.h"

namespace pkgward {

class Machine;

// Classes and their instances.
class Classes {
 public:
  explicit Classes(Machine& machine);

  Value eval_class(const ir::Node& node);
  Value construct(const Value& callee, Call& call);
  // `target` is `super` or a member of it.
  Value call_super(const ir::Node& target, Call& call);
  Value super_member(Symbol name, Site site);
  // A method that a subclass of one of the language's containers inherits. The call names it and its receiver.
  Value call_on_entries(Call call);
  // Those of its instances, the inherited ones too.
  std::vector<Function*> methods_of(Object& prototype);
  // Whether the method is one that the instance has from its base.
  static bool inherits(const Value& instance, const Value& method) {
    return instance.as<Record>() != nullptr && instance.as<Record>()->outside_base.instance() == method.instance();
  }
  bool derives_from(const Value& instance, const Value& outside_class);
  // The runtime may call an object's hooks at any time, so they escape when it is made.
  void escape_hooks(Object* object, Site site);

 private:
  Value outside_part(Object* prototype);
  void fill_entries(const Call& call);
  void set_fields(Class& type, const Value& self, Site site);
  // Gives what the constructor returns.
  Value initialize(Class& type, const Value& self, const Call& call);

  Machine& machine_;
  Heap& heap_;
  Control& control_;
  Value allocated_;  // the instance that is being made
  FlatSet<const Object*> hooks_escaped_;
};

}  // namespace pkgward
