#include "analyzer/flow/explorer.h"

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr uint64_t kSmallPackageBytes = 16 * 1024;
constexpr uint64_t kLargePackageBytes = 128 * 1024;
constexpr uint64_t kStepsForOneCall = 200'000;
constexpr uint64_t kStepsForOneFile = 2'000'000;
constexpr int kRoundsOfCallers = 3;
constexpr uint32_t kColdCallsWhenExhaustive = 4;

bool has_more_source_than(uint64_t most, const Package& package) {
  uint64_t bytes = 0;
  for (const File& file : package.files) {
    if (language_of(file) && (bytes += file.size) > most) return true;
  }
  return false;
}

// What a command does depends on its arguments, and its own entry point covers all of that.
bool imports_a_command(const EntryPoint& entry, const Manifest& manifest) {
  return entry.phase == Phase::kImport && std::ranges::any_of(manifest.entry_points, [&](const EntryPoint& other) {
           return other.kind == EntryPoint::Kind::kProgram && other.phase == Phase::kCall && other.calls.empty() &&
                  other.target == entry.target;
         });
}

}  // namespace

Explorer::Explorer(const Package& package, const Models& models, const Limits& limits, bool thorough)
    : package_(package),
      limits_(limits),
      resolver_(package),
      exhaustive_(thorough || !has_more_source_than(kSmallPackageBytes, package)),
      evaluator_(package, resolver_, models, limits, !exhaustive_),
      steps_for_calls_(limits.steps) {
  evaluator_.postpones_imports = !exhaustive_;
  evaluator_.doubts_guesses = has_more_source_than(kLargePackageBytes, package);
  evaluator_.cold_calls = exhaustive_ ? kColdCallsWhenExhaustive : 1;
}

// Adds the files, and those that they seem to import, even from a function that is never called.
void Explorer::add_imports(std::vector<const File*> pending, std::unordered_set<const File*>& found) {
  while (!pending.empty()) {
    const File* file = pending.back();
    pending.pop_back();
    if (file->path.ends_with(".json") || !found.insert(file).second) continue;
    for (const std::string_view specifier : evaluator_.relevance.survey_of(*file, Family::kJavaScript).specifiers) {
      std::ranges::copy(resolver_.node_module(folder_of(file->path), specifier), std::back_inserter(pending));
    }
  }
}

// A URL and a labelled value together are enough, since a library that no model knows may be a client.
bool Explorer::may_act_on_import(const File& file) {
  if (quiet_.contains(&file)) return false;
  std::unordered_set<const File*> imported;
  add_imports({&file}, imported);
  bool has_url = false;
  bool has_source = false;
  for (const File* one : imported) {
    const Survey& survey = evaluator_.relevance.survey_of(*one, Family::kJavaScript);
    if (!one->held() || !language_of(*one) || !survey.sinks.empty() || survey.touches_files) return true;
    has_url = has_url || survey.has_url;
    has_source = has_source || survey.has_source;
  }
  if (has_url && has_source) return true;
  quiet_.merge(imported);
  return false;
}

void Explorer::run_entry(const EntryPoint& entry) {
  const bool is_skippable = !exhaustive_ && entry.phase == Phase::kImport && entry.kind == EntryPoint::Kind::kModule &&
                            family_of(entry.language) == Family::kJavaScript;
  if (const File* file = is_skippable ? package_.find(entry.target) : nullptr;
      file != nullptr && !may_act_on_import(*file))
    return;
  const Hop hop{{evaluator_.host.source_of(entry.declared.file), entry.declared.offset}, entry.note};
  const auto run = [&] { evaluator_.host.run_entry(entry); };
  if (!runs_by_itself(entry.phase)) return run_quietly(entry.phase, hop, kStepsForOneFile, run);
  const uint64_t left = limits_.steps - std::min(limits_.steps, evaluator_.heap.steps());
  if (const std::string_view limit = evaluator_.start(entry.phase, hop, left, run); !limit.empty()) {
    evaluator_.report_limit(limit, hop.site);
  }
}

void Explorer::run_quietly(Phase phase, Hop entry, uint64_t steps, const std::function<void()>& body) {
  if (steps_for_calls_ == 0) return;
  const uint64_t began_at = evaluator_.heap.steps();
  const Site site = entry.site;
  const std::string_view limit = evaluator_.start(phase, std::move(entry), std::min(steps, steps_for_calls_), body);
  steps_for_calls_ -= std::min(steps_for_calls_, evaluator_.heap.steps() - began_at);
  if (limit == "memory") steps_for_calls_ = 0;
  if (steps_for_calls_ == 0) evaluator_.report_limit(limit, site);
}

