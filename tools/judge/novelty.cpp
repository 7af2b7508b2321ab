#include "tools/judge/novelty.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/classify/ownership.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/label_words.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// For a library that already contacts this many sites, one more is unremarkable.
constexpr size_t kManySites = 8;

using BehaviourTest = bool (*)(const Behaviour&);

bool uses_network(const Behaviour& does) { return does.kind.starts_with("network."); }
// Any install script starts a program, and is judged by what that does.
bool starts_program(const Behaviour& does) { return does.kind == "process.run" && does.phase != Phase::kInstall; }
bool patches(const Behaviour& does) { return does.kind == "api.patch" && runs_by_itself(does.phase); }
bool runs_request(const Behaviour& does) {
  return (does.kind == "process.run" || does.kind == "code.eval") && std::ranges::count(does.inputs, "request") != 0;
}

bool surely_by_itself(const Behaviour& does) {
  return runs_by_itself(does.phase) && does.certainty == Certainty::kProven;
}

std::string remote_host(const Behaviour& does) {
  static const RE2 local(R"(127\..*|0\.0\.0\.0|\[::1?\]|.*\.localhost)");
  std::string host = host_contacted(does);
  return RE2::FullMatch(host, local) ? "" : host;
}

std::vector<std::string> labels_below(const Behaviour& does, std::initializer_list<std::string_view> prefixes) {
  std::vector<std::string> labels;
  std::ranges::copy_if(does.carries, std::back_inserter(labels), [&](const std::string& label) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return label.starts_with(prefix); });
  });
  return labels;
}

std::string_view patched_library(const Behaviour& does) {
  return std::string_view(does.subject).substr(0, does.subject.find_first_of(".("));
}

class NoveltyFinder {
 public:
  NoveltyFinder(const PackageReport& now, const PackageReport& old) : now_(now), old_(old) {}

  std::vector<Novelty> find() && {
    if (!add_destinations()) add_first_use(uses_network, "uses the network");
    add_first_use(starts_program, "starts programs");
    add_requests();
    add_patches();
    add_findings();
    add_entries();
    std::vector<Novelty> all;
    for (auto& [key, novelty] : found_) all.push_back(std::move(novelty));
    return all;
  }

 private:
  void add(Novelty novelty) {
    Novelty& kept = found_[novelty.key];
    if (kept.trace.empty() || std::pair(novelty.surprise, kept.phase) > std::pair(kept.surprise, novelty.phase))
      kept = std::move(novelty);
  }

  // Reuses the trace of a finding about the same effect, if there is one.
  void add(Surprise surprise, std::string key, std::string phrase, const Behaviour& does) {
    const auto shows_it = [&](const Finding& finding) {
      return finding.file == does.file && finding.line == does.line && finding.phase == does.phase &&
             !finding.trace.empty() && finding.trace.back().note == phrase_of(does);
    };
    const auto finding = std::ranges::find_if(now_.findings, shows_it);
    const TraceStep sink{.file = does.file, .line = does.line, .note = phrase_of(does), .excerpt = does.excerpt};
    add({surprise, std::move(key), std::move(phrase), does.phase,
         finding != now_.findings.end() ? finding->trace : std::vector{sink}});
  }

  bool old_ever(BehaviourTest test, Phase latest = Phase::kCall) const {
    return std::ranges::any_of(old_.behaviours,
                               [&](const Behaviour& does) { return does.phase <= latest && test(does); });
  }

  // Adds the new hosts. Returns whether any is above kSlight, which makes a general "uses the network" redundant.
  bool add_destinations() {
    std::set<std::string> hosts = {""};
    std::set<std::string> sites;
    for (const Behaviour& does : old_.behaviours) {
      if (const auto [host, is_new] = hosts.insert(remote_host(does)); is_new) sites.insert(site_of(*host));
    }
    const bool was_offline = !old_ever(uses_network);
    bool is_telling = false;
    for (const Behaviour& does : now_.behaviours) {
      const std::string host = remote_host(does);
      if (does.phase == Phase::kUnreached || hosts.contains(host)) continue;
      const auto secrets =
          labels_below(does, {"credential", "environment", "identity", "personal", "argument", "page"});
      const auto others = labels_below(does, {"host.file", "host.variable", "host.output", "account"});
      const std::string data = !secrets.empty()       ? words_for_labels(secrets)
                               : !does.inputs.empty() ? "its caller's data"
                                                      : words_for_labels(others);
      // An attacker who takes over a package can rewrite its manifest, but not its name or its earlier releases.
      const bool is_familiar = sites.contains(site_of(host)) || is_own_host(host, {.name = now_.name});
      Surprise surprise = Surprise::kSlight;
      if (!is_familiar && (surely_by_itself(does) || (!data.empty() && sites.size() < kManySites)))
        surprise = Surprise::kInLine;
      if (!is_familiar && (!secrets.empty() || (!data.empty() && was_offline))) surprise = Surprise::kAlways;
      is_telling = is_telling || surprise != Surprise::kSlight;
      add(surprise, "contacts " + host,
          data.empty() ? phrase_of(does) : fmt::format("sends {} to {}", data, does.subject), does);
    }
    return is_telling;
  }

