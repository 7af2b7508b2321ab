#pragma once

#include <vector>

#include "analyzer/model/api_models.h"
#include "analyzer/value/object.h"

namespace pkgward {

struct Launch;

// The arguments of a call.
struct Call {
  Site site;
  std::vector<Value> args;
  std::vector<std::pair<Symbol, Value>> keywords;
  Value self;
  Value rest;  // stands for arguments past the known ones; undefined when there are none
  bool constructs = false;
  bool decorates = false;
  bool spelled = false;    // the name of the method stands in the source
  bool is_tested = false;  // its result is a condition
  Symbol method = nullptr;
  // Set on the way into a model.
  const ApiModel* model = nullptr;
  uint32_t api = 0;
  const Launch* launch = nullptr;  // of a command

  Value operator[](size_t index) const { return index < args.size() ? args[index] : rest; }
  Value keyword(std::string_view name) const {
    for (const auto& [key, value] : keywords) {
      if (*key == name) return value;
    }
    return {};
  }
};

// Whether a method of this name most likely keeps its arguments in its receiver.
inline bool is_changing_method(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"push", "unshift", "append", "extend", "insert", "add", "set", "update", "setdefault", "put"});
  return std::ranges::count(kNames, name) != 0;
}

}  // namespace pkgward
