#include "analyzer/report/diff.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analyzer/model/labels.h"
#include "analyzer/report/file_changes.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/label_words.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A version's own number is blanked, but never in a host's name: "1.2.3" is also the start of an address.
std::string unversioned(std::string_view text, const PackageReport& report) {
  if (!contains(report.version, ".")) return std::string(text);
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    const bool in_host = contains(word, "://") && contains(fixed_host(word), report.version);
    words.push_back(in_host ? std::string(word) : replace_all(word, report.version, "{version}"));
  }
  return join(words, " ");
}

// What a finding says, less the names of files, which a rebuild changes.
std::string finding_key(const Finding& finding, const PackageReport& report) {
  constexpr std::string_view kDoubt = "possibly ";
  std::set<std::string> parts = {finding.message.substr(finding.message.starts_with(kDoubt) ? kDoubt.size() : 0)};
  for (const TraceStep& step : finding.trace) {
    // Each release pins other checksums. They count only where a person had to approve the download.
    const bool routine = step.label == "check.digest" && finding.verdict < Verdict::kReview;
    if (step.role >= StepRole::kGuard) parts.insert(routine ? step.label : step.note);
  }
  return finding.rule + " " + unversioned(replace_all(join(parts, " "), finding.file, "{file}"), report);
}

// Two pieces of unread code cannot be shown to do the same.
bool fails_unread(const Finding& finding, const PackageReport& report) {
  return finding.verdict >= Verdict::kReview &&
         (finding.category == "coverage" || (finding.category == "obfuscation" && !report.complete));
}

std::string entry_key(const Entry& entry, const PackageReport& report) {
  const bool command_counts = entry.phase <= Phase::kStartup;
  return fmt::format("{} {}", name_of(entry.secondary && entry.phase == Phase::kImport ? Phase::kCall : entry.phase),
                     unversioned(command_counts ? entry.name + " " + entry.runs : entry.name, report));
}

std::string behaviour_key(const Behaviour& behaviour, const PackageReport& report) {
  return behaviour.kind + " " + unversioned(behaviour.subject, report);
}

// Loading or reading one of the package's own files is no change in itself, since that file is analysed too.
bool only_uses_own_file(const Behaviour& behaviour) {
  return (behaviour.kind == "module.load" || behaviour.kind == "file.read") && is_own_path(behaviour.subject);
}

std::vector<std::string> missing_from(const std::set<std::string>& known, const std::vector<std::string>& items) {
  std::vector<std::string> missing;
  std::ranges::copy_if(items, std::back_inserter(missing), [&](const auto& item) { return !known.contains(item); });
  return missing;
}

// Leaves out labels that earlier releases lacked, so that stored digests still fit. Findings cover those that matter.
std::string digested_labels(std::vector<std::string> labels) {
  constexpr auto kLeftOut =
      std::to_array<std::string_view>({"host.variable", "host.output", "account", "page.field", "probe.attempt",
                                       "host.file.names", "host.listed.matches"});
  std::erase_if(labels, [&](const std::string& label) { return std::ranges::count(kLeftOut, label) != 0; });
  for (std::string& label : labels) label.resize(label::as_stored(label).size());
  // In stored digests, a file of credentials also has the label of a host file.
  if (std::ranges::any_of(labels, [](const std::string& label) {
        return label.starts_with("credential.file") || label.starts_with("credential.private");
      }))
    labels.emplace_back("host.file");
  return join(std::set(labels.begin(), labels.end()), " ");
}

// A changed version range is no change. A dependency is new when its URL or the package behind its alias changes, or
// when it moves into or out of an extra.
std::string dependency_key(const std::string& dependency) {
  const size_t space = std::min(dependency.find(' '), dependency.size());
  const std::string_view requirement = std::string_view(dependency).substr(space);
  if (requirement.starts_with(" npm:")) return dependency.substr(0, dependency.find('@', space + 6));
  if (requirement.find_first_of(":/") != std::string_view::npos) return dependency;
  return lowercase(dependency.substr(0, space)) + (contains(requirement, "extra") ? " in an extra" : "");
}

std::string with_plain_addresses(const std::string& text) {
  std::vector<std::string_view> words = split(text, ' ');
  for (size_t i = 1; i < words.size(); ++i) {
    const bool is_destination = words[i - 1] == "to" || words[i - 1] == "contacts";
    if (is_destination && contains(words[i], "{?}") && fixed_host(words[i]).empty()) words[i] = "a computed address";
  }
  return join(words, " ");
}

