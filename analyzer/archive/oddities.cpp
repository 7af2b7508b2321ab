#include "analyzer/archive/oddities.h"

#include <algorithm>

#include "analyzer/support/text.h"

namespace pkgward {

void Oddities::note(std::string_view kind, std::string_view subject, std::string_view detail) {
  constexpr ptrdiff_t kMostOfAKind = 32;
  constexpr size_t kLongestText = 1024;
  const ptrdiff_t earlier = std::ranges::count(noted_, kind, &Observation::kind);
  if (earlier > kMostOfAKind) return;
  // Past the cap, one last remark has the subject "further entries". No rule excuses that subject, so a flood of
  // harmless entries cannot hide a real one.
  const bool last = earlier == kMostOfAKind;
  const std::string name = last ? "further entries" : shortened(subject, kLongestText);
  Observation seen{std::string(kind), {last ? "" : name}, name, shortened(detail, kLongestText)};
  const auto same = [&](const Observation& other) {
    return other.kind == kind && other.subject == seen.subject && other.detail == seen.detail;
  };
  if (std::ranges::none_of(noted_, same)) noted_.push_back(std::move(seen));
}

}  // namespace pkgward
