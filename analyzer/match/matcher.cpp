#include "analyzer/match/matcher.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace pkgward {
namespace {

// The first match that fits grades the fact.
void apply_rule(const Rule& rule, const Fact& fact, Tester& tester, std::vector<Hit>& hits) {
  for (const RuleMatch& match : rule.matches) {
    if (!match.phases.empty() && std::ranges::count(match.phases, fact.judged_phase()) == 0) continue;
    std::optional<Evidence> evidence = tester.test(match.predicate);
    if (!evidence || (match.only_proven && std::max(fact.certainty, evidence->certainty) != Certainty::kProven))
      continue;
    hits.push_back({&rule, &fact, match.verdict, match.severity, match.notable, match.message, std::move(*evidence)});
    return;
  }
}

bool is_graver(const Hit& a, const Hit& b) {
  return std::tuple(a.verdict, a.severity, b.certainty(), b.fact->phase) >
         std::tuple(b.verdict, b.severity, a.certainty(), a.fact->phase);
}

// Whether the fact ends a long chain of calls and has a guessed mark. Its other marks are then unreliable too, so it
// must not block.
bool is_blurred(const Fact& fact) {
  constexpr size_t kLongChain = 7;
  const auto is_guessed = [](const Mark& mark) { return mark.certainty == Certainty::kPossible; };
  return fact.path.size() >= kLongChain &&
         std::ranges::any_of(fact.roles, [&](const Role& role) { return std::ranges::any_of(role.marks, is_guessed); });
}

std::vector<Hit> hits_of(const Fact& fact, const std::vector<const Rule*>& rules, const Table& table, Tester tester,
                         const Manifest& manifest) {
  std::vector<Hit> hits;
  table.judge(fact, tester, manifest, hits);
  tester.is_flagged = [&](std::string_view name) {
    const auto verdict = parse_term<Verdict>(name);
    return std::ranges::any_of(hits, [&](const Hit& hit) {
      return !hit.rule->follows_others && (verdict ? hit.verdict >= *verdict : hit.rule->info.category == name);
    });
  };
  for (const bool second_round : {false, true}) {
    for (const Rule* rule : rules) {
      if (rule->follows_others == second_round) apply_rule(*rule, fact, tester, hits);
    }
  }
  for (Hit& hit : hits) {
    if (hit.certainty() == Certainty::kPossible || is_blurred(fact))
      hit.verdict = std::min(hit.verdict, Verdict::kReview);
  }
  return hits;
}

// Lowers a fallback hit where a more specific hit already fails the same place, so that a chain fails only once.
void lower_fallbacks(std::vector<Hit>& hits) {
  std::set<Site> failing;
  for (const Hit& hit : hits) {
    if (hit.verdict < Verdict::kReview || hit.is_fallback) continue;
    failing.insert(hit.fact->site);
    for (const Mark* mark : hit.evidence.marks) failing.insert(mark->site);
  }
  for (Hit& hit : hits) {
    if (!hit.is_fallback || hit.verdict < Verdict::kReview || !failing.contains(hit.fact->site)) continue;
    hit.verdict = Verdict::kAllow;
    hit.severity = Severity::kLow;
  }
}

}  // namespace

std::vector<Hit> match_rules(const std::vector<Rule>& rules, const Table& table, const Facts& facts,
                             const Manifest& manifest) {
  std::map<std::string_view, std::vector<const Rule*>> by_kind;
  for (const Rule& rule : rules) {
    for (const RuleMatch& match : rule.matches) {
      for (const std::string& kind : match.predicate.facts) {
        if (std::ranges::count(by_kind[kind], &rule) == 0) by_kind[kind].push_back(&rule);
      }
    }
  }
  std::vector<Hit> hits;
  std::map<std::tuple<const Rule*, Site, std::string_view>, size_t> by_place;
  for (const Fact& fact : facts.facts) {
    // Observations often share a place, such as the start of a manifest, so their subject tells them apart.
    const Role* subject = fact.role("subject");
    for (Hit& hit : hits_of(fact, by_kind[fact.kind], table, Tester(fact, facts, manifest), manifest)) {
      const std::string_view key =
          subject != nullptr && !subject->texts.empty() ? subject->texts[0] : std::string_view();
      const auto [place, is_new] = by_place.try_emplace({hit.rule, fact.site, key}, hits.size());
      if (is_new) {
        hits.push_back(std::move(hit));
      } else if (is_graver(hit, hits[place->second])) {
        hits[place->second] = std::move(hit);
      }
    }
  }
  lower_fallbacks(hits);
  return hits;
}

}  // namespace pkgward
