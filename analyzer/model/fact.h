#pragma once

// What the evaluator tells the matcher. Text here may hold the markers of hole.h.

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/vocabulary.h"

namespace pkgward {

struct Site {
  uint32_t source = 0;  // an index of Facts::sources
  uint32_t offset = 0;

  auto operator<=>(const Site&) const = default;
};

// A file, or text that became code.
struct Source {
  std::string file;
  std::string_view text;
  Language language = Language::kJavaScript;
  bool is_layer = false;
  Site kept_at;                        // of a layer: where it was hidden, in an earlier source
  std::vector<std::string> encodings;  // of a layer
};

// A label, and where a value got it.
struct Mark {
  const Label* label = nullptr;
  Site site;
  std::string detail;    // the path, name or URL
  std::string compared;  // constants that a probe was compared with, one a line
  Certainty certainty = Certainty::kProven;
  bool decided = false;  // of a probe: the value is no longer its result, but depends on a test of that
  uint64_t time = 0;     // when it was last picked up, in steps
};

struct Role {
  std::string name;
  std::vector<std::string> texts;  // what it may be
  std::vector<Mark> marks;
};

struct Hop {
  Site site;
  std::string note;
  uint64_t time = 0;
  bool is_secondary = false;  // an entry point of import, but not the main one
};

// Besides its kind's roles, each fact has these two. They have marks and no text.
constexpr std::string_view kGuardRole = "guard";  // the conditions that decide whether it happens
constexpr std::string_view kRouteRole = "route";  // how the code around it and the API's name were come by

struct Fact {
  std::string kind;
  Phase phase = Phase::kInstall;
  Site site;
  std::vector<Role> roles;
  std::vector<Hop> path;                     // the entry point, then the calls that lead here
  Certainty certainty = Certainty::kProven;  // whether the code is known to run
  bool by_command = false;                   // it happens only under a subcommand that the user names
  bool is_presumed = false;  // in a function that escaped, or in a file that nothing but its path publishes
  bool is_dormant = false;   // in a branch that a known condition keeps shut
  void* root = nullptr;      // the function that was run as a caller would, if that led here

  // Code that is only presumed or guessed to run by itself is held to what called code may do, except at install.
  Phase judged_phase() const {
    const bool is_doubtful = is_presumed || (certainty == Certainty::kPossible && phase == Phase::kImport);
    return is_doubtful && phase != Phase::kInstall ? std::max(phase, Phase::kCall) : phase;
  }
  const Role* role(std::string_view name) const {
    for (const Role& role : roles) {
      if (role.name == name) return &role;
    }
    return nullptr;
  }
};

struct Facts {
  std::vector<Source> sources;
  std::vector<Fact> facts;
};

}  // namespace pkgward
