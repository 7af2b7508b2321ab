#include "analyzer/world/loose_ends.h"

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/value/convert.h"

namespace pkgward {
namespace {

constexpr auto kGravest =
    std::to_array<std::string_view>({label::kRemoteLine, label::kEnvironment, "credential.private", "credential.file"});
constexpr auto kPlatformTokens = std::to_array<std::string_view>(
    {"credential.variable.publishing", "credential.variable.cloud", "credential.variable.github"});

// What the evaluator has in place of a value that it has lost.
bool is_blank(const Value& value) {
  if (value.is_text()) {
    const std::string_view text = trim(value.text());
    // An unknown folder leaves the program's name.
    const bool has_name = text.starts_with(hole::kUnknown) && text.substr(hole::kSize).starts_with('/') &&
                          !hole::is_in(text.substr(hole::kSize));
    return text.empty() || text == "undefined" || (text.starts_with(hole::kUnknown) && !has_name);
  }
  return value.is_nullish() || value.is_unknown() || value.is_api();
}

}  // namespace

void LooseEnds::note_made(Taint taint) {
  if (taint == 0 || control_.phase() == Phase::kUnreached) return;
  // What called code only possibly holds, it has mostly picked up from an object that the whole package shares.
  if (!runs_by_itself(control_.phase()) || control_.is_read_closely()) taint = heap_.taints.proven(taint);
  for (const std::string_view name : kGravest) made_ = heap_.taints.merge(made_, heap_.taints.only(taint, name));
  // In called code a token only has the function read closely.
  for (const std::string_view name : kPlatformTokens) made_ = heap_.taints.merge(made_, heap_.taints.only(taint, name));
}

void LooseEnds::note_answer(Taint answer) {
  if (runs_by_itself(control_.phase()) && control_.trigger().certainty == Certainty::kProven)
    made_ = heap_.taints.merge(made_, answer);
}

// Called code has many unknown values. One that is known to come from somewhere else is not the one that was lost.
bool LooseEnds::is_explained(const Value& value) {
  if (!control_.is_read_closely()) return false;
  Taints& taints = heap_.taints;
  const Taint labels = heap_.deep_taint(value);
  return taints.minus(made_, labels) == made_ && (taints.sources(labels) != 0 || taints.has(labels, label::kCaller));
}

bool LooseEnds::is_vague(const Value& value, int depth) {
  constexpr int kDeepest = 3;
  heap_.step();
  return std::ranges::any_of(value.alternatives(), [&](const Value& one) {
    if (!one.is_object() && is_explained(one.is_text() ? heap_.tainted(one, value.taint) : one)) return false;
    if (!one.is_object()) return is_blank(one) || (one.is_text() && contains(one.text(), hole::kUnknown));
    const Object& object = *one.object;
    if (object.type > Object::Type::kList) return false;
    const auto holds = [&](const Value& held) { return is_vague(held, depth + 1); };
    return object.open || depth == kDeepest || std::ranges::any_of(object.items, holds) ||
           std::ranges::any_of(object.properties, holds, &Property::value);
  });
}

void LooseEnds::note_sink(std::map<Site, Fact>& sinks, std::string_view kind, const Value& subject, Site site) {
  const bool is_called = control_.is_read_closely();
  const bool runs = runs_by_itself(control_.phase()) && !control_.is_presumed() &&
                    !heap_.taints.has(control_.route(), label::kPresumed);
  if (is_called || runs) add_sink(sinks, kind, subject, site, is_called ? Phase::kCall : control_.phase());
}

void LooseEnds::add_sink(std::map<Site, Fact>& sinks, std::string_view kind, const Value& subject, Site site,
                         Phase phase) {
  if (sinks.contains(site) || control_.phase() == Phase::kUnreached) return;
  heap_.reserve(sizeof(Fact) * 4);
  Fact& fact = sinks[site] = {.kind = std::string(kind), .phase = phase, .site = site};
  fact.by_command = control_.trigger().by_command;
  fact.path = control_.path();
  fact.roles = {{contains(kind, ".send") ? "destination" : "command", texts_of(heap_, subject, control_.family())},
                {"content"},
                {std::string(kGuardRole)},
                {std::string(kRouteRole)}};
}

void LooseEnds::note_request(const Value& destination, std::span<const Value> parts, Site site) {
  Taints& taints = heap_.taints;
  for (const Value& part : std::ranges::any_of(destination.alternatives(), holds_address) ? parts : parts.first(0)) {
    if (part.data != destination.data && taints.data(heap_.deep_taint(part)) == 0 && is_vague(part, 0))
      add_sink(open_requests_, "stranded.send", destination, site, Phase::kCall);
  }
  if (made_ == 0 && !control_.is_careful()) return;
  has_requested_ = true;
  bool is_unknown = false;
  bool has_body = false;
  for (const Value& part : parts) {
    const Taint sent = taints.without(heap_.deep_taint(part), label::kResponse);
    // Few rows of the table count a possible label in called code.
    const bool counts_possible = runs_by_itself(control_.phase()) && !control_.is_read_closely();
    traced_ = taints.merge(traced_, counts_possible ? sent : taints.proven(sent));
    is_unknown = is_unknown || (part.data != destination.data && is_vague(part, 0));
    has_body = has_body || part.data != destination.data;
  }
  if (is_unknown) return note_sink(requests_, "untraced.send", destination, site);
  // Text that was computed wrongly is known, and a loose end all the same.
  if (has_body && runs_by_itself(control_.phase()))
    note_sink(known_requests_, "untraced.send-known", destination, site);
}

void LooseEnds::note_command(const Value& command, Site site) {
  note_traced(command.taint, label::kRemoteLine);
  note_traced(command.taint, label::kSocket);
  if (heap_.taints.data(command.taint) == 0 && std::ranges::all_of(command.alternatives(), is_blank))
    add_sink(open_commands_, "stranded.run", command, site, Phase::kCall);
  if (control_.is_careful() && std::ranges::any_of(command.alternatives(), is_blank) && !is_explained(command))
    note_sink(commands_, "untraced.run", command, site);
}

void LooseEnds::note_code(const Value& code, Site site) {
  if (!runs_by_itself(control_.phase())) return;
  note_traced(code.taint, label::kResponse);
  const auto is_lost = [](const Value& one) {
    return is_blank(one) && (!one.is_text() || trim(one.text()).size() <= hole::kSize || one.text() == "undefined");
  };
  if (heap_.taints.data(code.taint) == 0 && std::ranges::all_of(code.alternatives(), is_lost))
    note_sink(evaluations_, "untraced.eval", {}, site);
}

bool LooseEnds::report(Facts& facts) {
  Taints& taints = heap_.taints;
  ever_made_ = taints.merge(ever_made_, taints.proven(made_));
  ever_traced_ = taints.merge(ever_traced_, traced_);
  Taint loose = taints.minus(std::exchange(made_, 0), std::exchange(traced_, 0));
  const bool has_requested = std::exchange(has_requested_, false);
  const Taint secrets = taints.secrets(loose);
  for (const auto& [sinks, taint] :
       {std::pair(&requests_, secrets), std::pair(&known_requests_, secrets),
        std::pair(&commands_, taints.merge(taints.only(loose, label::kRemoteLine), taints.only(loose, label::kSocket))),
        std::pair(&evaluations_, taints.only(loose, label::kResponse))}) {
    for (auto& [site, fact] : std::exchange(*sinks, {})) {
      fact.roles[1].marks = taints.marks(taint);
      if (taint != 0) facts.facts.push_back(std::move(fact));
    }
  }
  if (!has_requested) loose = taints.without(loose, "credential.variable");
  return taints.without(loose, label::kResponse) != 0;
}

void LooseEnds::report_stranded(Facts& facts) {
  // Any large tool holds some credential and sends something, so a secret counts only for the code around it.
  constexpr int64_t kNearBytes = 2000;
  Taints& taints = heap_.taints;
  // A table of logins is asked for one host's, which then has a label of its own.
  const Taint stranded = taints.without(taints.minus(ever_made_, ever_traced_), "credential.file.git");
  for (const auto& [sinks, taint] : {std::pair(&open_requests_, taints.secrets(stranded)),
                                     std::pair(&open_commands_, taints.only(stranded, label::kRemoteLine))}) {
    for (auto& [site, fact] : std::exchange(*sinks, {})) {
      fact.certainty = Certainty::kPossible;
      fact.roles[1].marks = taints.marks(taint);
      std::erase_if(fact.roles[1].marks, [&, site = site](const Mark& mark) {
        return !mark.label->is(label::kRemoteLine) &&
               (mark.site.source != site.source || std::abs(int64_t{mark.site.offset} - site.offset) > kNearBytes);
      });
      if (!fact.roles[1].marks.empty()) facts.facts.push_back(std::move(fact));
    }
  }
}

}  // namespace pkgward
