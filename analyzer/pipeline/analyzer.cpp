#include "analyzer/pipeline/analyzer.h"

#include <algorithm>
#include <mutex>

#include "analyzer/explore/explorer.h"
#include "analyzer/frontend/python/encoding.h"
#include "analyzer/match/findings.h"
#include "analyzer/match/summary.h"
#include "analyzer/model/labels.h"
#include "analyzer/model/models.h"
#include "analyzer/pipeline/build_identity.h"
#include "analyzer/pipeline/linking.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "analyzer/verdict/decide.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {

std::span<const EmbeddedFile> embedded_rules();

namespace {

constexpr uint64_t kStepsShareOfTree = 32;

std::vector<EmbeddedFile> all_rule_files(const std::vector<RuleFile>& user_rules) {
  std::vector<EmbeddedFile> files(embedded_rules().begin(), embedded_rules().end());
  for (const RuleFile& file : user_rules) files.push_back({file.path, file.content});
  return files;
}

void check_operations(const Models& models) {
  for (const Family family : {Family::kJavaScript, Family::kPython, Family::kShell}) {
    for (const ApiModel& model : models.apis(family).all()) {
      if (model.op.empty() || find_builtin(model.op) != nullptr) continue;
      throw Error("{}: unknown op '{}'", model.origin, model.op);
    }
  }
}

void add_observations(const std::vector<Observation>& observations, const Package& package, Facts& facts) {
  TextMap<uint32_t> sources;
  for (const Observation& seen : observations) {
    const auto [source, is_new] = sources.try_emplace(seen.where.file, facts.sources.size());
    if (is_new) {
      const File* file = package.find(seen.where.file);
      facts.sources.push_back({seen.where.file, file != nullptr ? std::string_view(file->content) : ""});
    }
    facts.facts.push_back({.kind = seen.kind,
                           .phase = seen.phase,
                           .site = {source->second, seen.where.offset},
                           .roles = {{"subject", {seen.subject}}, {"detail", {seen.detail}}}});
  }
}

bool is_presumed(const Fact& fact) {
  const Role* route = fact.role(kRouteRole);
  return route != nullptr &&
         std::ranges::any_of(route->marks, [](const Mark& mark) { return mark.label->is(label::kPresumed); });
}

// A limit ended the run of an entry point, as opposed to that of a function which is only guessed to run.
bool is_cut_short(const Fact& fact) {
  const Role* reason = fact.kind == "code.unread" ? fact.role("reason") : nullptr;
  return reason != nullptr && runs_by_itself(fact.phase) && (fact.path.empty() || !fact.path[0].is_secondary) &&
         std::ranges::any_of(reason->texts,
                             [](const std::string& text) { return text == "steps" || text == "memory"; });
}

// Python is left out, since a distribution need not bear the name of its modules. Optional dependencies are often
// picked by a computed name, and types are never loaded.
bool is_unused(const Dependency& dependency, const Package& package, const Manifest& manifest) {
  constexpr size_t kMostDependencies = 200;
  if (package.ecosystem != Ecosystem::kNpm || dependency.role != "runtime" || dependency.name.starts_with("@types/") ||
      manifest.dependencies.size() > kMostDependencies)
    return false;
  const auto is_in_entry = [&](const EntryPoint& entry) { return contains(entry.target, dependency.name); };
  const auto is_in_file = [&](const File& file) {
    return file.path != "package.json" && !file.path.ends_with(".md") && contains(file.content, dependency.name);
  };
  return std::ranges::none_of(manifest.entry_points, is_in_entry) && std::ranges::none_of(package.files, is_in_file);
}

// Takes over what another reading of the same archive adds.
void merge_reading(PackageReport& report, PackageReport other) {
  report.complete = report.complete && other.complete;
  report.open_chain = report.open_chain || other.open_chain;
  take_findings(report, std::move(other));
}

}  // namespace

struct Analyzer::State {
  explicit State(AnalyzerOptions given) : options(std::move(given)) {}

  // Read on first use: a process that only hands packages to workers, or finds them in the store, never needs it.
  struct Knowledge {
    Knowledge(const std::vector<EmbeddedFile>& files, bool check)
        : models(files, check),
          rules(load_rules(files, models.vocabulary())),
          table(files, models.vocabulary(), rules) {
      for (const Rule& rule : rules) infos.push_back(rule.info);
      if (check) check_operations(models);
    }

