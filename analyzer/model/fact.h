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
  uint8_t guesses = 0;   // how often it was passed on only because it might be

  static constexpr uint8_t kFaintFrom = 3;
  bool is_faint() const { return guesses >= kFaintFrom; }
};

struct Role {
  std::string name;
  std::vector<std::string> texts;  // what it may be
  std::vector<Mark> marks;
  std::vector<Mark> faint_marks;  // which only rules that ask for them see
};

struct Hop {
  Site site;
  std::string note;
};

// Besides its kind's roles, each fact has these two. They have marks and no text.
constexpr std::string_view kGuardRole = "guard";  // the conditions that decide whether it happens
constexpr std::string_view kRouteRole = "route";  // how the code around it and the API's name were come by

struct Fact {
  std::string kind;
  Phase phase = Phase::kInstall;
  Site site;
  std::vector<Role> roles;
  std::vector<Hop> path;  // the entry point, then the calls that lead here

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
