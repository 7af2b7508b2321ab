#include "analyzer/match/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analyzer/match/fingerprint.h"
#include "analyzer/match/summary.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kShownBytes = 160;
constexpr size_t kMostMarksInTrace = 8;
constexpr size_t kMostQuietHitsOfRule = 10;
constexpr size_t kMostFailingHitsOfRule = 200;

std::string shown(std::string_view text) {
  return without_temporary_numbers(hole::spell(shortened(trim(text), kShownBytes)));
}

std::string role_text(const Fact& fact, std::string_view name) {
  const Role* role = fact.role(name);
  if (role == nullptr || role->texts.empty()) return "{?}";
  // Shows the alternative with the longest known prefix.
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
  if (!mark.label->note.empty())
    return replace_all(mark.label->note, "{detail}", mark.detail.empty() ? "{?}" : shown(mark.detail));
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
                    .severity = hit_.severity,
                    .verdict = hit_.verdict,
                    .phase = fact_.phase,
                    .file = place.file,
                    .line = place.line,
                    .column = place.column,
                    .message = message(),
                    .attack = rule.attack,
                    .certainty = hit_.certainty(),
                    .notable = hit_.notable};
    TimedSteps steps;
    for (const Hop& hop : fact_.path) {
      const StepRole role = steps.empty() ? StepRole::kEntry : StepRole::kCall;
      steps.emplace_back(steps.empty() ? 0 : hop.time, locator_.step(hop.site, role, shown(hop.note)));
    }
    add_mark_steps(steps);
    std::ranges::stable_sort(steps, {}, &TimedSteps::value_type::first);
    for (auto& [time, step] : steps) finding.trace.push_back(std::move(step));
    finding.trace.push_back(
        locator_.step(fact_.site, StepRole::kSink, kind_.note.empty() ? finding.message : filled(kind_.note)));
    set_fingerprint(finding, hit_);
    return finding;
  }

 private:
  using TimedSteps = std::vector<std::pair<uint64_t, TraceStep>>;

  std::string message() const {
    std::string text = filled(hit_.message);
    if (hit_.certainty() == Certainty::kPossible) text = "possibly " + text;
    const std::vector<const Mark*>& aggravating = hit_.aggravation.marks;
    const auto is_new = [&](const Mark* mark) { return std::ranges::count(hit_.evidence.marks, mark) == 0; };
    if (const auto reason = std::ranges::find_if(aggravating, is_new); reason != aggravating.end())
      text += (guards(fact_, *reason) ? ", only after checking " : ", with a part hidden by ") + mark_phrase(**reason);
    return hit_.trait.empty() ? text : fmt::format("{}; {}", text, hit_.trait);
  }

  std::string evidence_phrase(bool of_guard) const {
    std::vector<std::string> phrases;
    for (const Mark* mark : hit_.evidence.marks) {
      if (guards(fact_, mark) != of_guard || phrases.size() == 3) continue;
      if (mark->label->is("concealed") != hit_.evidence.marks[0]->label->is("concealed") && !of_guard) continue;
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
        result += name == "file"                                      ? file_
                  : hit_.subject != nullptr && name == kind_.roles[0] ? shown(*hit_.subject)
                                                                      : role_text(fact_, name);
      }
      text.remove_prefix(close + 1);
    }
    return result.append(text);
  }

  void add_mark_steps(TimedSteps& trace) {
    std::vector<const Mark*> marks = hit_.aggravation.marks;
    marks.insert(marks.end(), hit_.evidence.marks.begin(), hit_.evidence.marks.end());
    for (const Role& role : fact_.roles) {
      for (const Mark& mark : role.marks) {
        if (mark.label->is(role.name == kGuardRole ? "probe" : "concealed")) marks.push_back(&mark);
      }
    }
    std::set<std::pair<Site, StepRole>> seen;
    for (const Mark* mark : marks) {
      const bool is_guard = guards(fact_, mark);
      const StepRole role =
          is_guard ? StepRole::kGuard : (mark->label->is("concealed") ? StepRole::kDecode : StepRole::kSource);
      // A mark that was merged from many places has no site, and so gets no step.
      if (mark->site == Site() || seen.size() == kMostMarksInTrace || !seen.emplace(mark->site, role).second) continue;
      TraceStep step = locator_.step(mark->site, role, mark_note(*mark, is_guard));
      step.label = mark->label->name;
      trace.emplace_back(std::max<uint64_t>(mark->time, 1), std::move(step));
    }
  }

  const Hit& hit_;
  const Fact& fact_;
  const FactKind& kind_;
  Locator& locator_;
  std::string file_;
};

}  // namespace

std::vector<Finding> build_findings(std::vector<Hit> hits, const Vocabulary& vocabulary, Locator& locator) {
  std::ranges::stable_sort(hits, std::greater<>(), [](const Hit& hit) { return std::pair(hit.verdict, hit.severity); });
  std::map<const Rule*, size_t> counts;
  std::map<const Rule*, std::pair<size_t, size_t>> left_out;  // the rule's last finding, and how many follow it
  std::vector<Finding> findings;
  for (const Hit& hit : hits) {
    const size_t most = hit.verdict >= Verdict::kReview || hit.notable ? kMostFailingHitsOfRule : kMostQuietHitsOfRule;
    auto& [last, count] = left_out[hit.rule];
    if (++counts[hit.rule] > most) {
      ++count;
      continue;
    }
    last = findings.size();
    findings.push_back(FindingBuilder(hit, vocabulary, locator).build());
  }
  for (const auto& [rule, omitted] : left_out) {
    if (omitted.second == 0) continue;
    Finding& last = findings[omitted.first];
    last.message += fmt::format(" (and {} more findings of this rule that are left out)", omitted.second);
  }
  separate_fingerprints(findings);
  return findings;
}

}  // namespace pkgward
