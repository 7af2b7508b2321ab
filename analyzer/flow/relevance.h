#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "analyzer/flow/api_tree.h"
#include "analyzer/flow/module.h"
#include "analyzer/flow/survey.h"
#include "analyzer/value/heap.h"

namespace pkgward {

// Tells from the words of a function, and from what the variables around it hold, whether it is worth parsing.
class Relevance {
 public:
  Relevance(const Models& models, ApiTree& apis, Heap& heap) : models_(models), apis_(apis), heap_(heap) {}

  enum class Heat : uint8_t {
    kCold,
    kWarm,  // it may give a labelled value, or call a function that reaches a sink
    kHot,   // it may reach a sink itself, or hand a labelled value or a URL to a function that does
  };
  Heat heat_of(const Object& function);
  const Survey& survey_of(const File& file, Family family);

  // The evaluator tells it what variables and properties are given.
  void note_variable(const Module& module, Symbol name, const Value& value) {
    if (value.kind >= Value::Kind::kText && module.layer_depth == 0 && kinds_of(value) != 0) add_name(module, name);
  }
  void note_property(Symbol name, const Value& value);
  // These functions reached a sink, so those that call them matter too.
  void note_sinking(const std::vector<Object*>& functions, const std::deque<Module>& modules);

 private:
  uint8_t kinds_of(const Value& value, Symbol member = nullptr);
  void add_name(const Module& module, Symbol name) { names_[module.file].add(*name, 1); }
  struct Word {
    uint32_t begin;
    uint16_t size;
    uint16_t slot;
  };
  std::span<const Word> words_of(const Object& function, const Survey& survey);
  uint8_t kinds_of_words(const Object& function, const Survey& survey);

  const Models& models_;
  ApiTree& apis_;
  Heap& heap_;
  std::array<std::optional<Surveyor>, kTermNames<Family>.size()> surveyors_;
  std::unordered_map<const File*, Survey> surveys_;
  std::unordered_map<const File*, WordTable> names_;  // variables that may be worth looking up
  WordTable properties_;
  // Functions nest and are asked about in several rounds, so a module is split into words once.
  std::unordered_map<const Module*, std::vector<Word>> words_;
  std::unordered_set<const ir::Function*> sinking_;
};

}  // namespace pkgward
