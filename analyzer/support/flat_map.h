#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstdint>

#include "analyzer/support/hash.h"

namespace pkgward {

// robin_map uses a hash's low bits, which vary little among pointers and packed pairs, so the bits are mixed first.
struct ScalarHash {
  size_t operator()(uint64_t number) const { return mix_hash(number >> 32, number); }
  size_t operator()(const void* pointer) const { return (*this)(reinterpret_cast<uintptr_t>(pointer)); }
};

// For the evaluator's busiest tables, keyed by a number or a pointer. An insertion moves the other entries.
template <typename Key, typename Mapped>
using FlatMap = tsl::robin_map<Key, Mapped, ScalarHash>;
template <typename Key>
using FlatSet = tsl::robin_set<Key, ScalarHash>;

}  // namespace pkgward
