#pragma once

#include "analyzer/slice/slice.h"

namespace pkgward {

// The agenda runs a method on one sample of its own class, and one closure of each function. The package may have made
// others that hold what it fixes, such as an address: an instance, a subclass, a closure or a bound function. Each of
// those is a variant, to be run as well.
struct Variant {
  Function* function = nullptr;
  Object* receiver = nullptr;  // an instance, a class or a bound function; null for a closure
};

struct Variants {
  std::vector<Variant> found;  // the nearest to a sink first
  bool is_complete = true;     // the search had steps enough
};

// Of all that the heap holds.
Variants find_variants(Machine& machine, Slice& slice);

// A hash of the functions with a sink or a source that a value is or has. Zero if there are none.
uint64_t chain_ends_in(Slice& slice, const Value& part);

// A hash of the text that a value is or was made from, if that is an address, a host, a path in the home folder, a
// command with a path or the name of a secret's variable. Otherwise zero.
uint64_t fixed_target(Machine& machine, const Value& value);

}  // namespace pkgward