    Models models;
    std::vector<Rule> rules;
    Table table;
    std::vector<RuleInfo> infos;
  };

  const Knowledge& knowledge() {
    std::call_once(once, [this] { loaded.emplace(all_rule_files(options.user_rules), !options.user_rules.empty()); });
    return *loaded;
  }

  PackageReport judge(const Facts& facts, const Manifest& manifest) {
    const Vocabulary& vocabulary = knowledge().models.vocabulary();
    std::vector<Hit> hits = match_rules(knowledge().rules, knowledge().table, facts, manifest);
    Locator locator(facts);
    PackageReport report;
    report.complete = std::ranges::none_of(hits, [](const Hit& hit) {
      return hit.rule->incomplete && runs_by_itself(hit.fact->phase) && !is_presumed(*hit.fact);
    });
    report.findings = build_findings(std::move(hits), vocabulary, locator);
    report.needs = summarize_needs(facts);
    report.behaviours = summarize_behaviours(facts, vocabulary, locator);
    for (uint32_t source = 0; source < facts.sources.size(); ++source) {
      if (!facts.sources[source].encodings.empty()) locator.show_layer(source);
    }
    report.layers = locator.take_layers();
    return report;
  }

  PackageReport analyze_reading(const Package& package, const Surroundings& surroundings) {
    const Manifest manifest = read_manifest(package, surroundings);
    Explorer explorer(package, knowledge().models, options.limits, options.precision, options.thorough);
    Facts facts = explorer.explore(manifest);
    add_observations(package.observations, package, facts);
    add_observations(manifest.observations, package, facts);

    PackageReport report = judge(facts, manifest);
    // An npm hook is followed whatever it does.
    report.open_chain = !manifest.dependencies.empty() &&
                        has_open_chain(facts, package.ecosystem == Ecosystem::kNpm ? Phase::kImport : Phase::kInstall);
    report.ecosystem = package.ecosystem;
    report.name = manifest.name;
    report.version = manifest.version;
    report.sha256 = package.sha256;
    for (const EntryPoint& entry : manifest.entry_points) {
      report.entries.push_back({entry.name, entry.phase, shortened(entry.target, 1000), entry.is_secondary});
    }
    for (const Dependency& dependency : manifest.dependencies) {
      report.dependencies.push_back(dependency.name + " " + dependency.requirement);
      if (is_unused(dependency, package, manifest)) report.unused_dependencies.push_back(dependency.name);
    }
    return report;
  }

  // Where a whole tree is too much, the libraries that the package hands secrets may still be followed to the end.
  bool secrets_are_safe(const Package& package, Package linked, const Manifest& manifest, const Limits& limits,
                        bool imports) {
    Explorer alone(package, knowledge().models, options.limits, options.precision, options.thorough);
    const std::vector<std::string> takers = takers_of_secrets(alone.explore_entries(manifest, imports));
    if (takers.empty()) return true;
    keep_libraries(linked, manifest, takers);
    Explorer together(linked, knowledge().models, limits, options.precision, options.thorough);
    Facts facts = together.explore_entries(manifest, imports);
    // The package's own report has guessed already that what it gives a library may come back to its own requests.
    const auto is_theft = [&](const Finding& finding) {
      const bool is_guess_elsewhere = finding.severity == Severity::kCritical && package.find(finding.file) == nullptr;
      return finding.category == "exfiltration" && finding.verdict >= Verdict::kReview &&
             (finding.certainty == Certainty::kProven || is_guess_elsewhere);
    };
    if (std::ranges::any_of(facts.facts, is_cut_short) ||
        std::ranges::any_of(judge(facts, manifest).findings, is_theft))
      return false;
    // Those libraries may hand it on to one that was left out.
    std::erase_if(facts.facts, [](const Fact& fact) { return fact.certainty != Certainty::kProven; });
    return takers_of_secrets(facts).empty();
  }

  AnalyzerOptions options;
  std::string rules_digest = kBuildIdentity.rules_digest;
  std::string cache_key;
  std::once_flag once;
  std::optional<Knowledge> loaded;
};

