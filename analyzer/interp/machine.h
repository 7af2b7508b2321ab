#pragma once

#include "analyzer/interp/api_tree.h"
#include "analyzer/interp/calls.h"
#include "analyzer/interp/classes.h"
#include "analyzer/interp/control.h"
#include "analyzer/interp/driver.h"
#include "analyzer/interp/early_calls.h"
#include "analyzer/interp/effort.h"
#include "analyzer/interp/foreign_fields.h"
#include "analyzer/interp/members.h"
#include "analyzer/interp/outside.h"
#include "analyzer/interp/semantics.h"
#include "analyzer/interp/walker.h"
#include "analyzer/support/limits.h"
#include "analyzer/value/convert.h"

namespace pkgward {

// The abstract interpreter. What is known is computed; on anything else both sides are taken and joined. Its parts
// call each other as the languages' operations do.
class Machine {
 public:
  Machine(const Models& models, const Limits& limits, const Precision& precision);
  // Before anything is evaluated.
  void connect(Outside& outside, Effort& effort) {
    outside_ = &outside;
    effort_ = &effort;
  }

  const Models& models;
  Heap heap;
  ApiTree apis;
  Control control;
  Walker walker;
  Members members;
  Calls calls;
  EarlyCalls early;
  Classes classes;
  Driver driver;
  ForeignFields foreign_fields{heap.taints};

  Outside& outside() { return *outside_; }
  Effort& effort() { return *effort_; }
  // Of the code that is being evaluated.
  Semantics& language() { return *languages_[static_cast<size_t>(control.family())]; }
  Symbol symbol(std::string_view name) { return heap.symbols.intern(name); }
  // Whether the text fits the models' pattern of that name.
  bool fits(std::string_view pattern, std::string_view text) const {
    return models.vocabulary().pattern(pattern)->matches(text);
  }
  Value api_at(std::string_view path) { return Value::api(apis.at(control.family(), path)); }
  Value instance(uint32_t id, Taint taint) { return Value::api(id, heap.make<Instance>(), taint); }
  // As the language converts it, which may run the package's own code.
  Value text_of(const Value& value);
  bool is_spelled_date(const Value& value);
  // Or seconds or milliseconds since 1970, as opposed to a number of days in milliseconds.
  bool is_fixed_date(const Value& value);
  // The guard of what is scheduled for that date.
  Taint wait_until(const Value& date, Site site);
  // The secrets, and the downloads from a fixed host, that a value is or holds as plain data. Only these are followed
  // by a guess through code that is not. An instance of the package's own would bring all that its library knows.
  Taint relayable(const Value& value, int depth = 2);
  Taint relayable(const Call& call);
  // The same data after such a guess, which a further guess no longer shows.
  Taint relayed(Taint data) { return heap.taints.merge(heap.taints.possible(data), control.mark(label::kRelayed, {})); }
  // The labels of a comparison: its operands' probes, noting what they were compared with.
  Taint compare(const Value& left, const Value& right, Site site);

 private:
  Outside* outside_ = nullptr;
  Effort* effort_ = nullptr;
  std::array<std::unique_ptr<Semantics>, kTermNames<Family>.size()> languages_;
};

inline bool touches_host(const ApiNode& api) {
  const std::string_view op = api.model != nullptr ? std::string_view(api.model->op) : "";
  return op.starts_with("effect.") || op == "write" || op == "copy" || op == "delete";
}

// An API whose keys are not its members, such as the environment.
inline bool is_keyed(const ApiNode& node) { return node.model != nullptr && node.model->op.starts_with("keyed."); }

}  // namespace pkgward
