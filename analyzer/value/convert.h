#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/api_models.h"
#include "analyzer/value/heap.h"

// Truth, text and numbers, as each language has them.
namespace pkgward {

// Nothing if it could be either.
std::optional<bool> truth_of(const Value& value, Family family);
// Text, or a choice of texts. What is not known becomes an unknown piece that keeps its labels.
Value to_text(Heap& heap, const Value& value, Family family);
// The texts that a value may be.
std::vector<std::string> texts_of(Heap& heap, const Value& value, Family family);
// Joins two results of to_text.
Value append_text(Heap& heap, const Value& left, const Value& right);
std::optional<double> to_number(const Value& value);
// A whole number of moderate size.
std::optional<int64_t> to_index(const Value& value);
int32_t to_int32(double number);
std::string number_text(double number, bool python_float = false);
// Of known text, bytes or a list of numbers.
std::optional<std::string> to_bytes(const Value& value);

// In the language's units. The string must be known.
size_t length_of(Heap& heap, const Value& string, Family family);
char32_t unit_at(Heap& heap, const Value& string, size_t index, Family family);
Value substring(Heap& heap, const Value& string, size_t begin, size_t end, Family family);
// Pairs of surrogates become one character.
Value text_from_units(Heap& heap, std::u32string_view units, Taint taint = 0);

// The key that a constant stands for in a record or dict; null for anything else.
Symbol key_of(Heap& heap, const Value& key, Family family);
Value key_value(Symbol key);

// The text of an address that has since been given data, such as a parameter, is no longer all of it.
Value amended(Heap& heap, const Value& text, const Instance& instance, Taint held);

}  // namespace pkgward
