#include "analyzer/classify/tester.h"

#include <algorithm>

#include "analyzer/classify/ownership.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/model/labels.h"

namespace pkgward {

void Evidence::add(const Evidence& more) {
  for (const Mark* mark : more.marks) {
    if (std::ranges::count(marks, mark) == 0) marks.push_back(mark);
  }
  certainty = std::max(certainty, more.certainty);
}

std::optional<Evidence> Tester::test(const Predicate& predicate) {
  if (!predicate.facts.empty() && std::ranges::count(predicate.facts, fact_.kind) == 0) return std::nullopt;
  predicate_ = &predicate;
  Evidence evidence;
  if (!std::ranges::all_of(predicate.when, [&](const AnyOf& line) { return holds(line, &evidence); }) ||
      std::ranges::any_of(predicate.unless, [&](const AnyOf& line) { return holds(line, nullptr); }))
    return std::nullopt;
  return evidence;
}

// A role may have several texts. `unless` (no `evidence`) must hold for all of them, and `when` for any one.
bool Tester::holds(const AnyOf& line, Evidence* evidence) const {
  std::optional<Certainty> best;
  for (const Condition& condition : line) {
    if (condition.kind != Condition::Kind::kFrom) {
      const bool held = condition.kind == Condition::Kind::kIs
                            ? text_is(condition, evidence == nullptr || condition.only)
                            : is_flagged && is_flagged(condition.name);
      if (held) best = Certainty::kProven;
      continue;
    }
    for (const Role& role : fact_.roles) {
      const bool goes_in =
          condition.role == "any" && role.name != kGuardRole && role.name != "response" && role.name != "output";
      if (role.name != condition.role && !goes_in) continue;
      for (const Mark& mark : role.marks) {
        if (!mark.label->is(condition.name) || !passes_filter(condition, mark)) continue;
        best = std::min(best.value_or(mark.certainty), mark.certainty);
        if (evidence != nullptr && !mark.label->is(label::kRelayed)) evidence->marks.push_back(&mark);
      }
    }
  }
  if (best && evidence != nullptr) evidence->certainty = std::max(evidence->certainty, *best);
  return best.has_value();
}

std::span<const std::string> Tester::texts_of(const Role& role) const {
  return focus_ != nullptr && &role == fact_.roles.data() ? std::span(focus_, 1) : std::span(role.texts);
}

bool Tester::fits(const Condition& condition, std::string_view text) const {
  switch (condition.own) {
    case Condition::Own::kNone:
      break;
    case Condition::Own::kHost:
      return is_own_host(text, manifest_);
    case Condition::Own::kName:
      return is_own_variable(text, manifest_);
    case Condition::Own::kSetting:
      return is_own_variable(text, manifest_) || condition.pattern->matches(text);
    case Condition::Own::kVersion:
      return !manifest_.version.empty() && contains(text, manifest_.version);
    case Condition::Own::kWholeName:
      return starts_with_whole_name(text, manifest_);
    case Condition::Own::kFolder:
      return is_own_folder(text, manifest_);
    case Condition::Own::kPlace:
      return is_own_folder(text, manifest_) || text.starts_with(hole::kUnknown);
  }
  return condition.pattern->matches(text);
}

bool Tester::text_is(const Condition& condition, bool all) const {
  if (condition.role == "file") return fits(condition, file_);
  const Role* role = fact_.role(condition.role);
  if (role == nullptr || role->texts.empty()) return false;
  // A path may reach the package's own folder by its name.
  const std::string own_folder = condition.role == "path" && all ? "/node_modules/" + manifest_.name + "/" : "";
  const auto fitting = [&](const std::string& text) {
    return fits(condition, own_folder.empty() ? text : replace_all(text, own_folder, "/node_modules/self/"));
  };
  // Empty code does nothing, so a default of none leaves the rest as it is.
  const auto is_idle = [&](const std::string& text) {
    return text.empty() && condition.role == "code" && role->texts.size() > 1;
  };
  if (all)
    return std::ranges::all_of(texts_of(*role), [&](const auto& text) { return is_idle(text) || fitting(text); });
  return std::ranges::any_of(texts_of(*role),
                             [&](const std::string& text) { return fitting(text) && !is_excused(*role, text); });
}

// With several destinations, one that an `unless` line matches is not allowed to satisfy a `when` line.
bool Tester::is_excused(const Role& role, std::string_view text) const {
  if (role.name != "destination" || texts_of(role).size() < 2) return false;
  return std::ranges::any_of(predicate_->unless, [&](const AnyOf& line) {
    return std::ranges::any_of(line, [&](const Condition& condition) {
      return condition.kind == Condition::Kind::kIs && condition.role == role.name && fits(condition, text);
    });
  });
}

bool Tester::passes_filter(const Condition& condition, const Mark& mark) const {
  using enum Condition::Filter;
  if (condition.filter == kNone) return true;
  if (condition.filter == kPossible) return mark.certainty == Certainty::kPossible;
  if (condition.filter == kWhere || condition.filter == kOutside)
    return fits(condition, mark.detail) == (condition.filter == kWhere);
  if (condition.filter == kCompared) return !mark.compared.empty() && fits(condition, mark.compared);
  const Role* destination = fact_.role("destination");
  if (destination == nullptr || destination->texts.empty()) return condition.filter != kNamed;
  const bool is_callers =
      std::ranges::any_of(destination->marks, [](const Mark& one) { return one.label->is(label::kCaller); });
  return std::ranges::any_of(texts_of(*destination), [&](const std::string& text) {
    // What a caller adds to the end of a host is a path.
    const bool has_path = is_callers && text.ends_with(hole::kUnknown);
    const std::string_view address = std::string_view(text).substr(0, text.size() - (has_path ? hole::kSize : 0));
    if (hole::is_in(owner_of(host_of(text))) || is_excused(*destination, text)) return false;
    const Issuance issuance = issuance_of(mark, address);
    if (condition.filter == kNamed) return issuance == Issuance::kNamed;
    return issuance == Issuance::kForeign || (issuance == Issuance::kAkin && condition.filter == kForeign);
  });
}

}  // namespace pkgward
