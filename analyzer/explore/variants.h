#pragma once

#include "analyzer/slice/slice.h"

namespace pkgward {

// The agenda runs a method on one sample of its own class, and one closure of each function. The package may have made
// others that hold an address: an instance, a subclass or a closure. Each of those is a variant, to be run as well.
struct Variant {
  Function* function = nullptr;
  Object* receiver = nullptr;  // an instance or a class; null for a closure
};

// Of all that the heap holds, the nearest to a sink first.
std::vector<Variant> find_variants(Machine& machine, Slice& slice);

}  // namespace pkgward
