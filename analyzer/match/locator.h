#pragma once

#include <map>
#include <vector>

#include "analyzer/model/fact.h"
#include "analyzer/verdict/package_report.h"

namespace pkgward {

// Turns sites into lines, columns and excerpts, and numbers the layers that a report shows.
class Locator {
 public:
  explicit Locator(const Facts& facts) : facts_(facts) {}

  // The file, line and column. Those of decoded code are where it was hidden.
  TraceStep place(Site site);
  // The same, with an excerpt.
  TraceStep step(Site site, StepRole role, std::string note);
  // The source around a site, on one line.
  std::string quote(Site site) const;
  // Adds the layer to the report, and returns its number there; 0 for a file.
  uint32_t show_layer(uint32_t source);
  std::vector<Layer> take_layers() { return std::move(layers_); }

 private:
  const std::vector<uint32_t>& line_starts(uint32_t source);
  uint32_t characters_before(uint32_t source, uint32_t offset);

  const Facts& facts_;
  std::map<uint32_t, std::vector<uint32_t>> line_starts_;
  std::map<uint32_t, std::vector<uint32_t>> characters_;  // before each block of a source
  std::map<uint32_t, uint32_t> layer_numbers_;
  std::vector<Layer> layers_;
};

}  // namespace pkgward
