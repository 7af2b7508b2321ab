#include "tools/judge/past.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/ecosystem/names.h"
#include "analyzer/report/diff.h"
#include "analyzer/report/json.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/judge/history.h"
#include "tools/judge/novelty.h"

namespace pkgward {
namespace {

// Part of the cache key. Raise it when the same reports and releases would get another PastVerdict.
constexpr int kPastEdition = 2;
// The least age of a release that serves as the baseline. Hostile releases are withdrawn well within this time, so an
// attacker cannot make a baseline by publishing twice.
constexpr std::chrono::days kProbation{30};
constexpr std::chrono::days kYouth{90};
constexpr std::chrono::days kLongStanding{365};
// Replaces kProbation if the registry gives no dates: the baseline is this many releases back.
constexpr ptrdiff_t kUndatedSteps = 3;
constexpr size_t kMostAttempts = 3;
constexpr size_t kMostDependenciesAsked = 8;
constexpr size_t kMostPastFindings = 200;

std::string day_text(std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

// "2.4.1, of March 2022".
std::string dated_version(const Release& release) {
  constexpr std::array kMonths = {"January", "February", "March",     "April",   "May",      "June",
                                  "July",    "August",   "September", "October", "November", "December"};
  const std::string version = release.version.empty() ? "the earlier archive" : shortened(release.version, 80);
  const auto day = day_of(release.published);
  if (!day) return version;
  const std::chrono::year_month_day date(*day);
  return fmt::format("{}, of {} {}", version, kMonths.at(unsigned{date.month()} - 1), int{date.year()});
}

// Returns nothing and sets `cause` if the registry lacks or refuses it. Temporary failures are rethrown, so that an
// outage is not mistaken for absence.
template <typename Ask>
auto if_given(const Ask& ask, std::string& cause) -> std::optional<decltype(ask())> {
  try {
    return ask();
  } catch (const HttpError& failure) {
    if (failure.is_passing()) throw;
    cause = failure.what();
  } catch (const NotListed& failure) {
    cause = failure.what();
  }
  return std::nullopt;
}

bool may_settle(const Finding& finding) {
  const auto is_wary = [](const TraceStep& step) {
    return step.role == StepRole::kGuard || step.role == StepRole::kDecode;
  };
  return finding.certainty == Certainty::kPossible && finding.category != "coverage" &&
         finding.category != "obfuscation" && finding.category != "evasion" &&
         std::ranges::none_of(finding.trace, is_wary);
}

// Whether every failing finding is one that an old release could excuse. If not, a person has to look anyway.
bool only_guesses_fail(const PackageReport& report) {
  return report.verdict == Verdict::kReview && std::ranges::all_of(report.findings, [](const Finding& finding) {
           return finding.verdict < Verdict::kReview || may_settle(finding);
         });
}

// The fingerprint comes from the novelty's key and not its location, so that a waiver holds in later versions.
void add_finding(const Analyzer& analyzer, std::string_view rule, const Novelty& novelty, const std::string& message,
                 PastVerdict& verdict) {
  if (verdict.findings.size() == kMostPastFindings) return;
  for (Finding& finding :
       analyzer.judge({{.kind = std::string(rule), .subject = novelty.key, .phase = novelty.phase}})) {
    const TraceStep& sink = novelty.trace.back();
    std::tie(finding.file, finding.line, finding.column) = std::tie(sink.file, sink.line, sink.column);
    finding.message = message;
    finding.trace = novelty.trace;
    verdict.findings.push_back(std::move(finding));
  }
}

// `find_signs` may make requests, so it is called only if its answer matters.
PastVerdict compare_releases(const Analyzer& analyzer, const PackageReport& report, const PackageReport& old,
                             const Release& release, const std::function<std::vector<std::string>()>& find_signs) {
  const auto day = day_of(release.published);
  PastVerdict verdict{
      {release.version, day ? day_text(*day) : "", old.sha256, "compared with " + dated_version(release)}};
  const Surprise least = is_major_step(release.version, report.version) ? Surprise::kAlways : Surprise::kInLine;
  const std::vector<Novelty> novelties = novelties_of(report, old);
  if (novelties.empty()) return verdict;
  const std::vector<std::string> signs = find_signs();
  const bool any_stands_alone =
      std::ranges::any_of(novelties, [&](const Novelty& novelty) { return novelty.surprise >= least; });
  for (const Novelty& novelty : novelties) {
    if (novelty.surprise < least && (signs.empty() || any_stands_alone)) continue;
    add_finding(analyzer, kNewBehaviourRule, novelty,
                fmt::format("since {}{} it now {}{}", dated_version(release), day ? "," : "", novelty.phrase,
                            signs.empty() ? "" : "; and it " + in_words(signs)),
                verdict);
  }
  return verdict;
}

class PastFinder {
 public:
  PastFinder(const Analyzer& analyzer, const PackageReport& report, const ReleaseSource& source, History history)
      : analyzer_(analyzer), report_(report), source_(source), history_(std::move(history)) {}

  PastVerdict judge() {
    // If this version is not listed, the registry's package of that name may be an unrelated one.
    if (history_.own().url.empty()) return unseen_past("the registry does not list this release");
    std::vector<Release> earlier = history_.earlier(kProbation);
    if (earlier.empty()) return judge_without_past();
    if (!history_.has_dates())
      earlier.erase(earlier.begin(), earlier.begin() + std::min(kUndatedSteps, std::ssize(earlier)) - 1);
    std::optional<Scanned> old = part_with_all_of_it(earlier.front());
    if (!old) old = first_readable(earlier);
    if (!old) return unseen_past(cause_);
    PastVerdict verdict = compare_releases(analyzer_, report_, old->report, old->release, [&] { return signs(*old); });
    verdict.past.note += omissions(old->release);
    if (verdict.findings.empty() && history_.has_dates() && only_guesses_fail(report_)) settle(verdict);
    return verdict;
  }

 private:
  struct Scanned {
    Release release;
    PackageReport report;
  };

  // A shortcut: scans only those files of the earlier release in which the behaviours now occur. Returns nothing if one
  // of them still seems new, and the whole release must then be scanned.
  std::optional<Scanned> part_with_all_of_it(const Release& release) {
    std::set<std::string> files;
    for (const Novelty& novelty : novelties_of(report_)) {
      for (const TraceStep& step : novelty.trace) files.insert(step.file);
    }
    // Without package.json every file counts as published, but no install hook is seen. So keep it only for hooks.
    if (std::ranges::count(report_.entries, Phase::kInstall, &Entry::phase) == 0) files.erase("package.json");
    if (files.empty()) return std::nullopt;
    auto part = if_given([&] { return source_.scan(release, {files.begin(), files.end()}); }, cause_);
    if (!part || part->verdict >= Verdict::kBlock || !novelties_of(report_, *part).empty()) return std::nullopt;
    return Scanned{release, std::move(*part)};
  }

  std::optional<Scanned> first_readable(const std::vector<Release>& releases) {
    for (const Release& release : std::span(releases).first(std::min(releases.size(), kMostAttempts))) {
      std::optional<PackageReport> report = if_given([&] { return source_.scan(release, {}); }, cause_);
      if (report && report->verdict < Verdict::kBlock) return Scanned{release, std::move(*report)};
      // A blocked or unreadable release cannot serve as the baseline.
      if (report)
        cause_ = shortened(release.version, 80) + (report->error.empty() ? " is blocked" : ": " + report->error);
    }
    return std::nullopt;
  }

  PastVerdict judge_without_past() const {
    PastVerdict verdict =
        unseen_past(history_.has_dates() ? fmt::format("no release is {} days older", kProbation.count())
                                         : "the registry lists no earlier release, and no date");
    verdict.is_lasting = true;
    const auto first = history_.first_day();
    if (!first || !history_.has_dates()) return verdict;
    verdict.until = day_text(*first + kYouth);
    std::set<std::string> said;
    for (const Finding& finding : report_.findings) {
      if (!finding.notable || finding.phase == Phase::kUnreached || finding.trace.empty()) continue;
      if (!said.insert(finding.message).second) continue;
      add_finding(analyzer_, kNoPastRule, {.key = finding.message, .phase = finding.phase, .trace = finding.trace},
                  fmt::format("was first published on {}, and {}", day_text(*first), finding.message), verdict);
    }
    return verdict;
  }

  std::vector<std::string> signs(const Scanned& old) {
    std::vector<std::string> signs = history_.signs_since(old.release);
    const auto own_day = day_of(history_.own().published);
    std::set<std::string> known;
    for (const std::string& dependency : old.report.dependencies) known.insert(name_in(dependency));
    size_t asked = 0;
    for (const std::string& dependency : report_.dependencies) {
      const std::string name = name_in(dependency);
      if (!known.insert(name).second) continue;
      if (std::ranges::count(report_.unused_dependencies, name) != 0)
        signs.push_back("gains an unused dependency, " + shortened(name, 80));
      if (!own_day || ++asked > kMostDependenciesAsked) continue;
      // A young package in the same scope is no warning sign, since only the scope's owner can publish there.
      if (name.starts_with('@') && report_.name.starts_with(name.substr(0, name.find('/') + 1))) continue;
      const auto releases = if_given([&] { return source_.releases(name); }, cause_);
      const auto first = releases ? History(report_.ecosystem, *releases, "", "").first_day() : std::nullopt;
      if (first && *first + kProbation > *own_day) signs.push_back("gains a young dependency, " + shortened(name, 80));
    }
    return signs;
  }

  std::string name_in(const std::string& dependency) const {
    const std::string name = dependency.substr(0, dependency.find(' '));
    return report_.ecosystem == Ecosystem::kNpm ? name : canonical_name(name);
  }

  std::string omissions(const Release& old) const {
    std::vector<std::string> missing;
    if (!history_.has_dates()) missing.emplace_back("dates");
    if (history_.own().publisher.empty()) missing.emplace_back("publisher");
    if (!history_.own().has_provenance && !old.has_provenance) missing.emplace_back("provenance");
    return missing.empty() ? "" : "; the registry gives no " + join(missing, " or ");
  }

  void settle(PastVerdict& verdict) {
    const std::optional<Scanned> old = first_readable(history_.earlier(kLongStanding));
    if (!old) return;
    std::vector<std::string> settled;
    for (const Finding& finding : report_.findings) {
      if (finding.verdict < Verdict::kReview) continue;
      if (!has_finding_like(old->report, finding, report_)) return;
      settled.push_back(finding.fingerprint);
    }
    verdict.settled = std::move(settled);
    verdict.settled_since = dated_version(old->release);
  }

  const Analyzer& analyzer_;
  const PackageReport& report_;
  const ReleaseSource& source_;
  History history_;
  std::string cause_;  // why the last fetch or scan failed
};

}  // namespace

bool needs_past(const PackageReport& report) {
  return report.verdict < Verdict::kBlock && (only_guesses_fail(report) || !novelties_of(report).empty());
}

std::string past_key(const PackageReport& report, const Listing& listing, const std::string& engine) {
  std::string key = fmt::format("past {} {} {} {} {} {} {}", kPastEdition, engine, report.sha256,
                                name_of(listing.ecosystem), listing.name, listing.version, listing.place);
  // The same archive may be scanned with other install scripts and dependencies, so those are in the key too.
  for (const Entry& entry : report.entries) key += entry.phase == Phase::kInstall ? "\n" + entry.runs : "";
  return key + "\n" + join(report.needs.network, " ");
}

PastVerdict judge_by_registry(const Analyzer& analyzer, const PackageReport& report, const Listing& listing,
                              const std::string& filename, const ReleaseSource& source) {
  std::string cause;
  auto releases = if_given([&] { return source.releases(listing.name); }, cause);
  if (!releases) return unseen_past(cause);
  return PastFinder(analyzer, report, source, {listing.ecosystem, std::move(*releases), listing.version, filename})
      .judge();
}

PastVerdict judge_by_release(const Analyzer& analyzer, const PackageReport& report, const PackageReport& old,
                             const Release& release) {
  return compare_releases(analyzer, report, old, release, [] { return std::vector<std::string>(); });
}

PastVerdict unseen_past(std::string_view cause) {
  return {.past = {.note = fmt::format("no past was seen: {}", cause)}, .is_lasting = false};
}

std::optional<Release> release_before(std::vector<Release> releases, const Listing& listing,
                                      const std::string& filename) {
  const History history(listing.ecosystem, std::move(releases), listing.version, filename);
  for (const std::chrono::days gap : {kProbation, std::chrono::days(0)}) {
    for (const Release& release : history.earlier(gap)) {
      if (release.version != history.own().version) return release;
    }
  }
  return std::nullopt;
}

void apply_past(const PastVerdict& verdict, PackageReport& report) {
  report.past = verdict.past;
  for (Finding& finding : report.findings) {
    if (std::ranges::count(verdict.settled, finding.fingerprint) == 0) continue;
    finding.verdict = finding.phase <= Phase::kStartup ? Verdict::kSandbox : Verdict::kAllow;
    finding.severity = Severity::kLow;
    finding.message += "; unchanged since " + verdict.settled_since;
  }
  if (verdict.until.empty() || today() <= verdict.until)
    report.findings.insert(report.findings.end(), verdict.findings.begin(), verdict.findings.end());
}

std::string past_to_line(const PastVerdict& verdict) {
  return json_text({{"report", report_to_line({.findings = verdict.findings, .past = verdict.past})},
                    {"until", verdict.until},
                    {"settled", verdict.settled},
                    {"settled_since", verdict.settled_since}});
}

PastVerdict past_from_line(const std::string& line) {
  try {
    const auto json = nlohmann::ordered_json::parse(line);
    PackageReport report = report_from_line(json.at("report").get<std::string>());
    return {std::move(report.past), std::move(report.findings), json.at("until").get<std::string>(),
            json.at("settled").get<std::vector<std::string>>(), json.at("settled_since").get<std::string>()};
  } catch (const nlohmann::json::exception& error) {
    throw Error("not a stored comparison: {}", error.what());
  }
}

}  // namespace pkgward
