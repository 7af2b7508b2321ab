#include "analyzer/match/summary.h"

#include <re2/re2.h>

#include <algorithm>
#include <tuple>

#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kSubjectBytes = 400;
constexpr size_t kMostNeeds = 200;

void add_sorted(std::vector<std::string>& set, std::string item) {
  const auto place = std::ranges::lower_bound(set, item);
  if (set.size() < kMostNeeds && (place == set.end() || *place != item)) set.insert(place, std::move(item));
}

std::span<const std::string> texts_of(const Fact& fact, std::string_view name) {
  const Role* role = fact.role(name);
  return role != nullptr ? std::span(role->texts) : std::span<const std::string>();
}

// Skips the package's own folder, which needs no grant, and wholly unknown names, which cannot be granted.
void add_needs(std::vector<std::string>& needs, std::span<const std::string> texts) {
  for (const std::string& text : texts) {
    const bool own = text.starts_with(hole::kPackage) && !contains(text, "/..");
    if (!text.empty() && !own && text != hole::kUnknown) add_sorted(needs, hole::spell(shortened(text, kSubjectBytes)));
  }
}

bool is_open_end(const Fact& fact) {
  const auto any_text = [&](std::string_view role, const auto& fits) {
    return std::ranges::any_of(texts_of(fact, role), fits);
  };
  const auto is_unknown = [](const std::string& text) { return text == hole::kUnknown; };
  const auto names_host = [](const std::string& text) { return contains(host_of(text), "."); };
  if (fact.kind == "network.send" || fact.kind == "network.lookup") return any_text("destination", names_host);
  if (fact.kind == "code.eval") return any_text("code", is_unknown);
  if (fact.kind == "process.run") return any_text("command", is_unknown);
  if (fact.kind != "library.call") return false;
  constexpr auto kTelling = std::to_array<std::string_view>(
      {"credential", "environment", "identity", "personal", "host.file", "host.output", "network"});
  const auto is_telling = [&](const Mark& mark) {
    return std::ranges::any_of(kTelling, [&](std::string_view label) { return mark.label->is(label); });
  };
  const Role* payload = fact.role("payload");
  return (payload != nullptr && std::ranges::any_of(payload->marks, is_telling)) ||
         any_text("text", [&](const std::string& text) { return contains(text, "://") && names_host(text); });
}

}  // namespace

std::string without_temporary_numbers(std::string spelled) {
  static const RE2 numbered(R"((\{tmp\}/tmp)\d+(\{\?\}))", RE2::Latin1);
  RE2::GlobalReplace(&spelled, numbered, R"(\1\2)");
  return spelled;
}

bool has_open_chain(const Facts& facts, Phase earliest) {
  return std::ranges::any_of(facts.facts, [&](const Fact& fact) {
    return fact.phase >= earliest && runs_by_itself(fact.judged_phase()) && is_open_end(fact);
  });
}

std::vector<std::string> takers_of_secrets(const Facts& facts) {
  const auto is_secret = [](const Mark& mark) {
    return mark.certainty == Certainty::kProven && (mark.label->is("credential") || mark.label->is("environment") ||
                                                    mark.label->is("personal") || mark.label->is("identity"));
  };
  std::vector<std::string> takers;
  for (const Fact& fact : facts.facts) {
    const Role* payload = fact.kind == "library.call" ? fact.role("payload") : nullptr;
    if (payload != nullptr && runs_by_itself(fact.judged_phase()) && std::ranges::any_of(payload->marks, is_secret))
      std::ranges::copy(texts_of(fact, "api"), std::back_inserter(takers));
  }
  return takers;
}

