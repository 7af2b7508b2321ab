#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/flow/words.h"
#include "analyzer/model/api_models.h"

namespace pkgward {

// What one pass over the bytes of a source file tells, without parsing it.
struct Survey {
  std::vector<uint32_t> sinks;               // where it names a way to a sink, or hides a name
  std::vector<uint32_t> clues;               // where it names a source of labelled values, or a URL
  std::vector<std::string_view> specifiers;  // what JavaScript seems to import
  // Comments and strings, if a sink's name made them worth finding.
  std::optional<std::vector<std::pair<uint32_t, uint32_t>>> inert;
  bool touches_files = false;
  bool has_url = false;
  bool has_source = false;
  bool imports_all = false;  // a module with sinks, with `*`: then any name may be one
};

bool any_in(const std::vector<uint32_t>& sorted_offsets, uint32_t begin, uint32_t end);

class Surveyor {
 public:
  Surveyor(const ApiModels& models, Family family);
  Survey survey(std::string_view text, Language language) const;

 private:
  class Pass;
  const ApiModels& models_;
  Family family_;
  WordTable words_;
};

}  // namespace pkgward