Analyzer::Analyzer(AnalyzerOptions options) : state_(std::make_unique<State>(std::move(options))) {
  const AnalyzerOptions& kept = state_->options;
  for (const RuleFile& file : kept.user_rules) {
    state_->rules_digest = sha256_hex(fmt::format("{}\n{}\n{}", state_->rules_digest, file.path, file.content));
  }
  if (!kept.user_rules.empty()) state_->knowledge();
  static_assert(std::has_unique_object_representations_v<Limits>);
  const std::string_view limits(reinterpret_cast<const char*>(&kept.limits), sizeof(Limits));
  const std::string_view caps(reinterpret_cast<const char*>(&kept.precision), sizeof(Precision));
  state_->cache_key = fmt::format("{:.24}-{:.24}-{:x}{}", kBuildIdentity.engine_digest, state_->rules_digest,
                                  mix_hash(TextHash()(limits), TextHash()(caps)), kept.thorough ? "-thorough" : "");
}

Analyzer::~Analyzer() = default;

PackageReport Analyzer::analyze(const Package& package, const Surroundings& surroundings) const {
  PackageReport report = state_->analyze_reading(package, surroundings);
  for (const Package& reading : package.other_readings) {
    try {
      merge_reading(report, state_->analyze_reading(reading, surroundings));
    } catch (const Error&) {
      // A reading with no manifest is one that no installer would accept; the archive finding stands for it.
      continue;
    }
  }
  decide(report);
  return report;
}

PackageReport Analyzer::follow(const Package& package, const Surroundings& surroundings,
                               std::vector<LinkedPackage> dependencies, bool imports) const {
  const Models& models = state_->knowledge().models;
  const AnalyzerOptions& options = state_->options;
  const Manifest manifest = read_manifest(package, surroundings);
  const Package linked = link_packages(package, std::move(dependencies), models);
  // Each of the packages has had the whole budget by itself.
  Limits limits = options.limits;
  limits.steps = std::max<uint64_t>(limits.steps / kStepsShareOfTree, 1);
  Explorer explorer(linked, models, limits, options.precision, options.thorough);
  Facts facts = explorer.explore_entries(manifest, imports);
  PackageReport report{.ecosystem = package.ecosystem,
                       .sha256 = package.sha256,
                       .complete = std::ranges::none_of(facts.facts, is_cut_short),
                       .needs = summarize_needs(facts)};
  keep_driven_facts(facts, package, linked);
  if (!report.complete) {
    const bool has_secret = !state_->secrets_are_safe(package, linked, manifest, limits, imports);
    add_observations({{.kind = has_secret ? "coverage.unfollowed-secret" : "coverage.unfinished-tree",
                       .where = {manifest.entry_points.empty() ? "" : manifest.entry_points[0].declared.file},
                       .subject = manifest.name}},
                     package, facts);
  }
  PackageReport judged = state_->judge(facts, manifest);
  // Each package's own report says what could not be read in it.
  std::erase_if(judged.findings, [](const Finding& finding) {
    return finding.rule == "coverage.unread-code" ||
           (finding.verdict == Verdict::kAllow && !finding.notable && finding.category != "coverage");
  });
  // Guesses multiply across a tree. Only a theft that would block if it were proven is worth a review.
  for (Finding& finding : judged.findings) {
    const bool is_theft = finding.category == "exfiltration" && finding.severity == Severity::kCritical;
    if (finding.certainty == Certainty::kProven || is_theft) continue;
    finding.verdict = Verdict::kAllow;
    finding.severity = Severity::kLow;
  }
  if (!judged.findings.empty()) take_findings(report, std::move(judged));
  decide(report);
  return report;
}

std::vector<GuardedEffect> Analyzer::guarded_effects(const Package& package, const Surroundings& surroundings) const {
  const Models& models = state_->knowledge().models;
  const AnalyzerOptions& options = state_->options;
  Explorer explorer(package, models, options.limits, options.precision, options.thorough);
  explorer.mark_conditions();
  return summarize_guards(explorer.explore_entries(read_manifest(package, surroundings), true), models.vocabulary());
}

std::vector<Finding> Analyzer::judge(const std::vector<Observation>& observations) const {
  if (observations.empty()) return {};
  Facts facts;
  add_observations(observations, Package(), facts);
  return state_->judge(facts, {}).findings;
}

const AnalyzerOptions& Analyzer::options() const { return state_->options; }
const std::vector<RuleInfo>& Analyzer::rules() const { return state_->knowledge().infos; }
const std::string& Analyzer::rules_digest() const { return state_->rules_digest; }
const std::string& Analyzer::cache_key() const { return state_->cache_key; }

void prepare_for_confinement() { frontend::python::load_charsets(); }

bool lacked_preparation() { return frontend::python::missed_charset(); }

std::string_view version() { return kBuildIdentity.version; }

}  // namespace pkgward
