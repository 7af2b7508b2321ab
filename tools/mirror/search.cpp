#include "tools/mirror/search.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "analyzer/report/indicators.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

using Evidences = std::vector<SearchMatch::Evidence>;

// A word that the JSON of every matching report contains, so that the database can filter the reports first.
std::string telling_word(const Question& question) {
  static const RE2 plain(R"(([a-z0-9-]+))");
  // A report may know a host only by its last two labels, as in *.collect.example.
  const std::vector<std::string_view> labels = split(question.host, '.');
  const std::string_view owner = labels.size() < 2 ? question.host : labels[labels.size() - 2];
  const std::string text = fmt::format("{} {} {}", owner, question.path, question.rule);
  re2::StringPiece rest(text);
  std::string longest;
  for (std::string word; RE2::FindAndConsume(&rest, plain, &word);) {
    if (word.size() > longest.size()) longest = word;
  }
  return longest;
}

bool is_host_within(std::string_view contacted, const std::string& wanted) {
  if (contacted.starts_with("*.") && wanted.ends_with(contacted.substr(1))) return true;
  return contacted == wanted || contacted.ends_with("." + wanted);
}

void add_contacts(const PackageReport& report, const std::string& host, Evidences& found) {
  const size_t before = found.size();
  for (const Behaviour& does : report.behaviours) {
    if (is_host_within(host_contacted(does), host))
      found.push_back({phrase_of(does), does.phase, does.file, does.line});
  }
  if (found.size() > before || report.findings.empty()) return;
  const Finding& gravest = report.findings[0];
  for (const std::string& named : indicators_of(report).hosts) {
    if (is_host_within(named, host))
      found.push_back({"hides the name " + named, gravest.phase, gravest.file, gravest.line});
  }
}

// Empty unless the report fits.
Evidences evidence_in(const PackageReport& report, const Question& question) {
  Evidences found;
  if (!question.host.empty()) add_contacts(report, question.host, found);
  if (!question.host.empty() && found.empty()) return {};
  size_t before = found.size();
  for (const Behaviour& does : report.behaviours) {
    if (question.path.empty() || !does.kind.starts_with("file.")) continue;
    if (contains(lowercase(does.subject), question.path))
      found.push_back({phrase_of(does), does.phase, does.file, does.line});
  }
  if (!question.path.empty() && found.size() == before) return {};
  before = found.size();
  for (const Finding& finding : report.findings) {
    if (finding.category == question.rule || fnmatch(question.rule.c_str(), lowercase(finding.rule).c_str(), 0) == 0) {
      found.push_back({finding.message + " (" + finding.rule + ")", finding.phase, finding.file, finding.line});
    }
  }
  return !question.rule.empty() && found.size() == before ? Evidences() : found;
}

}  // namespace

Question::Question(std::string_view given_host, std::string_view given_path, std::string_view given_rule)
    : path(lowercase(trim(given_path))), rule(lowercase(trim(given_rule))) {
  static const RE2 address(R"((?:\w+://)?(?:[^/@]*@)?(?:\*\.)?(\[[\da-f:.]+\]|[^/:?#\s]+?)\.?(?:[/:?#].*)?)");
  static const RE2 rule_name(R"([\w.*-]*)");
  const std::string fanged = replace_all(lowercase(trim(given_host)), "[.]", ".");
  if (!fanged.empty() && !RE2::FullMatch(fanged, address, &host)) throw Problem(400, "the host is no host name or URL");
  if (!RE2::FullMatch(rule, rule_name)) throw Problem(400, "the rule is no id, pattern or category");
  if (path.starts_with('~')) path = "{home}" + path.substr(1);
  if (host.empty() && path.empty() && rule.empty()) throw Problem(400, "name a host, a path or a rule to search for");
}

SearchResult search_store(Store& store, const Question& question, std::string after, size_t most) {
  constexpr size_t kMostEvidence = 10;
  const std::string word = telling_word(question);
  SearchResult result;
  do {
    const Store::Batch batch = store.reports_mentioning(word, after);
    for (const PackageReport& report : batch.reports) {
      if (!result.matches.empty() && result.matches.back().package.sha256 == report.sha256) continue;
      Evidences evidence = evidence_in(report, question);
      if (evidence.empty()) continue;
      if (result.matches.size() == most) {
        result.next = result.matches.back().package.sha256;
        return result;
      }
      evidence.resize(std::min(evidence.size(), kMostEvidence));
      result.matches.push_back({{.input = report.sha256,
                                 .ecosystem = report.ecosystem,
                                 .name = report.name,
                                 .version = report.version,
                                 .sha256 = report.sha256,
                                 .verdict = report.verdict},
                                std::move(evidence)});
    }
    result.searched += batch.digests;
    after = batch.last;
  } while (!after.empty());
  return result;
}

nlohmann::ordered_json search_json(const SearchResult& result) {
  nlohmann::ordered_json packages = nlohmann::ordered_json::array();
  for (const auto& [package, evidence] : result.matches) {
    nlohmann::ordered_json items = nlohmann::ordered_json::array();
    for (const auto& [text, phase, file, line] : evidence) {
      items.push_back({{"text", text}, {"phase", name_of(phase)}, {"file", file}, {"line", line}});
    }
    packages.push_back({{"ecosystem", name_of(package.ecosystem)},
                        {"name", package.name},
                        {"version", package.version},
                        {"sha256", package.sha256},
                        {"verdict", name_of(package.verdict)},
                        {"evidence", std::move(items)}});
  }
  return {{"packages", std::move(packages)}};
}

}  // namespace pkgward
