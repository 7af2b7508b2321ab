#pragma once

#include <memory>
#include <string>

#include "analyzer/archive/package.h"
#include "analyzer/ir/unit.h"
#include "analyzer/model/api_models.h"
#include "analyzer/value/value.h"

namespace pkgward {

// A file or a decoded layer, with the state of its evaluation.
struct Module {
  const File* file = nullptr;  // for a layer, the file that held it
  uint32_t source = 0;
  Family family = Family::kJavaScript;
  std::unique_ptr<ir::Unit> unit;
  Phase phase = Phase::kUnreached;  // the earliest in which it ran
  uint32_t layer_depth = 0;         // 0 for a file
  bool partial = false;             // a layer with unknown pieces, which need not parse
  Taint concealment = 0;
  Taint holes = 0;  // the labels of its unknown pieces
  uint32_t runs_as_program = 0;
  uint32_t active_runs = 0;
  size_t reported_gaps = 0;
  Object* scope = nullptr;   // set once it is imported
  Object* holder = nullptr;  // JavaScript's `module`
};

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
  bool spelled = false;  // the name of the method stands in the source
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

}  // namespace pkgward