// Takes out what differs between two analyses of the same behaviour: the scraps of text around an unknown host, the
// guess that a function runs on import, and why and how often the analysis gave up on code that passes.
PackageReport comparable(PackageReport report) {
  static const RE2 left_out(R"( \(and \d+ more findings of this rule that are left out\)$)");
  const auto settle = [](auto& item) {
    if (item.certainty == Certainty::kPossible && item.phase == Phase::kImport) item.phase = Phase::kCall;
  };
  for (Behaviour& does : report.behaviours) {
    const bool is_local = contains(does.subject, "localhost") && !contains(does.subject, "{?}");
    if (does.kind == "network.send" && host_contacted(does).empty() && !is_local) does.subject = "{?}";
    settle(does);
  }
  for (Finding& finding : report.findings) {
    if (finding.verdict != Verdict::kAllow) continue;
    settle(finding);
    RE2::Replace(&finding.message, left_out, "");
    finding.message = with_plain_addresses(finding.message);
    for (TraceStep& step : finding.trace) step.note = with_plain_addresses(step.note);
    if (finding.rule == "coverage.unread-code") finding.message = "has code that was not analysed to its end";
  }
  return report;
}

class Comparison {
 public:
  Comparison(const PackageReport& old, const PackageReport& now) : old_(comparable(old)), now_(comparable(now)) {}

  std::vector<Change> changes() && {
    add_findings();
    add_entries();
    add_native_files();
    add_behaviours();
    add_dependencies();
    std::ranges::stable_sort(changes_, {}, [](const Change& change) {
      // Findings with the verdict `allow` come last, since they only restate other changes.
      const bool mild = change.kind == ChangeKind::kFinding && change.verdict == Verdict::kAllow;
      return std::tuple(mild, change.kind, change.kind == ChangeKind::kFinding ? Phase::kInstall : change.phase);
    });
    return std::move(changes_);
  }

 private:
  struct Known {
    Phase phase = Phase::kUnreached;  // the earliest
    std::set<std::string> carries;
    std::set<std::string> guards;
  };

  void add(Change change) {
    if (said_.insert(change.text).second) changes_.push_back(std::move(change));
  }

  void add_findings() {
    std::multimap<std::string, const Finding*> known;
    for (const Finding& finding : old_.findings) known.emplace(finding_key(finding, old_), &finding);
    for (const Finding& finding : now_.findings) {
      const bool fails = finding.verdict >= Verdict::kReview;
      if (!fails && finding.phase == Phase::kUnreached) continue;
      const auto is_unchanged = [&](const TraceStep& step) {
        return step.role < StepRole::kDecode || is_same_file(old_, now_, step.file);
      };
      if (finding.verdict == Verdict::kAllow && is_same_file(old_, now_, finding.file) &&
          std::ranges::all_of(finding.trace, is_unchanged))
        continue;
      const auto [first, last] = known.equal_range(finding_key(finding, now_));
      const bool was_there = std::any_of(first, last, [&](const auto& earlier) {
        return earlier.second->verdict >= finding.verdict && earlier.second->phase <= finding.phase;
      });
      const bool unread = old_.sha256 != now_.sha256 && fails_unread(finding, now_);
      if (was_there && !unread) continue;
      add({ChangeKind::kFinding, finding.verdict, finding.phase,
           fmt::format("{}{} ({})", was_there ? "cannot be compared: " : "", finding.message, when(finding.phase)),
           finding.file, finding.line, finding.fingerprint, finding.trace.empty() ? "" : finding.trace.back().excerpt});
    }
  }

  void add_native_files() {
    for (const auto& [state, file] : diff_files(old_, now_)) {
      if (!file.native || state == FileState::kRemoved) continue;
      Phase phase = Phase::kUnreached;
      for (const Behaviour& does : now_.behaviours) {
        if (contains(does.subject, "{package}/" + file.path)) phase = std::min(phase, does.phase);
      }
      add({.kind = ChangeKind::kNative,
           .phase = phase,
           .text = fmt::format("{} {}, which is not analysed{}", state == FileState::kAdded ? "adds" : "changes",
                               file.path, phase == Phase::kUnreached ? "" : fmt::format(" (used {})", when(phase)))});
    }
  }

  void add_entries() {
    std::set<std::string> known;
    for (const Entry& entry : old_.entries) known.insert(entry_key(entry, old_));
    for (const Entry& entry : now_.entries) {
      if (entry.phase == Phase::kUnreached || known.contains(entry_key(entry, now_))) continue;
      add({.kind = ChangeKind::kEntry,
           .phase = entry.phase,
           .text = fmt::format("{} ({})", phrase_of(entry), when(entry.phase))});
    }
  }

