#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <string_view>

#include "analyzer/value/taint.h"

namespace pkgward {

struct Instance;
struct Object;

// What an expression may be. Values are small and immutable; text and objects live in the Heap.
struct Value {
  // GCC 12 cannot give a default to a bit-field of a scoped enumeration.
  enum Kind : uint8_t {
    kUndefined,
    kNull,
    kBool,
    kNumber,
    kText,
    kBytes,
    kObject,
    kApi,      // something outside the package, known by its path. `object` is an Instance, or null
    kChoice,   // one of a few texts, objects and APIs
    kUnknown,  // `object`, if not null, holds values that this one may be, and that were too many to keep apart
  };
  enum Flag : uint8_t {
    kAscii = 1 << 0,
    kPartial = 1 << 1,      // text with unknown pieces
    kMaybeAbsent = 1 << 2,  // or else undefined, null or false
    kFloat = 1 << 3,        // Python keeps 1.0 apart from 1
    kHasSides = kFloat,     // of a choice: it is known what each alternative needs to have happened
    kPickedName = 1 << 4,   // the name of a variable that may start with anything
    kUnaskedName = 1 << 5,  // of one that starts with none of the prefixes that the code asks for
    kUniversal = 1 << 6,    // a function of the language itself, which every runtime has
  };

  static constexpr int kSizeBits = 28;

  // Packed so that a value is returned in two registers.
  Kind kind : 4 = Kind::kUndefined;
  uint32_t size : kSizeBits = 0;  // of text, bytes or choices; for an API, its id
  uint8_t flags : 7 = 0;
  Taint taint : kTaintBits = 0;
  union {
    double number = 0;
    const char* data;
    Object* object;
    const Value* choices;
  };

  static Value unknown(Taint taint = 0) { return {.kind = Kind::kUnknown, .taint = taint}; }
  static Value one_of(Object* holder, Taint taint) {
    Value value = unknown(taint);
    value.object = holder;
    return value;
  }
  static Value null() { return {.kind = Kind::kNull}; }
  static Value boolean(bool truth, Taint taint = 0) { return {Kind::kBool, 0, 0, taint, {truth ? 1.0 : 0.0}}; }
  static Value of(double number, Taint taint = 0) { return {Kind::kNumber, 0, 0, taint, {number}}; }
  static Value of(Object* object) {
    Value value{.kind = Kind::kObject};
    value.object = object;
    return value;
  }
  static Value api(uint32_t id, Object* state = nullptr, Taint taint = 0) {
    Value value{.kind = Kind::kApi, .size = id, .taint = taint};
    value.object = state;
    return value;
  }

  // In one piece, since a processor stalls on a value that is read whole just after a part of it was written.
  Value with_taint(Taint labels) const {
    constexpr int kOtherBits = 64 - kTaintBits;
    auto words = std::bit_cast<std::array<uint64_t, 2>>(*this);
    words[0] = (words[0] & ((uint64_t{1} << kOtherBits) - 1)) | uint64_t{labels} << kOtherBits;
    return std::bit_cast<Value>(words);
  }

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool is_undefined() const { return kind == Kind::kUndefined; }
  bool is_null() const { return kind == Kind::kNull; }
  bool is_nullish() const { return kind <= Kind::kNull; }
  bool is_number() const { return kind == Kind::kNumber; }
  bool is_text() const { return kind == Kind::kText; }
  bool is_bytes() const { return kind == Kind::kBytes; }
  bool is_object() const { return kind == Kind::kObject; }
  bool is_api() const { return kind == Kind::kApi; }
  bool is_universal() const { return is_api() && has(kUniversal) && !has(kMaybeAbsent); }
  bool is_choice() const { return kind == Kind::kChoice; }
  bool has_sides() const { return is_choice() && has(kHasSides); }
  bool is_unknown() const { return kind == Kind::kUnknown; }
  bool is_string() const { return is_text() || is_bytes(); }
  bool is_known_string() const { return is_string() && !has(kPartial); }
  bool is_constant() const { return kind <= Kind::kBytes && !has(kPartial); }
  inline bool is_list() const;
  inline bool is_callable() const;
  // Null unless it is an object of that type.
  template <typename Type>
  Type* as() const;
  inline Instance* instance() const;

  std::string_view text() const { return {data, size}; }
  // The value itself, unless it is a choice. It must outlive the span.
  std::span<const Value> alternatives() const { return is_choice() ? std::span(choices, size) : std::span(this, 1); }
};

static_assert(sizeof(Value) == 16);

}  // namespace pkgward
