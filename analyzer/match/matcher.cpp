#include "analyzer/match/matcher.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A secret is at home with its issuer's hosts. One with no known issuer is at home where its name says: ACME_API_KEY
// at api.acme.example.
bool is_foreign(const Mark& secret, std::string_view destination) {
  const std::string host = host_of(destination);
  if (contains(secret.detail, "://") && host_of(secret.detail) == host) return false;
  if (secret.label->issuer != nullptr) return !secret.label->issuer->matches(host);
  const std::string owner = replace_all(owner_of(host), "-", "");
  static constexpr auto kCommonWords =
      std::to_array<std::string_view>({"api", "key", "token", "secret", "auth", "access", "password"});
  const std::string name = lowercase(secret.detail);
  return std::ranges::none_of(split(name, '_'), [&](std::string_view word) {
    return word.size() > 2 && std::ranges::count(kCommonWords, word) == 0 &&
           (owner.starts_with(word) || (word.size() > 3 && contains(owner, word)));
  });
}

// As ACME_CLOUD_TOKEN does with acme-js and with @acme/client.
bool starts_with_name(std::string_view variable, std::string_view package) {
  constexpr size_t kShortestName = 4;
  if (package.starts_with('@')) package.remove_prefix(1);
  const std::string name = lowercase(package.substr(0, package.find_first_of("/-_.")));
  return name.size() >= kShortestName && replace_all(lowercase(variable), "_", "").starts_with(name);
}

class FactJudge {
 public:
  FactJudge(const Fact& fact, const Facts& facts, const Manifest& manifest)
      : fact_(fact), file_(facts.sources[fact.site.source].file), manifest_(manifest) {}

  void apply(const Rule& rule) {
    for (const RuleMatch& match : rule.matches) {
      if (std::ranges::count(match.facts, fact_.kind) == 0) continue;
      if (!match.phases.empty() && std::ranges::count(match.phases, fact_.phase) == 0) continue;
      evidence_.clear();
      match_ = &match;
      if (!std::ranges::all_of(match.when, [&](const AnyOf& line) { return holds(line, false); })) continue;
      if (std::ranges::any_of(match.unless, [&](const AnyOf& line) { return holds(line, true); })) continue;
      hits_.push_back({&rule, &match, &fact_, evidence_});
      return;
    }
  }

  std::vector<Hit>& hits() { return hits_; }

 private:
  // An excuse must hold for every text that a role may have; an accusation for one.
  bool holds(const AnyOf& line, bool excuse) {
    bool held = false;
    for (const Condition& condition : line) {
      switch (condition.kind) {
        case Condition::Kind::kIs:
          held = held || text_is(condition, excuse || condition.only);
          break;
        case Condition::Kind::kFrom:
          held = has_mark(condition, excuse) || held;
          break;
        case Condition::Kind::kFlagged:
          held = held || is_flagged(condition.name);
          break;
      }
    }
    return held;
  }

  bool fits(const Condition& condition, std::string_view text) const {
    if (condition.pattern != nullptr) return condition.pattern->matches(text);
    if (condition.own == Condition::Own::kName) return starts_with_name(text, manifest_.name);
    if (condition.own == Condition::Own::kVersion)
      return !manifest_.version.empty() && contains(text, manifest_.version);
    const std::string host = host_of(text);
    const std::string_view owner = owner_of(host);
    return (owner.size() > 2 && contains(lowercase(manifest_.name), owner)) ||
           std::ranges::any_of(manifest_.own_urls,
                               [&](const std::string& url) { return owner_of(host_of(url)) == owner; });
  }

  bool text_is(const Condition& condition, bool all) const {
    if (condition.role == "file") return fits(condition, file_);
    const Role* role = fact_.role(condition.role);
    if (role == nullptr || role->texts.empty()) return false;
    // A path may reach the package's own folder by its name.
    const std::string own_folder = condition.role == "path" && all ? "/node_modules/" + manifest_.name + "/" : "";
    const auto fitting = [&](const std::string& text) {
      return fits(condition, own_folder.empty() ? text : replace_all(text, own_folder, "/node_modules/self/"));
    };
    if (all) return std::ranges::all_of(role->texts, fitting);
    return std::ranges::any_of(role->texts,
                               [&](const std::string& text) { return fitting(text) && !is_excused(*role, text); });
  }