  void add_behaviours() {
    std::map<std::string, Known> known;
    std::set<std::string> hosts;
    for (const Behaviour& behaviour : old_.behaviours) {
      hosts.insert(host_contacted(behaviour));
      if (behaviour.phase == Phase::kUnreached) continue;
      Known& seen = known[behaviour_key(behaviour, old_)];
      seen.phase = std::min(seen.phase, behaviour.phase);
      seen.carries.insert(behaviour.carries.begin(), behaviour.carries.end());
      seen.guards.insert(behaviour.guards.begin(), behaviour.guards.end());
    }
    for (const Behaviour& behaviour : now_.behaviours) {
      const std::string host = host_contacted(behaviour);
      const bool new_host = !host.empty() && !hosts.contains(host);
      if (!new_host && (behaviour.phase == Phase::kUnreached || only_uses_own_file(behaviour))) continue;
      // A file that has not changed can still be given another command or address, or be loaded earlier.
      const Known& seen = known[behaviour_key(behaviour, now_)];
      const bool says_nothing_new =
          seen.phase <= behaviour.phase || (behaviour.subject == "{?}" && !runs_by_itself(behaviour.phase));
      if (!new_host && says_nothing_new && is_same_file(old_, now_, behaviour.file)) continue;
      add_behaviour(behaviour, seen, new_host);
    }
  }

  void add_behaviour(const Behaviour& behaviour, const Known& seen, bool new_host) {
    const auto report = [&](ChangeKind kind, const std::string& more) {
      add({kind, Verdict::kAllow, behaviour.phase,
           fmt::format("{}{} ({})", phrase_of(behaviour), more, when(behaviour.phase)), behaviour.file, behaviour.line,
           "", behaviour.excerpt});
    };
    const std::string data = words_for_labels(missing_from(seen.carries, behaviour.carries));
    const std::string guards = words_for_labels(missing_from(seen.guards, behaviour.guards));
    if (new_host || behaviour.phase < seen.phase) {
      report(new_host ? ChangeKind::kHost : ChangeKind::kBehaviour,
             (data.empty() ? "" : ", carrying " + data) + (guards.empty() ? "" : ", depending on " + guards));
      return;
    }
    if (!data.empty()) report(ChangeKind::kData, ", now carrying " + data);
    if (!guards.empty()) report(ChangeKind::kGuard, ", now depending on " + guards);
  }

  void add_dependencies() {
    // PyPI treats "-", "_" and "." in a name as equal.
    const auto key_of = [&](std::string dependency) {
      const auto name_end = std::ranges::find(dependency, ' ');
      if (now_.ecosystem != Ecosystem::kNpm)
        std::replace_if(
            dependency.begin(), name_end, [](char c) { return c == '_' || c == '.'; }, '-');
      return dependency_key(dependency);
    };
    std::set<std::string> known;
    for (const std::string& dependency : old_.dependencies) known.insert(key_of(dependency));
    for (const std::string& dependency : now_.dependencies) {
      if (known.contains(key_of(dependency))) continue;
      add({.kind = ChangeKind::kDependency,
           .phase = Phase::kInstall,
           .text = fmt::format("depends on {}", trim(dependency))});
    }
  }

  const PackageReport old_;
  const PackageReport now_;
  std::vector<Change> changes_;
  std::set<std::string> said_;
};

}  // namespace

std::vector<Change> diff_reports(const PackageReport& old, const PackageReport& now) {
  return Comparison(old, now).changes();
}

bool is_routine(const Change& change) {
  if (change.kind == ChangeKind::kFinding) return change.verdict == Verdict::kAllow;
  if (change.kind == ChangeKind::kHost) return change.phase == Phase::kUnreached;
  return change.kind == ChangeKind::kDependency || change.phase > Phase::kStartup;
}

bool has_finding_like(const PackageReport& old, const Finding& finding, const PackageReport& now) {
  const std::string key = finding_key(finding, now);
  return std::ranges::any_of(old.findings, [&](const Finding& earlier) {
    return earlier.verdict >= finding.verdict && earlier.phase <= finding.phase && finding_key(earlier, old) == key;
  });
}

std::string behaviour_digest(const PackageReport& report) {
  if (!report.complete) return "";
  std::set<std::string> parts;
  for (const Finding& finding : report.findings) {
    if (fails_unread(finding, report)) return "";
    if (finding.verdict >= Verdict::kReview)
      parts.insert(fmt::format("finding {} {}", name_of(finding.phase), finding_key(finding, report)));
  }
  for (const Entry& entry : report.entries) {
    if (entry.phase != Phase::kUnreached) parts.insert("entry " + entry_key(entry, report));
  }
  for (const std::string& dependency : report.dependencies) parts.insert("dependency " + dependency_key(dependency));
  for (const Behaviour& does : report.behaviours) {
    parts.insert("host " + host_contacted(does));
    if (does.phase == Phase::kUnreached || only_uses_own_file(does)) continue;
    parts.insert(fmt::format("{} [{}] [{}] {}", name_of(does.phase), digested_labels(does.carries),
                             digested_labels(does.guards), behaviour_key(does, report)));
  }
  parts.erase("host ");
  Digest digest;
  for (const std::string& part : parts) digest.update(fmt::format("{}:{}", part.size(), part));
  return to_hex(digest.finish()).substr(0, 32);
}

}  // namespace pkgward
