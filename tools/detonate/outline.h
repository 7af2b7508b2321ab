#pragma once

#include "tools/detonate/detonation.h"

namespace pkgward {

// What the text and the page both show. It is defanged, but not escaped.
struct DetonationOutline {
  struct Row {
    std::vector<size_t> runs;  // those that showed it
    std::string words;
    std::string note;
    bool is_grave = false;
  };
  struct Section {
    std::string title;
    bool has_runs = false;
    std::vector<Row> rows;
  };

  std::string title;
  std::string summary;
  std::vector<Section> sections;  // none is empty
};

DetonationOutline outline_of(const Detonation& detonation);

}  // namespace pkgward
