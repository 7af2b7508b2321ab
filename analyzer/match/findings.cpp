#include "analyzer/match/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analyzer/model/hole.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kShownBytes = 160;
constexpr size_t kMostMarksInTrace = 8;
constexpr size_t kMostQuietHitsOfRule = 10;
constexpr size_t kMostFailingHitsOfRule = 200;

std::string shown(std::string_view text) { return hole::spell(shortened(trim(text), kShownBytes)); }

std::string role_text(const Fact& fact, std::string_view name) {
  const Role* role = fact.role(name);
  if (role == nullptr || role->texts.empty()) return "{?}";
  // The alternative that says most is the one with the most known text before its first gap.
  return shown(*std::ranges::max_element(
      role->texts, {}, [](const std::string& text) { return std::min(hole::find(text), text.size()); }));
}

std::string mark_phrase(const Mark& mark) {
  if (mark.label->what.find("{detail}") != std::string::npos) {
    return replace_all(mark.label->what, "{detail}", shown(mark.detail));
  }
  return contains(mark.label->what, mark.detail) ? mark.label->what
                                                 : fmt::format("{} ({})", mark.label->what, shown(mark.detail));
}

std::string mark_note(const Mark& mark, bool is_guard) {
  if (!mark.label->note.empty()) return replace_all(mark.label->note, "{detail}", shown(mark.detail));
  std::string note = (is_guard ? "checks " : "reads ") + mark_phrase(mark);
  if (is_guard && !mark.compared.empty()) note += " against '" + replace_all(shown(mark.compared), "\n", "', '") + "'";
  return note;
}

bool guards(const Fact& fact, const Mark* mark) {
  const Role* guard = fact.role(kGuardRole);
  return guard != nullptr && std::ranges::any_of(guard->marks, [&](const Mark& other) { return &other == mark; });
}

class FindingBuilder {
 public:
  FindingBuilder(const Hit& hit, const Vocabulary& vocabulary, Locator& locator)
      : hit_(hit), fact_(*hit.fact), kind_(*vocabulary.fact(fact_.kind)), locator_(locator) {}

  Finding build() {
    const RuleInfo& rule = hit_.rule->info;
    const TraceStep place = locator_.place(fact_.site);
    file_ = place.file;
    Finding finding{.rule = rule.id,
                    .category = rule.category,
                    .severity = hit_.match->severity,
                    .verdict = hit_.match->verdict,
                    .phase = fact_.phase,
                    .file = place.file,
                    .line = place.line,
                    .column = place.column,
                    .message = filled(hit_.match->message),
                    .attack = rule.attack};
    for (const Hop& hop : fact_.path) {
      const StepRole role = finding.trace.empty() ? StepRole::kEntry : StepRole::kCall;
      finding.trace.push_back(locator_.step(hop.site, role, shown(hop.note)));
    }
    add_mark_steps(finding.trace);
    finding.trace.push_back(
        locator_.step(fact_.site, StepRole::kSink, kind_.note.empty() ? finding.message : filled(kind_.note)));
    finding.fingerprint = fingerprint();
    return finding;
  }

 private:
  // Covers all that the finding rests on, so that a waiver does not stretch to a new secret or a new destination.
  std::string fingerprint() const {
    std::set<std::string> parts;
    for (const Mark* mark : hit_.evidence) parts.insert(mark->label->name + " " + mark->detail);
    for (const Role& role : fact_.roles) {
      if (role.name == kind_.roles[0] || role.name == "detail") parts.insert(role.texts.begin(), role.texts.end());
    }
    return sha256_hex(fmt::format("{}\n{}\n{}\n{}", hit_.rule->info.id, name_of(fact_.phase), file_, join(parts, "\n")))
        .substr(0, 16);
  }

  std::string evidence_phrase(bool of_guard) const {
    std::vector<std::string> phrases;
    for (const Mark* mark : hit_.evidence) {
      if (guards(fact_, mark) != of_guard || phrases.size() == 3) continue;
      if (mark->label->is("concealed") != hit_.evidence[0]->label->is("concealed") && !of_guard) continue;
      std::string phrase = mark_phrase(*mark);
      if (std::ranges::count(phrases, phrase) == 0) phrases.push_back(std::move(phrase));
    }
    if (phrases.size() < 2) return phrases.empty() ? "something" : phrases[0];
    const std::string last = std::move(phrases.back());
    phrases.pop_back();
    return join(phrases, ", ") + " and " + last;
  }

  // One pass, so that braces in a package's text are never taken for placeholders.
  std::string filled(std::string_view text) const {
    std::string result;
    for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      const size_t close = text.find('}', open);
      if (close == std::string_view::npos) break;
      const std::string_view name = text.substr(open + 1, close - open - 1);
      result += text.substr(0, open);
      if (name == "source" || name == "check") {
        result += evidence_phrase(name == "check");
      } else if (name == "effect") {
        result += filled(replace_all(kind_.note, "{effect}", ""));
      } else {
        result += name == "file" ? file_ : role_text(fact_, name);
      }
      text.remove_prefix(close + 1);
    }
    return result.append(text);
  }

  void add_mark_steps(std::vector<TraceStep>& trace) {
    std::vector<const Mark*> marks = hit_.evidence;
    for (const Role& role : fact_.roles) {
      for (const Mark& mark : role.marks) {
        if (mark.label->is(role.name == kGuardRole ? "probe" : "concealed")) marks.push_back(&mark);
      }
    }
    std::vector<TraceStep> steps;
    std::set<std::pair<Site, StepRole>> seen;
    for (const Mark* mark : marks) {
      const bool is_guard = guards(fact_, mark);
      const StepRole role =
          is_guard ? StepRole::kGuard : (mark->label->is("concealed") ? StepRole::kDecode : StepRole::kSource);
      if (steps.size() == kMostMarksInTrace || !seen.emplace(mark->site, role).second) continue;
      steps.push_back(locator_.step(mark->site, role, mark_note(*mark, is_guard)));
      steps.back().label = mark->label->name;
    }
    std::ranges::stable_sort(steps, {}, &TraceStep::role);
    trace.insert(trace.end(), steps.begin(), steps.end());
  }

  const Hit& hit_;
  const Fact& fact_;
  const FactKind& kind_;
  Locator& locator_;
  std::string file_;
};

}  // namespace

std::vector<Finding> build_findings(std::vector<Hit> hits, const Vocabulary& vocabulary, Locator& locator) {
  std::ranges::stable_sort(hits, std::greater<>(),
                           [](const Hit& hit) { return std::pair(hit.match->verdict, hit.match->severity); });
  std::map<const Rule*, size_t> counts;
  std::vector<Finding> findings;
  for (const Hit& hit : hits) {
    const size_t most = hit.match->verdict >= Verdict::kReview ? kMostFailingHitsOfRule : kMostQuietHitsOfRule;
    if (++counts[hit.rule] <= most) findings.push_back(FindingBuilder(hit, vocabulary, locator).build());
  }
  return findings;
}

}  // namespace pkgward
