#include "analyzer/report/story.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "analyzer/report/excerpt.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMostPhrases = 5;
constexpr size_t kMostChainsTold = 6;
constexpr size_t kPhraseBytes = 120;

std::string capitalised(std::string_view words) {
  std::string text(words);
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

void add_once(std::vector<std::string>& phrases, const std::string& phrase) {
  if (std::ranges::find(phrases, phrase) == phrases.end()) phrases.push_back(phrase);
}

// "contacts a" and "contacts b" become "contacts a and b".
std::vector<std::string> sharing_verbs(const std::vector<std::string>& phrases) {
  std::vector<std::pair<std::string, std::vector<std::string>>> clauses;
  for (const std::string& phrase : phrases) {
    constexpr std::string_view kDoubt = "possibly ";
    const size_t start = phrase.starts_with(kDoubt) ? kDoubt.size() : 0;
    const size_t space = phrase.find(' ', start);
    const std::string verb = phrase.substr(0, space + 1);
    const std::string_view plain = std::string_view(verb).substr(std::min(start, verb.size()));
    const bool shares = plain == "contacts " || plain == "checks " || plain == "reads " || plain == "writes ";
    if (!shares || clauses.empty() || clauses.back().first != verb) clauses.push_back({verb, {}});
    clauses.back().second.push_back(phrase.substr(space + 1));
  }
  std::vector<std::string> joined;
  joined.reserve(clauses.size());
  for (const auto& [verb, objects] : clauses) joined.push_back(verb + in_words(objects));
  return joined;
}

std::string sentence(std::string_view opening, std::vector<std::string> phrases) {
  if (phrases.empty()) return "";
  if (phrases.size() > kMostPhrases + 1) {
    const size_t more = phrases.size() - kMostPhrases;
    phrases.resize(kMostPhrases);
    phrases.push_back(fmt::format("does {} more such things", more));
  }
  return fmt::format(" {} {}.", opening, in_words(sharing_verbs(phrases)));
}

bool starts_at_entry(const Finding& finding) {
  return !finding.trace.empty() && finding.trace[0].role == StepRole::kEntry;
}

// What the notable findings behind one entry point do, in the order in which it happens.
class Chapter {
 public:
  void add(const Finding& finding, const std::vector<Layer>& layers) {
    if (when_.empty() || finding.certainty == Certainty::kProven) when_ = pkgward::when(finding);
    bool guarded = false;
    for (const TraceStep& step : finding.trace) {
      if (step.role == StepRole::kDecode) add_once(disguises_, step.note);
      if (step.role != StepRole::kGuard) continue;
      guarded = true;
      add_once(checks_, step.note);
      only_waits_ = only_waits_ && step.label == "probe.delay";
    }
    // Each part of a chain is also a finding. Findings come gravest first, so skip one whose sink was already
    // described.
    const auto site = [](const TraceStep& step) { return place_of(step) + step.excerpt; };
    const TraceStep& sink = finding.trace.back();
    if (!told_.insert(site(sink)).second) return;
    for (const TraceStep& step : finding.trace) {
      if (step.role == StepRole::kSource) told_.insert(site(step));
    }
    const bool opens_layer = std::ranges::any_of(layers, [&](const Layer& layer) {
      return layer.parent == sink.layer && layer.file == sink.file && layer.line == sink.line &&
             !layer.encodings.empty();
    });
    if (opens_layer && finding.category == "obfuscation") {
      runs_decoded_ = true;
    } else {
      add_once(guarded ? guarded_deeds_ : deeds_, finding.message);
    }
  }

  std::string_view when() const { return when_; }

  std::string text() const {
    std::vector<std::string> unpacking = disguises_;
    if (runs_decoded_) unpacking.emplace_back(unpacking.empty() ? "runs hidden code" : "runs the result");
    return sentence("It", unpacking) + sentence(unpacking.empty() ? "It" : "Then it", deeds_) +
           sentence("It", checks_) + sentence(only_waits_ ? "Then it" : "Depending on the answer, it", guarded_deeds_);
  }

 private:
  std::string_view when_;
  std::vector<std::string> disguises_;
  std::vector<std::string> checks_;
  std::vector<std::string> deeds_;
  std::vector<std::string> guarded_deeds_;
  std::set<std::string> told_;
  bool runs_decoded_ = false;
  bool only_waits_ = true;
};

// Whether the story has said it already: a hook's command line, plain inline code, or what an earlier phase did.
bool is_no_news(const Behaviour& does, const PackageReport& report) {
  const auto unquoted = [](std::string_view line) { return replace_all(replace_all(line, "\"", ""), "'", ""); };
  const auto is_hook = [&](const Entry& entry) {
    return entry.phase == Phase::kInstall && unquoted(entry.runs) == unquoted(does.subject);
  };
  if (does.kind == "process.run" && std::ranges::any_of(report.entries, is_hook)) return true;
  const auto is_read = [&](const Layer& layer) {
    return layer.encodings.empty() && layer.line == does.line && layer.file == does.file;
  };
  if (does.kind == "code.eval" && does.carries.empty() && std::ranges::any_of(report.layers, is_read)) return true;
  return std::ranges::any_of(report.behaviours, [&](const Behaviour& earlier) {
    if (earlier.phase >= does.phase || earlier.kind != does.kind) return false;
    return earlier.subject == does.subject ||
           (does.subject == "{?}" && earlier.line == does.line && earlier.file == does.file);
  });
}

// Both sides of every branch are joined, so of several subjects at one place some may be a mix that never occurs.
bool has_alternative(const Behaviour& does, const PackageReport& report) {
  return std::ranges::any_of(report.behaviours, [&](const Behaviour& other) {
    return std::tie(other.line, other.phase, other.kind, other.file) ==
               std::tie(does.line, does.phase, does.kind, does.file) &&
           other.subject != does.subject && other.subject != "{?}";
  });
}

// Its content or its path does.
bool uses_download(const Behaviour& does) {
  return (does.kind == "file.write" || does.kind == "module.load") &&
         std::ranges::count(does.carries, "network.response") != 0;
}

// An address without a host, or a path of nothing but unknown pieces.
bool says_nothing(const Behaviour& does) {
  static const RE2 blank_path(R"((\{\?\}|[-./ ])*)", RE2::Latin1);
  static const RE2 local(R"(([a-z+]+://)?localhost([:/].*)?|[a-z+]+://[\w-]+([:/].*)?|/[^{]*\.sock)", RE2::Latin1);
  if (does.kind.starts_with("file.")) return does.subject != "/" && RE2::FullMatch(does.subject, blank_path);
  return (does.kind == "network.send" || does.kind == "network.lookup") && host_contacted(does).empty() &&
         (contains(does.subject, "{") || contains(does.subject, "/") || does.subject == ".") &&
         !RE2::FullMatch(does.subject, local);
}

// What comes from a download says most, and then an address with a host, and then a subject with few unknown pieces.
std::tuple<bool, bool, size_t> vagueness_of(const Behaviour& does) {
  return {!uses_download(does),
          says_nothing(does) || (does.kind.starts_with("network.") && host_contacted(does).empty()),
          does.subject == "{?}" ? SIZE_MAX
                                : std::ranges::count(does.subject, '?') + (contains(does.subject, "/../..") ? 1 : 0)};
}

// On import, much code is only guessed to run. That is told apart, and so are branches that stay shut.
enum class Footing : uint8_t { kPlain, kGuessed, kDormant };

Footing footing_of(const Finding& finding) {
  return finding.phase == Phase::kImport && finding.certainty == Certainty::kPossible ? Footing::kGuessed
                                                                                      : Footing::kPlain;
}

Footing footing_of(const Behaviour& does) {
  if (does.dormant) return Footing::kDormant;
  return does.phase == Phase::kImport && does.certainty == Certainty::kPossible ? Footing::kGuessed : Footing::kPlain;
}

// The ordinary things that first happen in a phase, the most telling first.
std::vector<std::string> doings(const PackageReport& report, Phase phase, Footing footing = Footing::kPlain) {
  const auto belongs = [&](const auto& told) { return told.phase == phase && footing_of(told) == footing; };
  std::vector<std::string> phrases;
  for (const Finding& finding : report.findings) {
    if (belongs(finding) && finding.category == "evasion" && finding.severity == Severity::kLow)
      add_once(phrases, shortened(finding.message, kPhraseBytes));
  }
  constexpr auto kKinds = std::to_array<std::string_view>(
      {"network.", "file.write", "module.load", "process.", "code.", "file.delete", "secret.", "file.read"});
  // Each kind of effect has its turn before any has a second, so that a long list of one kind hides no other.
  std::map<std::pair<size_t, size_t>, std::string> by_turn;
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    std::vector<const Behaviour*> told;
    for (const Behaviour& does : report.behaviours) {
      if (!belongs(does) || !does.kind.starts_with(kKinds[kind]) || is_no_news(does, report)) continue;
      if ((does.kind == "file.read" && is_own_path(does.subject)) ||
          (does.kind == "module.load" && !uses_download(does)))
        continue;
      told.push_back(&does);
    }
    std::ranges::stable_sort(told, {}, [](const Behaviour* does) { return vagueness_of(*does); });
    for (size_t turn = 0; turn < told.size(); ++turn) {
      const bool is_sure = told[turn]->certainty == Certainty::kProven && !has_alternative(*told[turn], report);
      Behaviour does = *told[turn];
      if (says_nothing(does)) does.subject = "{?}";
      by_turn[{turn, kind}] =
          fmt::format("{}{}{}", is_sure ? "" : "possibly ", shortened(phrase_of(does), kPhraseBytes),
                      uses_download(does) ? " (possibly from a download)" : "");
    }
  }
  std::vector<std::pair<size_t, std::string>> ordered;
  std::set<std::string_view> seen;
  for (const auto& [place, phrase] : by_turn) {
    if (seen.insert(phrase).second) ordered.emplace_back(place.second, phrase);
  }
  const size_t shown = ordered.size() + phrases.size() > kMostPhrases + 1
                           ? kMostPhrases - std::min(kMostPhrases, phrases.size())
                           : ordered.size();
  std::ranges::stable_sort(std::span(ordered).first(shown), {}, [](const auto& one) { return one.first; });
  for (const auto& [kind, phrase] : ordered) add_once(phrases, phrase);
  return phrases;
}

