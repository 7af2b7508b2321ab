#include "analyzer/world/recorder.h"

#include <algorithm>
#include <bit>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/hash.h"
#include "analyzer/support/text.h"
#include "analyzer/value/convert.h"

namespace pkgward {
namespace {

constexpr size_t kFactBytes = 1024;
constexpr size_t kBlanksOffScreen = 150;
constexpr size_t kLookBack = 2048;

bool reaches_outside(std::string_view kind) {
  return kind != "env.read" && kind != "env.write" && kind != "file.read" && kind != "probe.compare" &&
         kind != "library.call" && kind != "code.unread" && kind != "module.load" && kind != "api.patch";
}

// A client's other arguments, such as a method or a header, are sometimes taken for its address.
bool may_be_address(std::string_view text) {
  const std::string_view start = text.substr(0, text.find_first_of(".:/"));
  return !contains(start, " ") && (start.size() < text.size() || hole::is_in(text) || text == "localhost");
}

bool is_target(const RoleValue& role, std::span<const RoleValue> roles) {
  return role.name == roles[0].name || role.name == "code";
}

}  // namespace

void Recorder::demand(Taint taint) {
  if (!heap_.taints.has(taint, label::kApproximated)) return;
  for (const Mark& mark : heap_.taints.marks(heap_.taints.only(taint, label::kApproximated)))
    demands_.insert(mark.site);
}

void Recorder::demand_getters(Taint taint) {
  for (const Mark& mark : heap_.taints.marks(heap_.taints.only(taint, label::kApproximated))) {
    if (getters_.contains(mark.site)) demands_.insert(mark.site);
  }
}

void Recorder::note_prefix(Site listing, std::string_view prefix) {
  Taint& picked = picked_[listing];
  picked = heap_.taints.merge(picked, control_.mark(label::kPicked, listing, prefix));
}

// A picked variable is read before its name is tested, so only now can it be said which variables it stands for.
Taint Recorder::with_prefixes(Taint taint) {
  Taints& taints = heap_.taints;
  if (!taints.has(taint, label::kPicked)) return taint;
  Taint named = taints.without(taint, label::kPicked);
  if (taints.has(named, "environment")) return named;
  for (const Mark& mark : taints.marks(taints.only(taint, label::kPicked))) {
    const auto asked = picked_.find(mark.site);
    const Taint some =
        asked != picked_.end() && mark.detail.empty() ? asked->second : control_.mark(label::kEnvironment, mark.site);
    named = taints.merge(named, mark.certainty == Certainty::kPossible ? taints.possible(some) : some);
  }
  return named;
}

void Recorder::record(std::string_view kind, Site site, std::span<const RoleValue> roles) {
  const Trigger& trigger = control_.trigger();
  const bool is_effect = reaches_outside(kind);
  effects_ += is_effect ? 1 : 0;
  const uint64_t place = mix_hash(mix_hash(keyed_hash(kind), static_cast<uint64_t>(trigger.phase)),
                                  uint64_t{site.source} << 32 | site.offset);
  uint64_t identity = mix_hash(place, static_cast<uint64_t>(trigger.certainty) * 2 + (trigger.by_command ? 1 : 0));
  if (is_effect) identity = mix_hash(identity, std::bit_cast<uint64_t>(root_));
  Fact fact{.kind = std::string(kind),
            .phase = trigger.phase,
            .site = site,
            .certainty = trigger.certainty,
            .by_command = trigger.by_command,
            .is_dormant = is_dormant_,
            .root = root_};
  std::vector<Taint> taints;
  Taint relayed = 0;
  size_t bytes = kFactBytes;
  for (const RoleValue& role : roles) {
    taints.push_back(with_prefixes(heap_.deep_taint(role.value)));
    // How data came is told of the fact, and not of each role.
    relayed = heap_.taints.merge(relayed, heap_.taints.only(taints.back(), label::kRelayed));
    taints.back() = role.name == kRouteRole ? heap_.taints.merge(taints.back(), relayed)
                                            : heap_.taints.without(taints.back(), label::kRelayed);
    if (role.name == kRouteRole)
      fact.is_presumed = control_.is_presumed() || heap_.taints.has(taints.back(), label::kPresumed);
    identity = mix_hash(identity, taints.back());
    const bool has_text = role.name != kGuardRole && role.name != kRouteRole;
    // Asks for skipped calls to be followed: any behind a target, but behind a payload only those that may give data.
    if ((is_effect || kind == "file.read") && is_target(role, roles)) demand(taints.back());
    if (role.name == "input" && roles[0].value.is_known_string()) demand(taints.back());
    if (role.name == "payload" && is_effect) demand(heap_.taints.only(taints.back(), label::kLostData));
    fact.roles.push_back({std::string(role.name),
                          has_text ? texts_of(heap_, role.value, control_.family()) : std::vector<std::string>()});
    for (std::string& text : fact.roles.back().texts) {
      if (role.name == "destination" && !may_be_address(text)) text = hole::kUnknown;
      identity = mix_hash(identity, keyed_hash(text));
      bytes += text.size();
    }
  }
  if (!seen_.insert(identity).second) return;
  // Code that runs by itself may not bury an effect under harmless twins, so there only the total is limited.
  if (const uint64_t count = runs_by_itself(trigger.phase) ? 0 : spellings_[place]++;
      count > 0 && count >= heap_.precision.fact_spellings) {
    if (count > std::max<uint64_t>(heap_.precision.fact_spellings, 1) || !is_effect) return;
    fact.kind = "code.unread";
    fact.roles = {{"reason", {"spellings"}}};
    taints.clear();
  }
  for (size_t i = 0; i < taints.size(); ++i) {
    fact.roles[i].marks = heap_.taints.marks(taints[i]);
    bytes += 2 * sizeof(Mark) * fact.roles[i].marks.size();
  }
  heap_.reserve(bytes);
  fact.path = control_.path();
  facts.facts.push_back(std::move(fact));
}

void Recorder::note_login(Taint password) {
  for (Mark& mark : heap_.taints.marks(heap_.taints.only(heap_.taints.proven(password), "argument.secret")))
    logins_.emplace(mark.site, std::move(mark.detail));
}

void Recorder::mark_logins() {
  const auto has_login = [&](const Role& role) {
    return std::ranges::any_of(role.marks, [&](const Mark& mark) {
      return mark.certainty == Certainty::kProven && logins_.contains({mark.site, mark.detail});
    });
  };
  for (Fact& fact : facts.facts) {
    if (!logins_.empty() && fact.kind == "network.send" && std::ranges::any_of(fact.roles, has_login))
      fact.roles.back().marks.push_back({.label = control_.label(label::kLogin)});
  }
}

void Recorder::note_used_answers(size_t first_fact, const FlatSet<Taint>& used) {
  TextSet answered;
  for (const Taint answers : used) {
    for (Mark& answer : heap_.taints.marks(answers)) answered.insert(std::move(answer.detail));
  }
  for (Fact& fact : std::span(facts.facts).subspan(first_fact)) {
    if (fact.kind != "network.send") continue;
    const auto is_answered = [&](const std::string& address) { return answered.contains(address); };
    if (std::ranges::all_of(fact.roles[0].texts, is_answered))
      fact.roles.back().marks.push_back({.label = control_.label(label::kAnswerUsed)});
  }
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
