#include "analyzer/report/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "analyzer/report/escape.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

bool has_waiver(const PackageReport& report) {
  return std::ranges::any_of(report.findings, [](const Finding& finding) { return !finding.waived.empty(); });
}

}  // namespace

std::string title_of(const PackageReport& report) {
  constexpr size_t kNameBytes = 220;
  constexpr size_t kVersionBytes = 80;
  if (report.name.empty()) return report.input;
  std::string title = shortened(report.name, kNameBytes);
  if (report.version.empty()) return title;
  return title + (report.ecosystem == Ecosystem::kNpm ? "@" : "==") + shortened(report.version, kVersionBytes);
}

std::string purl_of(const PackageReport& report) {
  const bool npm = report.ecosystem == Ecosystem::kNpm;
  const std::string name = npm ? report.name : replace_all(lowercase(report.name), "_", "-");
  return fmt::format("pkg:{}/{}{}{}", name_of(report.ecosystem), uri_path(name), report.version.empty() ? "" : "@",
                     uri_path(report.version));
}

std::string_view meaning_of(const PackageReport& report) {
  const bool waived = has_waiver(report);
  switch (report.verdict) {
    case Verdict::kAllow:
      return waived ? "passes with waived findings" : "nothing runs at install, and no threat was found";
    case Verdict::kSandbox:
      return waived ? "runs code at install, and has waived findings" : "runs code at install; no threat was found";
    case Verdict::kReview:
      return report.complete ? "suspicious: a person must approve it" : "not fully analysed: a person must approve it";
    case Verdict::kBlock:
      return "must not run";
    case Verdict::kError:
      break;
  }
  return "could not be scanned";
}

std::string headline_of(const PackageReport& report) {
  if (!report.error.empty()) return report.error;
  const auto gravest = std::ranges::find_if(report.findings, [](const Finding& found) { return found.waived.empty(); });
  return gravest == report.findings.end() ? std::string(meaning_of(report)) : gravest->message;
}

std::string_view when(Phase phase) {
  constexpr std::array kPhrases = {"at install", "at interpreter start", "on import", "when called",
                                   "in unreached code"};
  return kPhrases[static_cast<size_t>(phase)];
}

std::string_view when(const Finding& finding) {
  if (finding.certainty == Certainty::kProven) return when(finding.phase);
  if (finding.phase == Phase::kImport) return "on import or when called";
  const std::string_view entry = finding.trace.empty() ? "" : std::string_view(finding.trace[0].note);
  if (finding.phase == Phase::kInstall && entry.starts_with(kEscapeNote)) return "at install or when called";
  if (contains(entry, kMentionNote)) return "if its file runs";
  return entry == kDormantNote ? "in a shut branch" : when(finding.phase);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items, size_t most) {
  if (items.size() <= most) return join(items, ", ");
  return fmt::format("{} and {} more", join(std::span(items).first(most), ", "), items.size() - most);
}

std::string in_words(const std::vector<std::string>& phrases) {
  if (phrases.size() < 2) return join(phrases, "");
  const bool compound = std::ranges::any_of(
      phrases, [](const std::string& phrase) { return contains(phrase, ", ") || contains(phrase, " and "); });
  return join(std::span(phrases).first(phrases.size() - 1), ", ") + (compound ? ", and " : " and ") + phrases.back();
}

std::string phrase_of(const Entry& entry) {
  return entry.name == entry.runs ? entry.name + " runs" : entry.name + " runs " + entry.runs;
}

std::string phrase_of(const Behaviour& behaviour) {
  struct Phrase {
    std::string_view kind;
    std::string_view verb;
    std::string_view unknown_subject;
  };
  static constexpr Phrase kPhrases[] = {
      {"network.send", "contacts", "a computed address"},
      {"network.lookup", "looks up", "a computed name"},
      {"network.listen", "listens on", "a computed address"},
      {"process.run", "runs", "a computed command"},
      {"code.eval", "evaluates text as", "code"},
      {"module.load", "loads", "a computed module"},
      {"file.read", "reads", "a computed path"},
      {"file.write", "writes", "a computed path"},
      {"file.delete", "deletes", "a computed path"},
      {"env.read", "reads the variable", "of a computed name"},
      {"env.write", "sets the variable", "of a computed name"},
      {"api.patch", "replaces", "a function"},
      {"clipboard.write", "writes to the clipboard", "computed text"},
      {"registry.write", "writes the registry key", "of a computed name"},
      {"secret.read", "reads", "a secret store"},
      {"runtime.escape", "uses", "the runtime's internals"},
  };
  const auto* phrase = std::ranges::find(kPhrases, behaviour.kind, &Phrase::kind);
  if (phrase == std::end(kPhrases)) return behaviour.kind + " " + behaviour.subject;
  const bool unknown = behaviour.subject.empty() || behaviour.subject == "{?}";
  return fmt::format("{} {}", phrase->verb, unknown ? phrase->unknown_subject : behaviour.subject);
}

std::string route_of(const Origin& origin) {
  constexpr size_t kMostDependents = 5;
  std::vector<std::string> others = origin.dependents;
  if (origin.chain.empty()) return others.empty() ? "" : "required by " + listed(others, kMostDependents);
  std::erase(others, origin.chain.back());
  return "required by " + join(origin.chain, " > ") +
         (others.empty() ? "" : "; also by " + listed(others, kMostDependents));
}

std::string summary_of(const PackageReport& report) {
  const Origin& origin = report.origin;
  if (origin.replaces.empty() || report.verdict >= Verdict::kReview) return headline_of(report);
  return fmt::format("replaces {}: {}", origin.replaces,
                     origin.changes.empty() ? "no new behaviour"
                     : origin.routine       ? "nothing notable is new"
                                            : origin.changes[0]);
}

bool deserves_detail(const PackageReport& report, Verdict fail_on) {
  return report.verdict >= std::min(fail_on, Verdict::kReview) || has_waiver(report) ||
         (!report.origin.changes.empty() && !report.origin.routine);
}

bool is_notable(const Finding& finding) {
  return finding.verdict >= Verdict::kReview || finding.severity >= Severity::kHigh;
}

std::vector<NamedList> rows_of(const Needs& needs) {
  std::vector<NamedList> rows = {{"network", &needs.network},
                                 {"commands", &needs.commands},
                                 {"reads", &needs.reads},
                                 {"writes", &needs.writes},
                                 {"env", &needs.env}};
  std::erase_if(rows, [](const NamedList& row) { return row.items->empty(); });
  return rows;
}

size_t Tally::at_least(Verdict verdict) const {
  return std::accumulate(counts_.begin() + static_cast<ptrdiff_t>(verdict), counts_.end(), size_t{0});
}

std::vector<Verdict> Tally::verdicts() const {
  std::vector<Verdict> given;
  for (size_t i = counts_.size(); i-- > 0;) {
    if (counts_[i] != 0) given.push_back(static_cast<Verdict>(i));
  }
  return given;
}

}  // namespace pkgward