std::string routine_paragraph(const PackageReport& report, Phase phase) {
  // npm starts node-gyp only for a package without a script of its own, but such a script may well start it.
  const bool has_script = std::ranges::any_of(
      report.entries, [](const Entry& entry) { return entry.name == "install" || entry.name == "preinstall"; });
  std::vector<std::string> starts;
  for (const Entry& entry : report.entries) {
    if (entry.phase != phase || phase > Phase::kStartup || starts.size() == kMostPhrases) continue;
    if (has_script && entry.name == "binding.gyp") continue;
    const bool is_guess = has_script && entry.name.starts_with("gyp ");
    add_once(starts,
             shortened(is_guess ? fmt::format("a {} possibly runs {}", entry.name, entry.runs) : phrase_of(entry),
                       kPhraseBytes * 2));
  }
  const std::string opening = capitalised(when(phase)) + ",";
  if (!starts.empty()) return fmt::format("{} {}.{}", opening, in_words(starts), sentence("It", doings(report, phase)));
  if (phase == Phase::kInstall && report.verdict == Verdict::kAllow) return "Nothing of it runs at install.";
  if (phase == Phase::kInstall && report.verdict == Verdict::kSandbox) {
    const auto cause = std::ranges::find(report.findings, Verdict::kSandbox, &Finding::verdict);
    if (cause != report.findings.end() && cause->phase == phase) return capitalised(cause->message) + ".";
  }
  return std::string(trim(sentence(opening + (phase == Phase::kCall ? " its code" : " it"), doings(report, phase)) +
                          sentence("On import or when called, its code", doings(report, phase, Footing::kGuessed)) +
                          sentence("Code that was not seen to run", doings(report, phase, Footing::kDormant))));
}

}  // namespace

