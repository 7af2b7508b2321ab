#include "tools/detonate/detonation.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/report/wording.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "analyzer/verdict/decide.h"
#include "tools/detonate/prediction.h"
#include "tools/detonate/tended_folder.h"
#include "tools/sandbox/interrupt.h"

namespace pkgward {
namespace {

constexpr size_t kMostRunFindings = 20;

PackageReport scan_again(Scanner& scanner, const GatedArtifact& target, ScanTask task,
                         Declarations* declared = nullptr) {
  PackageReport report =
      scanner.scan({.path = target.path, .ecosystem = target.report.ecosystem, .task = task}, declared);
  if (!report.error.empty()) throw Error("{}: {}", target.filename, report.error);
  if (report.sha256 != target.report.sha256) throw Error("{} has changed since it was scanned", target.filename);
  return report;
}

bool is_foreseen_to_run(const Behaviour& behaviour) {
  return runs_by_itself(behaviour.phase) && is_observable(behaviour.kind);
}

Decoys decoys_for(const PackageReport& report) {
  constexpr size_t kMostVariables = 100;
  static const RE2 name(R"([A-Za-z_]\w{0,127})");
  const auto is_secret = [](const std::string& label) { return label.starts_with("credential.variable"); };
  Decoys decoys;
  for (const Behaviour& behaviour : report.behaviours) {
    if (behaviour.kind == "env.read" && std::ranges::any_of(behaviour.carries, is_secret) &&
        RE2::FullMatch(behaviour.subject, name) && decoys.variables.size() < kMostVariables)
      decoys.add_variable(behaviour.subject);
  }
  return decoys;
}

void listen_as_predicted(const PackageReport& report, Chamber& chamber) {
  static const RE2 with_port(R"(^(?:\w+://)?[^/]*:(\d{1,5})(?:/|$))");
  for (const Behaviour& behaviour : report.behaviours) {
    uint16_t port = 0;
    if (behaviour.kind == "network.send" && runs_by_itself(behaviour.phase) &&
        RE2::PartialMatch(behaviour.subject, with_port, &port))
      chamber.listen_on(port);
  }
}

void mark_predicted(const PackageReport& report, std::vector<Effect>& effects) {
  for (Effect& effect : effects) {
    stop_if_interrupted();
    bool is_named = false;
    for (const Behaviour& behaviour : report.behaviours) {
      if (is_named || !is_foreseen_to_run(behaviour) || !foretells(behaviour.kind, behaviour.subject, effect)) continue;
      effect.predicted = true;
      is_named = !is_vague(behaviour.subject);
    }
    effect.vague = effect.predicted && !is_named;
  }
}

// Node's system calls cannot be traced to a module. An effect is attributed to a dependency if that dependency's static
// report predicts it and the package's own does not.
void credit_dependencies(Gate& gate, const Stage& stage, const PackageReport& own, std::vector<Run>& runs) {
  std::vector<Effect*> open;
  for (Run& run : runs) {
    for (Effect& effect : run.effects) {
      if (effect.by == Actor::kPackage && (!effect.predicted || effect.vague)) open.push_back(&effect);
    }
  }
  if (open.empty() || own.dependencies.empty() || own.ecosystem != Ecosystem::kNpm) return;
  gate.check(expand_target(stage.libraries()), [&](const PackageReport& report) {
    for (const Behaviour& behaviour : report.behaviours) {
      // In a dependency's report, {package} is the dependency's folder, so such subjects cannot be compared.
      if (report.name == own.name || behaviour.phase == Phase::kUnreached || is_vague(behaviour.subject) ||
          contains(behaviour.subject, "{package}"))
        continue;
      for (Effect* effect : open) {
        if (foretells(behaviour.kind, behaviour.subject, *effect)) effect->by = Actor::kDependency;
      }
    }
  });
}

std::vector<Comparison> compare_runs(const std::vector<Run>& runs) {
  std::vector<Comparison> rows;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (size_t index = 0; index < runs.size(); ++index) {
    for (const Effect& effect : runs[index].effects) {
      const auto [place, is_new] = places.try_emplace({effect.kind, effect.shape}, rows.size());
      if (is_new) rows.push_back({effect});
      Comparison& row = rows[place->second];
      row.effect.decoys.insert(effect.decoys.begin(), effect.decoys.end());
      if (row.runs.empty() || row.runs.back() != index) row.runs.push_back(index);
    }
  }
  for (Comparison& row : rows) {
    row.seen = row.runs[0] != 0 ? Sighted::kSteeredOnly : row.runs.size() == 1 ? Sighted::kPlainOnly : Sighted::kBoth;
  }
  std::ranges::stable_sort(
      rows, {}, [](const Comparison& row) { return std::tuple(row.seen, row.effect.decoys.empty(), row.effect.by); });
  return rows;
}

std::vector<Behaviour> unseen_behaviours(const PackageReport& report, const std::vector<Run>& runs) {
  std::vector<Behaviour> unseen;
  for (const Behaviour& behaviour : report.behaviours) {
    stop_if_interrupted();
    const auto is_it = [&](const Effect& effect) { return foretells(behaviour.kind, behaviour.subject, effect); };
    const auto has_it = [&](const Run& run) { return std::ranges::any_of(run.effects, is_it); };
    if (is_foreseen_to_run(behaviour) && std::ranges::none_of(runs, has_it)) unseen.push_back(behaviour);
  }
  return unseen;
}

// Whether the steering changes more than the ordinary variables and files that the code tests. Honest code branches on
// those; depending on the host, user, date and the like suggests evasion.
bool changes_watcher(const Steering& steering, const std::vector<GuardedEffect>& guarded) {
  return std::ranges::any_of(steering, [&](const Twist& twist) {
    return std::ranges::none_of(guarded, [&](const GuardedEffect& effect) {
      return std::ranges::any_of(effect.guards, [&](const Guard& guard) {
        return guard.label.starts_with("condition.") && !twist.name.empty() && guard.detail == twist.name;
      });
    });
  });
}

Finding finding_of(const std::string& rule, const Effect& effect, std::string message) {
  return {.rule = rule,
          .category = rule.substr(0, rule.find('.')),
          .phase = effect.phase,
          .message = std::move(message),
          .fingerprint = sha256_hex(fmt::format("{}\n{}\n{}", rule, effect.kind, effect.shape)).substr(0, 16)};
}

void add_run_findings(Detonation& detonation, const std::vector<GuardedEffect>& guarded) {
  std::vector<Finding> thefts;
  std::vector<Finding> evasions;
  for (const Comparison& row : detonation.comparisons) {
    const Effect& effect = row.effect;
    if (!effect.decoys.empty() && thefts.size() < kMostRunFindings) {
      const std::vector<std::string> decoys(effect.decoys.begin(), effect.decoys.end());
      Finding& finding =
          thefts.emplace_back(finding_of("exfiltration.decoy-sent", effect,
                                         fmt::format("sent the decoy {} to {}", listed(decoys, 4), effect.subject)));
      finding.severity = Severity::kCritical;
      finding.verdict = Verdict::kBlock;
      finding.attack = {"T1552.001", "T1041"};
    }
    const Steering& steering = detonation.runs[row.runs[0]].steering;
    const bool is_inner =
        effect.kind.starts_with("file.") &&
        (effect.by == Actor::kTool || (effect.kind == "file.read" && !effect.subject.starts_with("{home}")));
    if (row.seen != Sighted::kSteeredOnly || is_inner || evasions.size() == kMostRunFindings ||
        !changes_watcher(steering, guarded))
      continue;
    Finding& finding = evasions.emplace_back(
        finding_of("evasion.only-when-steered", effect,
                   fmt::format("{} only when {}", phrase_of(Behaviour{effect.kind, effect.phase, effect.subject}),
                               steering_words(steering))));
    finding.severity = Severity::kHigh;
    finding.verdict = Verdict::kReview;
    finding.attack = {"T1480"};
  }
  PackageReport& report = detonation.report;
  for (std::vector<Finding>* found : {&thefts, &evasions})
    std::ranges::move(*found, std::back_inserter(report.findings));
  const int score = report.score;
  decide(report);
  report.verdict = std::max(report.verdict, detonation.static_verdict);
  report.score = std::max(report.score, score);
}

}  // namespace

Detonation detonate(const GatedArtifact& target, Scanner& scanner, Policy policy, const DetonationOptions& options) {
  Declarations declared;
  const std::vector<GuardedEffect> guarded = scan_again(scanner, target, ScanTask::kListGuards, &declared).guarded;
  // Keep only registry dependencies: a path, URL or repository would let the package choose what this machine reads.
  std::erase_if(declared.requirements, [&](const Declarations::Requirement& wanted) {
    if (options.without_dependencies && wanted.role < Declarations::Requirement::Role::kBuild) return true;
    const bool is_npm = target.report.ecosystem == Ecosystem::kNpm;
    const LockedPackage package =
        is_npm ? parse_npm_dependency(wanted.name, wanted.text) : parse_requirement(wanted.text);
    if (package.source != SourceKind::kRegistry)
      say("Leaving out a dependency that is not from the registry: " + wanted.text);
    return package.source != SourceKind::kRegistry;
  });
  GatedArtifact listed_target = target;
  listed_target.report.files = scan_again(scanner, target, ScanTask::kListFiles).files;

  // A dependency that has to be built is package code too.
  policy.gvisor = GvisorDemand::kAll;
  policy.grants.clear();
  defer_interrupts();
  const TendedFolder scratch;
  const std::filesystem::path project = scratch.path() / "project";
  std::filesystem::create_directory(project);
  Gate gate(scanner, policy, options.gate);
  AuditLog audit(options.audit_log, std::filesystem::current_path());
  Installation installation(
      {.project = project, .ignore_scripts = true, .gate = options.gate, .boundary = BoundaryKind::kGvisor}, policy,
      gate, audit);
  const Stage stage(installation, listed_target, declared);

  const Decoys decoys = decoys_for(target.report);
  Chamber chamber(stage, decoys, audit, {package_id(target.report), target.report.sha256}, options.limits);
  listen_as_predicted(target.report, chamber);
  Planner planner(guarded, decoys, std::time(nullptr));
  Detonation detonation{.report = target.report, .static_verdict = target.report.verdict};
  for (std::optional<Steering> steering = Steering(); steering;) {
    say(steering->empty() ? "Running it plainly." : "Running it where " + steering_words(*steering) + ".");
    Run& run = detonation.runs.emplace_back(chamber.run(*steering));
    mark_predicted(target.report, run.effects);
    planner.note(run.effects);
    steering = detonation.runs.size() < options.most_runs ? planner.next() : std::nullopt;
  }
  credit_dependencies(gate, stage, target.report, detonation.runs);
  detonation.comparisons = compare_runs(detonation.runs);
  detonation.unseen = unseen_behaviours(target.report, detonation.runs);
  detonation.unmet = planner.unmet();
  add_run_findings(detonation, guarded);
  return detonation;
}

}  // namespace pkgward
