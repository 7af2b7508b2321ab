#include "analyzer/report/story.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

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

std::string sentence(std::string_view opening, std::vector<std::string> phrases) {
  if (phrases.empty()) return "";
  if (phrases.size() > kMostPhrases + 1) {
    const size_t more = phrases.size() - kMostPhrases;
    phrases.resize(kMostPhrases);
    phrases.push_back(fmt::format("does {} more such things", more));
  }
  return fmt::format(" {} {}.", opening, in_words(phrases));
}

bool starts_at_entry(const Finding& finding) {
  return !finding.trace.empty() && finding.trace[0].role == StepRole::kEntry;
}

// What the notable findings behind one entry point do, in the order in which it happens.
class Chapter {
 public:
  void add(const Finding& finding) {
    const bool guarded = std::ranges::count(finding.trace, StepRole::kGuard, &TraceStep::role) != 0;
    for (const TraceStep& step : finding.trace) {
      if (step.role == StepRole::kDecode) add_once(disguises_, step.note);
      if (step.role == StepRole::kGuard) add_once(checks_, step.note);
    }
    // The parts of a chain are findings too, and the gravest has told them.
    const auto site = [](const TraceStep& step) { return place_of(step) + step.excerpt; };
    if (!told_.insert(site(finding.trace.back())).second) return;
    std::vector<std::string>& deeds = guarded ? guarded_deeds_ : deeds_;
    for (const TraceStep& step : finding.trace) {
      if (step.role == StepRole::kSource) told_.insert(site(step));
    }
    add_once(deeds, finding.message);
  }

  std::string text() const {
    return sentence("It", disguises_) + sentence(disguises_.empty() ? "It" : "Then it", deeds_) +
           sentence("It", checks_) + sentence("Depending on the answer, it", guarded_deeds_);
  }

 private:
  std::vector<std::string> disguises_;
  std::vector<std::string> checks_;
  std::vector<std::string> deeds_;
  std::vector<std::string> guarded_deeds_;
  std::set<std::string> told_;
};

// The ordinary things that happen in a phase, the most telling first.
std::vector<std::string> doings(const PackageReport& report, Phase phase) {
  std::vector<std::string> phrases;
  for (const std::string_view kind :
       {"network.", "process.", "code.", "file.write", "file.delete", "secret.", "file.read"}) {
    for (const Behaviour& behaviour : report.behaviours) {
      if (behaviour.phase != phase || !behaviour.kind.starts_with(kind)) continue;
      if (kind == "file.read" && is_own_path(behaviour.subject)) continue;
      add_once(phrases, shortened(phrase_of(behaviour), kPhraseBytes));
    }
  }
  return phrases;
}

std::string routine_paragraph(const PackageReport& report, Phase phase) {
  std::vector<std::string> starts;
  for (const Entry& entry : report.entries) {
    if (entry.phase == phase && phase <= Phase::kStartup && starts.size() < kMostPhrases) {
      add_once(starts, fmt::format("{} runs {}", entry.name, shortened(entry.runs, kPhraseBytes)));
    }
  }
  const std::string opening = capitalised(when(phase)) + ",";
  if (!starts.empty()) return fmt::format("{} {}.{}", opening, in_words(starts), sentence("It", doings(report, phase)));
  if (phase == Phase::kInstall && report.verdict == Verdict::kAllow) return "Nothing of it runs at install.";
  return std::string(trim(sentence(opening + (phase == Phase::kCall ? " its code" : " it"), doings(report, phase))));
}

}  // namespace

std::vector<std::string> story_of(const PackageReport& report) {
  if (!report.error.empty()) return {fmt::format("It could not be scanned: {}.", report.error)};
  std::map<std::pair<Phase, std::string>, Chapter> chapters;
  std::vector<std::string> remarks;
  for (const Finding& finding : report.findings) {
    if (!is_notable(finding)) continue;
    if (!starts_at_entry(finding)) {
      if (remarks.size() < kMostChainsTold) add_once(remarks, fmt::format("Note: {}.", finding.message));
    } else if (const std::pair key(finding.phase, finding.trace[0].note);
               chapters.size() < kMostChainsTold || chapters.contains(key)) {
      chapters[key].add(finding);
    }
  }
  std::vector<std::string> paragraphs;
  for (const Phase phase : {Phase::kInstall, Phase::kStartup, Phase::kImport, Phase::kCall, Phase::kUnreached}) {
    const size_t before = paragraphs.size();
    for (const auto& [key, chapter] : chapters) {
      if (key.first != phase) continue;
      paragraphs.push_back(fmt::format("{}, {}.{}", capitalised(when(phase)), key.second, chapter.text()));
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
    add_once(parts, fmt::format("{} ({}{})", finding.message, place, when(finding.phase)));
  }
  return parts;
}

}  // namespace pkgward