std::vector<std::string> story_of(const PackageReport& report) {
  if (!report.error.empty()) return {fmt::format("It could not be scanned: {}.", report.error)};
  std::map<std::pair<Phase, std::string>, Chapter> chapters;
  std::vector<std::string> remarks;
  for (const Finding& finding : report.findings) {
    // What was not read has a list of its own.
    if (!is_notable(finding) || finding.rule == "coverage.unread-code") continue;
    if (!starts_at_entry(finding)) {
      if (remarks.size() < kMostChainsTold) add_once(remarks, fmt::format("Note: {}.", finding.message));
    } else if (const std::pair key(finding.phase, finding.trace[0].note);
               chapters.size() < kMostChainsTold || chapters.contains(key)) {
      chapters[key].add(finding, report.layers);
    }
  }
  std::vector<std::string> paragraphs;
  for (const Phase phase : {Phase::kInstall, Phase::kStartup, Phase::kImport, Phase::kCall, Phase::kUnreached}) {
    const size_t before = paragraphs.size();
    for (const auto& [key, chapter] : chapters) {
      if (key.first != phase) continue;
      // The notes of these entry points already say when they run.
      const bool timed = key.second.starts_with("every start") || key.second.starts_with("a caller");
      const std::string opening = timed ? key.second : fmt::format("{}, {}", chapter.when(), key.second);
      paragraphs.push_back(capitalised(opening) + "." + chapter.text());
    }
    if (paragraphs.size() == before && phase != Phase::kUnreached)
      paragraphs.push_back(routine_paragraph(report, phase));
  }
  std::erase(paragraphs, "");
  paragraphs.insert(paragraphs.end(), remarks.begin(), remarks.end());
  return paragraphs;
}

std::vector<std::string> unread_parts_of(const PackageReport& report) {
  std::vector<std::string> parts;
  for (const Finding& finding : report.findings) {
    if (finding.category != "coverage") continue;
    const std::string place = finding.file.empty() ? "" : place_of(finding) + ", ";
    add_once(parts, fmt::format("{} ({}{})", finding.message, place, when(finding)));
  }
  return parts;
}

}  // namespace pkgward
