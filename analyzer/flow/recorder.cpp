#include "analyzer/flow/recorder.h"

#include "analyzer/flow/labels.h"
#include "analyzer/support/hash.h"
#include "analyzer/support/text.h"
#include "analyzer/value/convert.h"

namespace pkgward {
namespace {

// Code that runs by itself may not bury an effect under harmless twins, so there only the total is limited.
constexpr uint32_t kMostSpellingsWhenCalled = 32;
constexpr size_t kFactBytes = 2048;
constexpr size_t kBlanksOffScreen = 150;
constexpr size_t kLookBack = 2048;

}  // namespace

void Recorder::record(std::string_view kind, Phase phase, Site site, std::span<const RoleValue> roles, Family family,
                      const std::function<std::vector<Hop>()>& path) {
  Fact fact{.kind = std::string(kind), .phase = phase, .site = site};
  std::vector<Taint> taints;
  uint64_t shape =
      mix_hash(mix_hash(TextHash()(kind), static_cast<uint64_t>(phase)), uint64_t{site.source} << 32 | site.offset);
  uint64_t spelling = 0;
  size_t bytes = kFactBytes;
  for (const RoleValue& role : roles) {
    taints.push_back(heap_.deep_taint(role.value));
    shape = mix_hash(shape, taints.back());
    const bool has_text = role.name != kGuardRole && role.name != kRouteRole;
    fact.roles.push_back(
        {std::string(role.name), has_text ? texts_of(heap_, role.value, family) : std::vector<std::string>()});
    for (const std::string& text : fact.roles.back().texts) {
      spelling = mix_hash(spelling, TextHash()(text));
      bytes += text.size();
    }
  }
  if (!seen_.insert(mix_hash(shape, spelling)).second) return;
  if (!runs_by_itself(phase) && ++spellings_[shape] > kMostSpellingsWhenCalled) return;
  for (size_t i = 0; i < taints.size(); ++i) {
    for (Mark& mark : heap_.taints.marks(taints[i])) {
      // A download that is run is never ordinary, however it got there.
      const bool is_faint = mark.is_faint() && (roles[i].name != "code" || !mark.label->is(label::kResponse));
      (is_faint ? fact.roles[i].faint_marks : fact.roles[i].marks).push_back(std::move(mark));
      bytes += 2 * sizeof(Mark);
    }
  }
  heap_.reserve(bytes);
  fact.path = path();
  facts.facts.push_back(std::move(fact));
}

bool Recorder::is_far_right(Site site) const {
  std::string_view before = facts.sources[site.source].text.substr(0, site.offset);
  before.remove_prefix(before.size() - std::min(before.size(), kLookBack));
  before.remove_prefix(before.rfind('\n') + 1);
  size_t run = 0;
  for (const char c : before) {
    run = c == ' ' ? run + 1 : c == '\t' ? run + 4 : 0;
    if (run >= kBlanksOffScreen) return true;
  }
  return false;
}

}  // namespace pkgward