void Explorer::run_skipped_branches(Phase phase) {
  for (; !evaluator_.skipped.empty(); evaluator_.skipped.pop_front()) {
    const Evaluator::Skipped branch = evaluator_.skipped.front();
    const Hop entry{{branch.module->source, branch.branch->offset},
                    "a branch that neither an install nor an import takes"};
    run_quietly(phase, entry, kStepsForOneFile, [&] { evaluator_.run_skipped(branch); });
  }
}

// Whether it reached a sink, so that its callers matter too.
bool Explorer::drive_closure(Object* function, Phase phase) {
  const ir::Function& code = *function->function;
  const Site site{function->module->source, code.begin};
  const uint64_t sinks = evaluator_.sinks_reached;
  const Hop entry{site, code.name != nullptr ? "a caller uses " + *code.name : "a caller uses this function"};
  run_quietly(phase, entry, kStepsForOneCall, [&] { evaluator_.drive(Value::of(function), site); });
  return evaluator_.sinks_reached != sinks;
}

void Explorer::drive_closures(Phase phase) {
  for (int round = 0; round < kRoundsOfCallers; ++round) {
    std::vector<Object*> sinking;
    evaluator_.closures.insert(evaluator_.closures.end(), waiting_.begin(), waiting_.end());
    waiting_.clear();
    for (run_skipped_branches(phase); !evaluator_.closures.empty() && steps_for_calls_ > 0;
         run_skipped_branches(phase)) {
      Object* function = evaluator_.closures.front();
      evaluator_.closures.pop_front();
      if (evaluator_.relevance.heat_of(*function) != Relevance::Heat::kHot) {
        waiting_.push_back(function);
      } else if (drive_closure(function, phase)) {
        sinking.push_back(function);
      }
    }
    if (sinking.empty() || waiting_.empty()) break;
    evaluator_.relevance.note_sinking(sinking, evaluator_.host.modules());
    ++evaluator_.heat_round;
  }
}

void Explorer::drive_cold_closures(Phase phase) {
  for (; !waiting_.empty() && steps_for_calls_ > 0; drive_closures(phase)) {
    for (Object* function : std::exchange(waiting_, {})) drive_closure(function, phase);
  }
}

// A function that was left unread may import more files.
void Explorer::find_reachable() {
  std::vector<const File*> loaded;
  for (const Module& module : evaluator_.host.modules()) {
    if (module.family == Family::kJavaScript && module.layer_depth == 0) loaded.push_back(module.file);
  }
  add_imports(std::move(loaded), reachable_);
}

void Explorer::load_other_files(Phase phase, bool cold) {
  for (const File& file : package_.files) {
    const auto language = language_of(file);
    if (!language || evaluator_.host.loaded(file) != nullptr) continue;
    const Family family = family_of(*language);
    const bool is_usable = resolver_.importable(file) || reachable_.contains(&file) ||
                           (evaluator_.host.loads_unknown_files && family == Family::kJavaScript);
    if (phase == Phase::kCall && !is_usable) continue;
    if (!cold) {
      const Survey& survey = evaluator_.relevance.survey_of(file, family);
      // Where no entry point leads, only a whole chain is worth reporting.
      if (survey.sinks.empty() || (phase == Phase::kUnreached && survey.clues.empty())) continue;
    }
    const EntryPoint entry{
        .kind = family == Family::kShell ? EntryPoint::Kind::kProgram : EntryPoint::Kind::kModule,
        .phase = phase,
        .language = *language,
        .target = file.path,
        .declared = {file.path},
        .note = phase == Phase::kCall ? "a user may load " + file.path : "no entry point leads to " + file.path};
    run_entry(entry);
  }
}

void Explorer::note_phase_end(Phase phase) {
  evaluator_.start(phase, {}, limits_.steps, [&] { evaluator_.host.report_gaps(); });
}

Facts Explorer::explore(const Manifest& manifest) {
  for (const Phase phase : {Phase::kInstall, Phase::kStartup, Phase::kImport, Phase::kCall}) {
    for (const EntryPoint& entry : manifest.entry_points) {
      if (entry.phase == phase && !(evaluator_.doubts_guesses && imports_a_command(entry, manifest))) run_entry(entry);
    }
    note_phase_end(phase);
  }
  for (const Phase phase : {Phase::kCall, Phase::kUnreached}) {
    drive_closures(phase);
    if (phase == Phase::kCall) find_reachable();
    load_other_files(phase, false);
    drive_closures(phase);
    if (exhaustive_) {
      load_other_files(phase, true);
      drive_closures(phase);
      drive_cold_closures(phase);
    }
    waiting_.clear();
    note_phase_end(phase);
  }
  return std::move(evaluator_.recorder.facts);
}

}  // namespace pkgward