  void add_first_use(BehaviourTest test, const std::string& what) {
    const bool is_first = !old_ever(test);
    const bool is_first_by_itself = !old_ever(test, Phase::kImport);
    for (const Behaviour& does : now_.behaviours) {
      if (does.phase == Phase::kUnreached || !test(does)) continue;
      if (!is_first && !(is_first_by_itself && surely_by_itself(does))) continue;
      // A request with no fixed host and no sensitive data goes where its caller directs it.
      const bool is_directed = does.kind == "network.send" && remote_host(does).empty() &&
                               labels_below(does, {"credential", "environment", "identity", "personal"}).empty();
      add(is_directed ? Surprise::kSlight : Surprise::kInLine, what,
          fmt::format("{}{}: it {}", what, is_first ? "" : " by itself", phrase_of(does)), does);
    }
  }

  void add_requests() {
    if (old_ever(runs_request)) return;
    for (const Behaviour& does : now_.behaviours) {
      if (does.phase != Phase::kUnreached && runs_request(does))
        add(Surprise::kAlways, "runs a request", "lets a web request reach what it runs: it " + phrase_of(does), does);
    }
  }

  void add_patches() {
    std::set<std::string_view> targets;
    std::set<std::string_view> libraries;
    for (const Behaviour& does : old_.behaviours) {
      if (patches(does)) targets.insert(does.subject);
      if (does.kind == "api.patch" && does.phase != Phase::kUnreached) libraries.insert(patched_library(does));
    }
    for (const Behaviour& does : now_.behaviours) {
      if (!patches(does) || targets.contains(does.subject)) continue;
      add(libraries.contains(patched_library(does)) ? Surprise::kSlight : Surprise::kInLine, phrase_of(does),
          phrase_of(does), does);
    }
  }

  // Whether a call does it to a target that the package does not fix, as the earlier release did such things too.
  bool is_more_for_callers(const Finding& finding) const {
    static const RE2 fixed_address(R"(://[\w-]+\.)");
    static const RE2 unfixed_target(R"((?s)\{\?\}( .*)?|(\{\?\}|\{project\})(/\{\?\})+)", RE2::Latin1);
    const auto is_directed = [](const Behaviour& does) {
      return does.phase == Phase::kCall && std::ranges::count(does.inputs, "caller") != 0 &&
             RE2::FullMatch(does.subject, unfixed_target);
    };
    if (finding.phase != Phase::kCall || RE2::PartialMatch(finding.message, fixed_address)) return false;
    return std::ranges::any_of(now_.behaviours, [&](const Behaviour& does) {
      const auto is_alike = [&](const Behaviour& earlier) { return earlier.kind == does.kind && is_directed(earlier); };
      return is_directed(does) && finding.trace.back().note == phrase_of(does) &&
             std::ranges::any_of(old_.behaviours, is_alike);
    });
  }

  void add_findings() {
    for (const Finding& finding : now_.findings) {
      const bool by_itself = runs_by_itself(finding.phase);
      const bool is_unreadable = by_itself && finding.certainty == Certainty::kProven &&
                                 (finding.rule == "coverage.unread-code" || finding.category == "obfuscation");
      if (!(finding.notable || is_unreadable) || finding.verdict >= Verdict::kReview || finding.trace.empty()) continue;
      // add_patches() compares wrapped functions by their targets.
      if (finding.phase == Phase::kUnreached || finding.rule == "tampering.wrapped-function") continue;
      const auto was_there = [&](const Finding& earlier) {
        return earlier.rule == finding.rule && earlier.phase <= (by_itself ? Phase::kImport : Phase::kCall);
      };
      if (std::ranges::any_of(old_.findings, was_there)) continue;
      Surprise surprise = by_itself && finding.category == "fetch-exec" ? Surprise::kAlways : Surprise::kInLine;
      // Exfiltration, and a download that only possibly runs, are graded by their host in add_destinations().
      const bool is_guess = finding.category == "fetch-exec" && finding.certainty == Certainty::kPossible;
      if (is_guess || finding.category == "exfiltration" || (finding.category == "coverage" && !by_itself) ||
          is_more_for_callers(finding))
        surprise = Surprise::kSlight;
      add({surprise, finding.rule, finding.message, finding.phase, finding.trace});
    }
  }

  void add_entries() {
    for (const Finding& finding : now_.findings) {
      const bool is_hook = finding.rule == "manifest.install-script";
      if ((!is_hook && finding.rule != "manifest.startup-code") || finding.trace.empty()) continue;
      if (std::ranges::count(old_.findings, finding.rule, &Finding::rule) != 0) continue;
      // `needs` also covers the hosts that the hook contacts through its dependencies.
      const bool fetches = is_hook && !now_.needs.network.empty() && !old_ever(uses_network, Phase::kInstall);
      add({fetches || !is_hook ? Surprise::kInLine : Surprise::kSlight, finding.rule,
           fmt::format("runs code {}: {}{}", when(finding.phase), finding.message,
                       fetches ? ", which contacts " + listed(now_.needs.network, 3) : ""),
           finding.phase, finding.trace});
    }
  }

  const PackageReport& now_;
  const PackageReport& old_;
  std::map<std::string, Novelty> found_;
};

}  // namespace

std::vector<Novelty> novelties_of(const PackageReport& now, const PackageReport& old) {
  return NoveltyFinder(now, old).find();
}

}  // namespace pkgward