  // Of several destinations, one that the match excuses cannot be the one that accuses.
  bool is_excused(const Role& role, std::string_view text) const {
    if (role.name != "destination" || role.texts.size() < 2) return false;
    return std::ranges::any_of(match_->unless, [&](const AnyOf& line) {
      return std::ranges::any_of(line, [&](const Condition& condition) {
        return condition.kind == Condition::Kind::kIs && condition.role == role.name && fits(condition, text);
      });
    });
  }

  bool passes_filter(const Condition& condition, const Mark& mark) const {
    switch (condition.filter) {
      case Condition::Filter::kNone:
      case Condition::Filter::kFaint:
        return true;
      case Condition::Filter::kWhere:
        return fits(condition, mark.detail);
      case Condition::Filter::kOutside:
        return !fits(condition, mark.detail);
      case Condition::Filter::kCompared:
        return !mark.compared.empty() && fits(condition, mark.compared);
      case Condition::Filter::kForeign:
        break;
    }
    const Role* destination = fact_.role("destination");
    return destination == nullptr || destination->texts.empty() ||
           std::ranges::any_of(destination->texts, [&](const std::string& text) {
             return !hole::is_in(owner_of(host_of(text))) && is_foreign(mark, text) && !is_excused(*destination, text);
           });
  }

  bool has_mark(const Condition& condition, bool excuse) {
    bool found = false;
    for (const Role& role : fact_.roles) {
      if (role.name != condition.role &&
          (condition.role != "any" || role.name == kGuardRole || role.name == "response"))
        continue;
      for (const Mark& mark : condition.filter == Condition::Filter::kFaint ? role.faint_marks : role.marks) {
        if (!mark.label->is(condition.name) || !passes_filter(condition, mark)) continue;
        found = true;
        if (!excuse) evidence_.push_back(&mark);
      }
    }
    return found;
  }

  bool is_flagged(std::string_view name) const {
    const auto verdict = parse_term<Verdict>(name);
    return std::ranges::any_of(hits_, [&](const Hit& hit) {
      if (hit.rule->follows_others) return false;
      return verdict ? hit.match->verdict >= *verdict : hit.rule->info.category == name;
    });
  }

  const Fact& fact_;
  std::string_view file_;
  const Manifest& manifest_;
  const RuleMatch* match_ = nullptr;
  std::vector<const Mark*> evidence_;
  std::vector<Hit> hits_;
};

bool is_graver(const Hit& a, const Hit& b) {
  return std::tie(a.match->verdict, a.match->severity, b.fact->phase) >
         std::tie(b.match->verdict, b.match->severity, a.fact->phase);
}

}  // namespace

std::vector<Hit> match_rules(const std::vector<Rule>& rules, const Facts& facts, const Manifest& manifest) {
  std::vector<Hit> hits;
  std::map<std::tuple<const Rule*, Site, std::string_view>, size_t> by_place;
  for (const Fact& fact : facts.facts) {
    FactJudge judge(fact, facts, manifest);
    for (const bool second_round : {false, true}) {
      for (const Rule& rule : rules) {
        if (rule.follows_others == second_round) judge.apply(rule);
      }
    }
    // Observations often share a place, such as the start of a manifest, so their subject tells them apart.
    const Role* subject = fact.role("subject");
    const std::string_view key = subject != nullptr && !subject->texts.empty() ? subject->texts[0] : std::string_view();
    for (Hit& hit : judge.hits()) {
      const auto [place, is_new] = by_place.try_emplace({hit.rule, fact.site, key}, hits.size());
      if (is_new) {
        hits.push_back(std::move(hit));
      } else if (is_graver(hit, hits[place->second])) {
        hits[place->second] = std::move(hit);
      }
    }
  }
  return hits;
}

}  // namespace pkgward