Needs summarize_needs(const Facts& facts) {
  Needs needs;
  for (const Fact& fact : facts.facts) {
    if (fact.phase != Phase::kInstall) continue;
    if (fact.kind == "network.send" || fact.kind == "network.lookup") {
      for (const std::string& destination : texts_of(fact, "destination")) {
        std::string host = host_of(destination);
        while (host.ends_with(hole::kUnknown)) host.resize(host.size() - hole::kSize);
        if (contains(host, ".") && !hole::is_in(host)) add_sorted(needs.network, std::move(host));
      }
    }
    if (fact.kind == "process.run") add_needs(needs.commands, texts_of(fact, "program"));
    if (fact.kind == "file.read") add_needs(needs.reads, texts_of(fact, "path"));
    if (fact.kind == "file.write" || fact.kind == "file.delete") add_needs(needs.writes, texts_of(fact, "path"));
    if (fact.kind == "env.read") add_needs(needs.env, texts_of(fact, "name"));
  }
  return needs;
}

std::vector<Behaviour> summarize_behaviours(const Facts& facts, const Vocabulary& vocabulary, Locator& locator) {
  std::map<std::tuple<Phase, std::string_view, std::string>, Behaviour> merged;
  for (const Fact& fact : facts.facts) {
    const FactKind* kind = vocabulary.fact(fact.kind);
    if (kind == nullptr || !kind->behaviour) continue;
    for (const std::string& text : texts_of(fact, kind->roles[0])) {
      const std::string subject = hole::spell(shortened(text, kSubjectBytes));
      const auto [entry, is_new] = merged.try_emplace({fact.phase, fact.kind, subject});
      Behaviour& behaviour = entry->second;
      if (is_new) {
        const TraceStep place = locator.place(fact.site);
        behaviour = {fact.kind,  fact.phase,    without_temporary_numbers(subject), {}, {}, place.file,
                     place.line, fact.certainty};
        behaviour.excerpt = locator.quote(fact.site);
      }
      behaviour.dormant = fact.is_dormant && (is_new || behaviour.dormant);
      behaviour.certainty = std::min(behaviour.certainty, fact.certainty);
      for (const Role& role : fact.roles) {
        for (const Mark& mark : role.marks) {
          const bool is_guard = role.name == kGuardRole;
          if (mark.label->is("probe") == is_guard && !mark.label->bookkeeping && !mark.label->is(label::kSearched)) {
            add_sorted(is_guard ? behaviour.guards : behaviour.carries, mark.label->name);
          }
          if (!is_guard && mark.label->is(label::kCaller)) add_sorted(behaviour.inputs, "caller");
          // A mere name makes a value a request, so a guessed flow on top of that says nothing. What a program reads is
          // no part of its command.
          if (!is_guard && role.name != "input" && mark.label->is(label::kRequest) &&
              mark.certainty == Certainty::kProven)
            add_sorted(behaviour.inputs, "request");
        }
      }
    }
  }
  std::vector<Behaviour> behaviours;
  behaviours.reserve(merged.size());
  for (auto& [key, behaviour] : merged) behaviours.push_back(std::move(behaviour));
  return behaviours;
}

std::vector<GuardedEffect> summarize_guards(const Facts& facts, const Vocabulary& vocabulary) {
  constexpr size_t kMostGuardedEffects = 2000;
  std::vector<GuardedEffect> effects;
  for (const Fact& fact : facts.facts) {
    const FactKind* kind = vocabulary.fact(fact.kind);
    const Role* role = fact.role(kGuardRole);
    if (kind == nullptr || !kind->behaviour || role == nullptr || fact.kind.starts_with("env.")) continue;
    std::vector<Guard> guards;
    for (const Mark& mark : role->marks) {
      if (!mark.label->is(label::kProbe) && !mark.label->is(label::kCondition)) continue;
      Guard guard{mark.label->name, hole::spell(mark.detail)};
      for (const std::string_view constant : split(mark.compared, '\n')) {
        if (!constant.empty()) guard.compared.push_back(hole::spell(constant));
      }
      if (std::ranges::count(guards, guard) == 0) guards.push_back(std::move(guard));
    }
    for (const std::string& text : texts_of(fact, kind->roles[0])) {
      if (guards.empty() || effects.size() == kMostGuardedEffects) break;
      GuardedEffect effect{fact.kind, hole::spell(shortened(text, kSubjectBytes)), guards};
      if (std::ranges::count(effects, effect) == 0) effects.push_back(std::move(effect));
    }
  }
  return effects;
}

}  // namespace pkgward
