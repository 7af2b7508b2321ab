#pragma once

#include <functional>

#include "analyzer/model/api_models.h"
#include "analyzer/value/heap.h"

namespace pkgward {

struct RoleValue {
  std::string_view name;
  Value value;
};

// Turns values into facts, and drops those that it has already.
class Recorder {
 public:
  explicit Recorder(Heap& heap) : heap_(heap) {}

  Facts facts;

  void record(std::string_view kind, Phase phase, Site site, std::span<const RoleValue> roles, Family family,
              const std::function<std::vector<Hop>()>& path);
  // Whether a long run of blanks pushes `site` out of sight.
  bool is_far_right(Site site) const;

 private:
  Heap& heap_;
  FlatSet<uint64_t> seen_;
  FlatMap<uint64_t, uint32_t> spellings_;  // how many texts each place has had with the same labels
};

}  // namespace pkgward
