#include "analyzer/explore/gaps.h"

#include <algorithm>

namespace pkgward {

void record_gaps(World& world, Indexes& indexes) {
  constexpr auto kReasons = std::to_array<std::string_view>({"syntax", "syntax-depth", "encoding"});
  for (Module& module : world.modules.all()) {
    const std::vector<ir::Gap>& gaps = module.unit->gaps();
    if (module.reported_gaps == gaps.size() || module.partial) continue;
    const auto fresh = std::span(gaps).subspan(std::exchange(module.reported_gaps, gaps.size()));
    // A token that the grammar does not know, with no way to a sink named around it, hides nothing.
    const auto may_hide = [&](const ir::Gap& gap) {
      constexpr uint32_t kAround = 64;
      return module.layer_depth != 0 || gap.kind != ir::Gap::Kind::kSyntaxError || gap.end - gap.begin > kAround ||
             any_in(indexes.of(module).sinks, gap.begin - std::min(gap.begin, kAround), gap.end + kAround);
    };
    const auto hiding = std::ranges::find_if(fresh, may_hide);
    const bool is_inert = hiding == fresh.end();
    const ir::Gap gap = is_inert ? fresh[0] : *hiding;
    const Value reason = Heap::literal(kReasons[static_cast<size_t>(gap.kind)], module.concealment);
    const Value place = Heap::literal(module.layer_depth != 0 ? "text" : is_inert ? "inert" : "file");
    const auto route = world.control.with_callee_route(module.presumed);
    world.emit("code.unread", {module.source, gap.begin}, {{"reason", reason}, {"detail", place}});
  }
}

}  // namespace pkgward
